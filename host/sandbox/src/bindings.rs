//! The host's side of `wit/`.

wasmtime::component::bindgen!({
    path: "../../wit/0.1.1",
    world: "extension",
    // An interface may wait, unless it is named here.
    imports: {
        "cordon:ext/log": trappable,
        "cordon:ext/progress": trappable,
        "cordon:ext/settings": trappable,
        default: async,
    },
    exports: { default: async },
});

pub use cordon::ext::*;
pub use exports::cordon::ext::{hooks, tools};

pub const PACKAGE: &str = "cordon:ext";

/// The newest version of the package that this build implements.
pub const VERSION: semver::Version = semver::Version::new(0, 1, 1);
