//! A heap: a core module that has a memory with its content, and no code.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use anyhow::Result;
use wasm_encoder::{ConstExpr, Encode, ExportKind, ExportSection, MemorySection, MemoryType, SectionId};
use wasmtime::Module;

use crate::Sandbox;
use crate::engine::{check_compiled, host_error};

const PAGE: u64 = 64 << 10;

#[derive(Clone)]
pub struct Heap {
    pub(super) module: Module,
}

impl Sandbox {
    /// The heap of a runner that has not started. `module` is Cordon's own.
    pub fn blank_heap(&self, module: &'static [u8]) -> Result<Heap> {
        Ok(Heap { module: Module::new(&self.shared.engines.usual.engine, module).map_err(host_error)? })
    }

    /// Maps what [`crate::compile_heap`] made. The file must be where no guest can write.
    #[expect(unsafe_code, reason = "Wasmtime trusts the files that it maps")]
    pub fn load_heap(&self, compiled: &Path) -> Result<Heap> {
        check_compiled(compiled)?;
        // SAFETY: only `compile_heap` writes these files, in an owner-only folder that no grant opens, and a file is
        // replaced by renaming. A guest decides nothing in one but its memory's content.
        let module = unsafe { Module::deserialize_file(&self.shared.engines.usual.engine, compiled) };
        Ok(Heap { module: module.map_err(host_error)? })
    }
}

/// Writes the module whose memory has these bytes from `address` to its end. They are tens of MiB, so they are not copied.
pub(super) fn write(mut file: &File, address: u32, bytes: &[u8]) -> std::io::Result<()> {
    let minimum = (u64::from(address) + bytes.len() as u64).div_ceil(PAGE);
    let memory = MemoryType { minimum, maximum: None, memory64: false, shared: false, page_size_log2: None };
    let mut module = wasm_encoder::Module::new();
    module.section(MemorySection::new().memory(memory));
    module.section(ExportSection::new().export("memory", ExportKind::Memory, 0));

    // The data section has one segment, of the kind that fills the first memory at an address.
    let mut segments = vec![1, 0];
    ConstExpr::i32_const(address as i32).encode(&mut segments);
    bytes.len().encode(&mut segments);
    let mut start = module.finish();
    SectionId::Data.encode(&mut start);
    (segments.len() + bytes.len()).encode(&mut start);
    [&start, &segments, bytes].into_iter().try_for_each(|part| file.write_all(part))
}
