//! The log, and the standard output and error that feed it. Needs no grant.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;
use wasmtime::Result;
use wasmtime_wasi::WasiCtxBuilder;
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamError, StreamResult};

use crate::bindings::log::{self, Level};
use crate::instance::State;
use crate::meter::{CurrentMeter, Meter};

/// A call that logs more than this is stopped.
const FLOOD: usize = 1 << 20;

/// Counted for each write beside its own bytes, so that empty ones add up too.
const WRITE_COST: usize = 8;

/// How much of one call's log is stored.
const KEPT_LINES: usize = 200;
const KEPT_CHARACTERS: usize = 2000;

/// Enough for a panic's place and message.
const LAST_ERRORS: usize = 4;

pub fn prepare(wasi: &mut WasiCtxBuilder, meter: &CurrentMeter) {
    wasi.stdout(Capture { meter: meter.clone(), stream: Stream::Stdout });
    wasi.stderr(Capture { meter: meter.clone(), stream: Stream::Stderr });
}

#[derive(Clone, Copy, PartialEq)]
enum Stream {
    Stdout,
    Stderr,
}

/// One call's log.
#[derive(Default)]
pub struct Log {
    bytes: usize,
    lines: usize,
    /// The start of a line, for each stream.
    unfinished: [Vec<u8>; 2],
    last_errors: VecDeque<String>,
}

impl Log {
    fn charge(&mut self, meter: &Meter, bytes: usize) -> Result<()> {
        self.bytes += bytes + WRITE_COST;
        if self.bytes > FLOOD {
            return Err(meter.profile.gate.refuse("flood its log", "one call may log and print 1MiB").into());
        }
        Ok(())
    }

    pub fn keep(&mut self, meter: &Meter, label: &str, line: &str) {
        self.lines += 1;
        if self.lines <= KEPT_LINES || meter.is_long_lived.load(Relaxed) {
            meter.observer.log(format!("{label}: {}", meter.clean_line(line, KEPT_CHARACTERS)));
        } else if self.lines == KEPT_LINES + 1 {
            meter.observer.log(format!("only the first {KEPT_LINES} lines of a call are kept"));
        }
    }

    fn print(&mut self, meter: &Meter, stream: Stream, bytes: &[u8]) -> Result<()> {
        self.charge(meter, bytes.len())?;
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.unfinished[stream as usize].extend_from_slice(piece);
            if piece.ends_with(b"\n") {
                self.finish_line(meter, stream);
            }
        }
        Ok(())
    }

    fn finish_line(&mut self, meter: &Meter, stream: Stream) {
        let line = std::mem::take(&mut self.unfinished[stream as usize]);
        if line.trim_ascii().is_empty() {
            return;
        }
        let line = String::from_utf8_lossy(&line);
        self.keep(meter, if stream == Stream::Stdout { "stdout" } else { "stderr" }, &line);
        if stream == Stream::Stderr {
            if self.last_errors.len() == LAST_ERRORS {
                self.last_errors.pop_front();
            }
            self.last_errors.push_back(meter.clean_line(&line, 400));
        }
    }

    pub fn flush(&mut self, meter: &Meter) {
        self.finish_line(meter, Stream::Stdout);
        self.finish_line(meter, Stream::Stderr);
    }

    /// The last lines of standard error, where a crashing guest says why.
    pub fn last_errors(&self) -> impl Iterator<Item = &String> {
        self.last_errors.iter()
    }
}

impl log::Host for State {
    fn write(&mut self, level: Level, message: String) -> Result<()> {
        let label = match level {
            Level::Debug => "debug",
            Level::Info => "info",
            Level::Warn => "warn",
            Level::Error => "error",
        };
        let meter = self.meter.get();
        let mut log = meter.log.lock();
        log.charge(&meter, message.len())?;
        message.lines().for_each(|line| log.keep(&meter, label, line));
        Ok(())
    }
}

#[derive(Clone)]
struct Capture {
    meter: CurrentMeter,
    stream: Stream,
}

impl IsTerminal for Capture {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for Capture {
    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }

    /// Only WASI 0.3 asks for this, and it is not linked.
    fn async_stream(&self) -> Box<dyn tokio::io::AsyncWrite + Send + Sync> {
        Box::new(tokio::io::sink())
    }
}

#[async_trait::async_trait]
impl Pollable for Capture {
    async fn ready(&mut self) {}
}

impl OutputStream for Capture {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        let meter = self.meter.get();
        meter.log.lock().print(&meter, self.stream, &bytes).map_err(StreamError::Trap)
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(64 << 10)
    }
}
