//! Time and randomness. `build` compiles the engine so that it calls the functions here in place of the C library's.

use std::ffi::{c_int, c_void};

use rquickjs::{Ctx, Object, Result};
use wasip2::clocks::{monotonic_clock, wall_clock};
use wasip2::random::random;

use crate::ahead::require_run;
use crate::bindings::{Bytes, define};
use crate::host;

/// C's `struct timeval`.
#[repr(C)]
struct TimeOfDay {
    seconds: i64,
    microseconds: i64,
}

/// The start of C's `struct tm`. The engine reads only the offset.
#[repr(C)]
struct LocalTime {
    calendar: [c_int; 9],
    utc_offset: c_int,
}

pub fn install<'js>(_: &Ctx<'js>, system: &Object<'js>) -> Result<()> {
    define(system, "monotonicMs", || {
        require_run();
        monotonic_clock::now() as f64 / 1e6
    })?;
    define(system, "randomBytes", |ctx: Ctx<'js>, length: u32| {
        require_run();
        Bytes::new_copy(ctx, random::get_random_bytes(length.into()))
    })
}

#[unsafe(no_mangle)]
extern "C" fn runner_gettimeofday(time: &mut TimeOfDay, _zone: *mut c_void) -> c_int {
    require_run();
    let now = wall_clock::now();
    *time = TimeOfDay { seconds: now.seconds as i64, microseconds: (now.nanoseconds / 1000).into() };
    0
}

#[unsafe(no_mangle)]
extern "C" fn runner_localtime_r<'a>(seconds: &i64, local: &'a mut LocalTime) -> &'a mut LocalTime {
    require_run();
    local.utc_offset = host::utc_offset(*seconds);
    local
}
