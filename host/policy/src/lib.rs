//! Principals, capabilities and the gate that decides. Nothing here does I/O.

mod capability;
mod files;
mod gate;
mod hook_event;
mod limits;
mod name;
mod net;
mod pane;
mod path_grant;
mod principal;
#[cfg(any(test, fuzzing))]
pub mod properties;
mod protected;
mod refusal;
pub mod text;

pub use capability::Capability;
pub use files::{
    Access, EARLIER_VERSION, FileFacts, FileScope, GitFolders, Granted, LinkTarget, Made, is_credential_name,
    matches_stars,
};
pub use gate::Gate;
pub use hook_event::HookEvent;
pub use limits::{Limit, Limits, format_bytes};
pub use name::{EnvName, ExtensionName, SecretName, ToolName};
pub use net::{Destination, HostList, HostPattern, Reach, is_loopback_name};
pub use pane::{Opener, PaneKind, PaneUser, Requester, TmuxEnvironment};
pub use path_grant::{MAX_PATH, PathGrant};
pub use principal::{Caller, Principal, Project};
pub use protected::{ProtectedPath, Protection, STATE_FOLDER, Why, standard_protections};
pub use refusal::Refusal;

/// Text that is not what its place needs. The message says what would be.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Invalid(pub String);

/// Stores a type as the text that it parses from and displays as. Any `"keyword": value` goes into its JSON Schema.
#[macro_export]
macro_rules! serde_as_text {
    ($type:ty $(, $keyword:literal: $value:expr)*) => {
        impl schemars::JsonSchema for $type {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({ "type": "string" $(, $keyword: $value)* })
            }
        }

        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let text = <String as serde::Deserialize>::deserialize(deserializer)?;
                text.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}
