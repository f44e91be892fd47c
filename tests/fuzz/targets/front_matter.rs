#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| cordon_config::properties::front_matter(input));
