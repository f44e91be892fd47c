#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| cordon_panes::properties::control_stream(input));
