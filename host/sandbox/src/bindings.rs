//! The host's side of `wit/`.

wasmtime::component::bindgen!({
    path: "../../wit/0.1.1",
    world: "extension",
    imports: {
        "cordon:ext/inference": async | trappable,
        "cordon:ext/kv": async | trappable,
        "cordon:ext/memory": async | trappable,
        "cordon:ext/panes": async | trappable,
        "cordon:ext/paths": async | trappable,
        "cordon:ext/profile": async | trappable,
        "cordon:ext/transcript": async | trappable,
        "cordon:ext/ui": async | trappable,
        "cordon:ext/undo": async | trappable,
        default: trappable,
    },
    exports: { default: async },
});

pub use cordon::ext::{
    inference, kv, log, memory, panes, paths, profile, progress, settings, transcript, ui, undo,
};
pub use exports::cordon::ext::{hooks, tools};

pub const PACKAGE: &str = "cordon:ext";

/// The newest version of the package that this build implements.
pub const VERSION: semver::Version = semver::Version::new(0, 1, 1);
