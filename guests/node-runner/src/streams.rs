//! The standard streams, and waiting for whatever comes next.

use std::cell::LazyCell;

use rquickjs::{Ctx, Object, Result};
use wasip2::cli::{exit, stderr, stdin, stdout};
use wasip2::clocks::monotonic_clock;
use wasip2::filesystem::types::{ErrorCode, filesystem_error_code};
use wasip2::io::poll::poll;
use wasip2::io::streams::{InputStream, OutputStream, StreamError};

use crate::ahead::require_run;
use crate::bindings::{Bytes, CHUNK, define, slice, throw};
use crate::http;

thread_local! {
    static INPUT: LazyCell<InputStream> = LazyCell::new(stdin::get_stdin);
    static OUTPUT: LazyCell<OutputStream> = LazyCell::new(stdout::get_stdout);
    static ERRORS: LazyCell<OutputStream> = LazyCell::new(stderr::get_stderr);
}

pub fn install<'js>(_: &Ctx<'js>, system: &Object<'js>) -> Result<()> {
    define(system, "readInput", |ctx: Ctx<'js>| {
        require_run();
        INPUT.with(|input| input.read(CHUNK)).ok().map(|bytes| Bytes::new_copy(ctx, bytes)).transpose()
    })?;
    define(system, "print", |ctx: Ctx, descriptor: u32, bytes: Bytes| {
        require_run();
        let stream = if descriptor == 1 { &OUTPUT } else { &ERRORS };
        stream.with(|stream| write_all(stream, slice(&bytes))).map_err(|_| throw(&ctx, "pipe"))
    })?;
    define(system, "exit", |code: u8| {
        require_run();
        exit::exit_with_code(code);
    })?;
    define(system, "wait", wait)
}

/// Returns once the bytes have reached the host, as a write to a pipe does in Node.
pub fn write_all(stream: &OutputStream, mut bytes: &[u8]) -> std::result::Result<(), ErrorCode> {
    let code_of = |error| match error {
        StreamError::LastOperationFailed(error) => filesystem_error_code(&error).unwrap_or(ErrorCode::Io),
        StreamError::Closed => ErrorCode::Pipe,
    };
    while !bytes.is_empty() {
        stream.subscribe().block();
        let room = stream.check_write().map_err(code_of)?.min(bytes.len() as u64);
        let (now, later) = bytes.split_at(room as usize);
        stream.write(now).map_err(code_of)?;
        bytes = later;
    }
    stream.blocking_flush().map_err(code_of)
}

/// Waits until the time is up, there is input, or an exchange can go on. It uses no processor meanwhile.
fn wait(milliseconds: Option<f64>, wants_input: bool) {
    require_run();
    let mut awaited = http::subscribe_to_all();
    awaited.extend(
        milliseconds.map(|milliseconds| monotonic_clock::subscribe_duration((milliseconds * 1e6) as u64)),
    );
    awaited.extend(wants_input.then(|| INPUT.with(|input| input.subscribe())));
    poll(&awaited.iter().collect::<Vec<_>>());
}
