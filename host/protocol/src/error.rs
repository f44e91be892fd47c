//! What every route answers with when it fails.

use serde::{Deserialize, Serialize};

use crate::automation::{Code, Fault};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ErrorCode {
    Invalid,
    Unauthorized,
    Forbidden,
    NotFound,
    Conflict,
    TooLarge,
    /// The client and the daemon are different versions of Cordon.
    Version,
    #[serde(other)]
    Internal,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub code: ErrorCode,
    /// What failed, on what, and on a further line what to do next.
    pub message: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ErrorBody {
    pub error: Error,
}

impl Error {
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::Invalid, message)
    }

    pub fn not_found(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::NotFound, message)
    }

    pub fn conflict(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::Conflict, message)
    }

    pub fn older_client(daemon_version: &str) -> Self {
        let message = format!(
            "this `cordon` is older than the running daemon, which is version {daemon_version}\n  \
             use the newer `cordon`, or go back to this one with: cordon daemon stop"
        );
        Self::new(ErrorCode::Version, message)
    }
}

impl From<cordon_policy::Invalid> for Error {
    fn from(invalid: cordon_policy::Invalid) -> Self {
        Self::invalid(invalid.0)
    }
}

impl From<Fault> for Error {
    fn from(Fault { code, reason }: Fault) -> Self {
        let code = match code {
            Code::InvalidRequest => ErrorCode::Invalid,
            Code::InvalidTarget => ErrorCode::NotFound,
            Code::Capacity | Code::OperationUnavailable => ErrorCode::Conflict,
            _ => ErrorCode::Internal,
        };
        Self::new(code, reason)
    }
}

impl From<anyhow::Error> for Error {
    fn from(error: anyhow::Error) -> Self {
        Self::new(ErrorCode::Internal, format!("{error:#}"))
    }
}
