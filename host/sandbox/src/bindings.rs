//! The host's side of `wit/`.

wasmtime::component::bindgen!({
    path: "../../wit/0.1.1",
    world: "extension",
    imports: {
        "cordon:ext/inference": async,
        "cordon:ext/kv": async,
        "cordon:ext/memory": async,
        "cordon:ext/panes": async,
        "cordon:ext/paths": async,
        "cordon:ext/profile": async,
        "cordon:ext/transcript": async,
        "cordon:ext/ui": async,
        "cordon:ext/undo": async,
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
