//! Why an operation on a file was not made.

use cordon_policy::{Limit, Refusal};
use rustix::io::Errno;

#[derive(Debug)]
pub enum Error {
    /// The system's own, as any program may get.
    System(Errno),
    /// The program gets the error number, and its caller is told the refusal.
    Refused(Errno, Box<Refusal>),
    /// The call or run must be stopped.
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

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::System(errno) => std::io::Error::from(*errno).fmt(f),
            Self::Refused(_, refusal) => refusal.fmt(f),
            Self::OverLimit(limit) => write!(f, "it is past the {limit} limit"),
        }
    }
}

impl std::error::Error for Error {}
