//! The SHA-256 digest by which packages, skills' files and registries' blobs are known.

use std::fmt;
use std::str::FromStr;

use cordon_policy::{Invalid, serde_as_text, text};
use sha2::{Digest as _, Sha256};

/// It is written as `sha256:HEX`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest([u8; 32]);

impl Digest {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    pub fn hex(&self) -> String {
        hex::encode(self.0)
    }

    /// Its first 16 hex digits, which tell the folders of one machine apart.
    pub fn short(&self) -> String {
        hex::encode(&self.0[..8])
    }
}

impl FromStr for Digest {
    type Err = Invalid;

    fn from_str(written: &str) -> Result<Self, Invalid> {
        let mut bytes = [0; 32];
        match hex::decode_to_slice(written.strip_prefix("sha256:").unwrap_or(written), &mut bytes) {
            Ok(()) => Ok(Self(bytes)),
            Err(_) => Err(Invalid(format!(
                "`{}` is not a digest, which is `sha256:` and 64 hex digits",
                text::line(written, 80)
            ))),
        }
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "sha256:{}", self.hex())
    }
}

serde_as_text!(Digest);
