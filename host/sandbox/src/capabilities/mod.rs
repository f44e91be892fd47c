//! One module for each thing that a guest can import. Each has a `link`, and asks the gate when it is used.

mod env;
pub mod files;
pub mod kv;
pub mod log;
pub mod net;
mod progress;
mod settings;
mod sockets;

use wasmtime::component::Linker;

use crate::instance::State;

pub fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    // Clocks, randomness and streams come from Wasmtime as they are. Its files, sockets and environment
    // are set up with nothing in them, and the modules below take their place.
    wasmtime_wasi::p2::add_to_linker_async(linker)?;
    linker.allow_shadowing(true);
    env::link(linker)?;
    files::link(linker)?;
    kv::link(linker)?;
    log::link(linker)?;
    net::link(linker)?;
    progress::link(linker)?;
    settings::link(linker)?;
    sockets::link(linker)
}
