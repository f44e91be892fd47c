//! How Wasmtime is set up.

use std::io::BufRead;
use std::sync::OnceLock;

use anyhow::Result;
use wasmtime::component::Linker;
use wasmtime::{Config, Enabled, Engine, PoolingAllocationConfig};

use crate::capabilities;
use crate::instance::State;

/// Names the cache folder for compiled code. Wasmtime itself refuses a file from another release, other
/// settings or another processor, so this only keeps two versions of Cordon from undoing each other's work.
pub const ENGINE_KEY: &str = concat!("wasmtime-48-cordon-", env!("CARGO_PKG_VERSION"));

/// How many guests may run at once, by [`Lane`](crate::scheduler::Lane).
pub const MAX_RUNNING: [usize; 2] = [128, 48];
pub const MAX_WARM: usize = 64;
/// Servers run for long, so they have places of their own.
pub const MAX_SERVERS: usize = 64;

/// With 16 calls at once for each extension, these let one take at most a quarter of the pool.
const MEMORIES_PER_COMPONENT: u32 = 8;
const TABLES_PER_COMPONENT: u32 = 16;
const POOLED_MEMORIES: u32 = 512;
const POOLED_TABLES: u32 = 1024;

/// Large interpreters have about 10,000 functions in a table.
const TABLE_ELEMENTS: usize = 200_000;

/// Interpreters recurse deeply. The host's calls need their own room on top.
const GUEST_STACK: usize = 1 << 20;
const HOST_STACK: usize = 1 << 20;

/// Resetting this much of a memory by copying is cheaper than faulting it in again.
const KEEP_RESIDENT: usize = 512 << 10;

/// Where the kernel tells which pages were written, only those are copied, and an interpreter writes more than that.
const KEEP_RESIDENT_IF_WRITTEN: usize = 2 << 20;

/// The resident pages of unused slots are most of what an idle daemon holds.
const UNUSED_WARM_SLOTS: u32 = 16;

pub struct Linked {
    pub engine: Engine,
    pub linker: Linker<State>,
}

pub struct Engines {
    pub usual: Linked,
    /// Made on first need, for components whose types include streams or futures. Wasmtime loads those
    /// only with its task machinery on, which would slow every other call.
    concurrent: OnceLock<Linked>,
}

impl Engines {
    pub fn new() -> Result<Self> {
        let pooled = Engine::new(config(false).allocation_strategy(pool()));
        // The pool reserves terabytes of address space, which `ulimit -v` and some kernels refuse.
        let engine = pooled.or_else(|error| {
            tracing::warn!("instances will start more slowly, since no pool could be reserved: {error:#}");
            Engine::new(&config(false))
        });
        Ok(Self { usual: link(engine)?, concurrent: OnceLock::new() })
    }

    pub fn concurrent(&self) -> Result<&Linked> {
        if let Some(linked) = self.concurrent.get() {
            return Ok(linked);
        }
        let linked = link(Engine::new(&config(true)))?;
        Ok(self.concurrent.get_or_init(|| linked))
    }

    pub fn tick(&self) {
        self.usual.engine.increment_epoch();
        self.concurrent.get().inspect(|linked| linked.engine.increment_epoch());
    }
}

/// Compiles a component to what [`crate::Sandbox::load`] reads. Takes seconds and much memory for a large one.
pub fn compile(component: &[u8]) -> Result<Vec<u8>> {
    let compile = |concurrent| Engine::new(&config(concurrent))?.precompile_component(component);
    compile(false).or_else(|_| compile(true)).map(with_checksum).map_err(host_error)
}

/// As [`compile`], for a heap that the Node runner has saved. Wasmtime can then map it.
pub fn compile_heap(module: &[u8]) -> Result<Vec<u8>> {
    Engine::new(&config(false))
        .and_then(|engine| engine.precompile_module(module))
        .map(with_checksum)
        .map_err(host_error)
}

/// Adds what [`check_compiled`] looks for.
fn with_checksum(mut compiled: Vec<u8>) -> Vec<u8> {
    compiled.extend(crc32fast::hash(&compiled).to_le_bytes());
    compiled
}

/// Wasmtime would run machine code that the disk has damaged.
pub fn check_compiled(path: &std::path::Path) -> Result<()> {
    /// The checksum of any bytes that their own follows.
    const WHOLE: u32 = 0x2144_df1c;
    let (mut file, mut sum) =
        (std::io::BufReader::with_capacity(64 << 10, std::fs::File::open(path)?), crc32fast::Hasher::new());
    while let read @ [_, ..] = file.fill_buf()? {
        let length = read.len();
        sum.update(read);
        file.consume(length);
    }
    anyhow::ensure!(sum.finalize() == WHOLE, "{} is damaged", path.display());
    Ok(())
}

pub fn host_error(error: wasmtime::Error) -> anyhow::Error {
    anyhow::anyhow!("{error:#}")
}

fn link(engine: wasmtime::Result<Engine>) -> Result<Linked> {
    let engine = engine.map_err(host_error)?;
    let mut linker = Linker::new(&engine);
    capabilities::link(&mut linker).map_err(host_error)?;
    Ok(Linked { engine, linker })
}

fn config(concurrent: bool) -> Config {
    let mut config = Config::new();
    config
        .epoch_interruption(true)
        .concurrency_support(concurrent)
        .wasm_memory64(false)
        .max_wasm_stack(GUEST_STACK)
        .async_stack_size(GUEST_STACK + HOST_STACK);
    config
}

fn pool() -> PoolingAllocationConfig {
    let instances = (MAX_RUNNING.iter().sum::<usize>() + MAX_WARM + MAX_SERVERS) as u32;
    let mut pool = PoolingAllocationConfig::new();
    let keep_resident = if PoolingAllocationConfig::is_pagemap_scan_available() {
        KEEP_RESIDENT_IF_WRITTEN
    } else {
        KEEP_RESIDENT
    };
    pool.total_component_instances(instances)
        .total_stacks(instances)
        .total_gc_heaps(instances)
        .total_memories(POOLED_MEMORIES)
        .total_tables(POOLED_TABLES)
        .max_memories_per_component(MEMORIES_PER_COMPONENT)
        .max_memories_per_module(MEMORIES_PER_COMPONENT)
        .max_tables_per_component(TABLES_PER_COMPONENT)
        .max_tables_per_module(TABLES_PER_COMPONENT)
        .table_elements(TABLE_ELEMENTS)
        // These three reserve nothing. They are set far above what CPython, the largest guest known, needs.
        .total_core_instances(instances * 512)
        .max_core_instances_per_component(512)
        .max_core_instance_size(16 << 20)
        .max_component_instance_size(32 << 20)
        .linear_memory_keep_resident(keep_resident)
        .table_keep_resident(keep_resident / 8)
        .max_unused_warm_slots(UNUSED_WARM_SLOTS)
        .pagemap_scan(Enabled::Auto);
    pool
}
