//! Why an operation on a file was not made.

use cordon_policy::{Limit, Refusal};
use rustix::io::Errno;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The system's own, as any program may get.
    #[error("{}", std::io::Error::from(*.0))]
    System(Errno),
    /// The program gets the error number, and its caller is told the refusal.
    #[error("{1}")]
    Refused(Errno, Box<Refusal>),
    /// The call or run must be stopped.
    #[error("it is past the {0} limit")]
    OverLimit(Limit),
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub fn errno(&self) -> Errno {
        match self {
            Self::System(errno) | Self::Refused(errno, _) => *errno,
            Self::OverLimit(_) => Errno::DQUOT,
        }
    }
}

impl From<Errno> for Error {
    fn from(errno: Errno) -> Self {
        Self::System(errno)
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::System(crate::spot::errno(error))
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(Errno::ACCESS, Box::new(refusal))
    }
}
