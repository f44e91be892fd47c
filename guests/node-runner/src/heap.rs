//! Saving the memory, and the system calls with which the layer says when that may be done.

use rquickjs::{Ctx, Object, Result};

use crate::ahead::{count_step, require_run};
use crate::bindings::define;
use crate::{files, host};

pub const PAGE: usize = 64 << 10;

unsafe extern "C" {
    /// The linker puts the stack first and the data here. The stack is empty between calls.
    static __global_base: u8;
}

pub fn install<'js>(_: &Ctx<'js>, system: &Object<'js>) -> Result<()> {
    define(system, "lack", |what: String| host::lack(&what))?;
    define(system, "requireRun", require_run)?;
    define(system, "finishStep", || {
        if files::is_any_open() {
            require_run();
        }
        count_step();
    })
}

pub fn save() {
    files::forget_root();
    let start = &raw const __global_base;
    let length = core::arch::wasm32::memory_size::<0>() * PAGE - start.addr();
    // SAFETY: all of the memory is readable, and nothing changes it while the host copies it.
    host::save_heap(start.addr() as u32, unsafe { std::slice::from_raw_parts(start, length) });
}
