//! Write Cordon extensions in Rust. A tool is a documented function with a typed argument:
//!
//! ```ignore
//! use cordon_sdk::{arguments, tool};
//!
//! #[arguments]
//! struct Greet {
//!     /// Who to greet.
//!     name: String,
//! }
//!
//! /// Greets someone by name.
//! #[tool]
//! fn greet(Greet { name }: Greet) -> String {
//!     format!("Hello, {name}!")
//! }
//!
//! cordon_sdk::export!(greet);
//! ```
//!
//! Files and variables are reached through `std::fs` and `std::env`. Relative paths are in the project.

pub mod hook;
pub mod http;
pub mod inference;
pub mod kv;
pub mod log;
pub mod memory;
mod output;
mod page;
pub mod panes;
pub mod paths;
pub mod profile;
pub mod settings;
mod tools;
pub mod transcript;
pub mod ui;
pub mod undo;

pub use anyhow::{Context, Error, Result, anyhow, bail, ensure};
/// Marks the type that a tool takes. Its doc comments and its `serde` and `schemars` attributes make the schema.
pub use cordon_sdk_macros::arguments;
/// Marks a function as a tool, which its doc comment describes.
///
/// It takes `name = "…"`, `title = "…"`, and the hints `read_only`, `destructive`, `idempotent` and `open_world`,
/// each alone or with `= false`. Cordon refuses a `read_only` tool's writes to files.
pub use cordon_sdk_macros::tool;
pub use {schemars, serde, serde_json};

pub use crate::output::{Image, IntoOutput, Json, Output};
pub use crate::page::Page;

/// Tells the caller how far a long call has come. `done` must rise from one report to the next.
pub fn progress(done: u64, total: Option<u64>, message: Option<&str>) {
    __private::bindings::cordon::ext::progress::report(done as f64, total.map(|total| total as f64), message);
}

/// Names the extension's tools. Use it once.
#[macro_export]
macro_rules! export {
    ($($tool:ty),+ $(,)?) => {
        const _: () = {
            struct Extension;

            impl $crate::__private::Toolbox for Extension {
                const TOOLS: &[$crate::__private::Tool] = &[$(<$tool>::TOOL),+];
            }

            // Only a WebAssembly build exports the tools, and any other would call them unused.
            const _: &[$crate::__private::Tool] = <Extension as $crate::__private::Toolbox>::TOOLS;

            #[cfg(target_family = "wasm")]
            $crate::__private::bindings::export_tools!(Extension with_types_in $crate::__private::bindings);
        };
    };
}

/// What the macros expand to. Not part of the SDK's interface.
#[doc(hidden)]
pub mod __private {
    pub use crate::tools::{NoArguments, Tool, Toolbox, enter_project, invoke, schema};

    pub mod hook_bindings {
        wit_bindgen::generate!({
            path: "../../wit/0.1.1",
            world: "hook-extension",
            pub_export_macro: true,
            export_macro_name: "export_hooks",
        });
    }

    pub mod bindings {
        wit_bindgen::generate!({
            path: "../../wit/0.1.1",
            world: "tool-extension",
            pub_export_macro: true,
            export_macro_name: "export_tools",
        });
    }
}
