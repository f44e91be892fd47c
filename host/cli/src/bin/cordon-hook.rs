//! `cordon hook`, as a program that links no runtime, since assistants start it on every event.
//!
//! Starting is most of its time, so it does without the set-up before a Rust `main`, which reads `/proc`.

#![no_main]

use std::ffi::{CStr, OsStr, OsString, c_char, c_int};
use std::os::unix::ffi::OsStrExt;

use cordon_client::hook;

// With the unwinder linked in, there is one shared library less to load.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[link(name = "gcc_eh", kind = "static", modifiers = "-bundle")]
#[expect(unsafe_code, reason = "it declares nothing")]
unsafe extern "C" {}

#[expect(unsafe_code, reason = "this is the C entry point")]
#[unsafe(no_mangle)]
extern "C" fn main(count: c_int, words: *const *const c_char) -> c_int {
    // SAFETY: the C library passes `count` strings that end in NUL.
    let word =
        |index: usize| OsStr::from_bytes(unsafe { CStr::from_ptr(*words.add(index)) }.to_bytes()).to_owned();
    let arguments: Vec<OsString> = (1..count as usize).map(word).collect();
    // Being quick to start also makes it the better helper for a container.
    #[cfg(target_os = "linux")]
    if let Some(code) = cordon_container::helper::run(&arguments) {
        return code.into();
    }
    let run = || hook::run(&arguments, || Ok(std::env::current_exe()?.with_file_name("cordon")));
    std::panic::catch_unwind(run).unwrap_or(hook::BLOCK).into()
}
