//! Inputs for property tests, the same in every run unless `CORDON_SEED` names another seed. `tests/fuzz` gives the same
//! checks to libFuzzer.

use std::panic::catch_unwind;

/// Gives `check` that many inputs, each made of up to `length` of the pieces, with a random byte now and then.
pub fn run(count: u32, length: usize, pieces: &[&str], check: fn(&[u8])) {
    let seed = std::env::var("CORDON_SEED").map_or(1, |seed| seed.parse().expect("CORDON_SEED is a number"));
    let mut random = fastrand::Rng::with_seed(seed);
    for _ in 0..count {
        let mut input = Vec::new();
        for _ in 0..random.usize(..=length) {
            match random.choice(pieces).filter(|_| random.u8(..32) > 0) {
                Some(piece) => input.extend(piece.bytes()),
                None => input.push(random.u8(..)),
            }
        }
        assert!(catch_unwind(|| check(&input)).is_ok(), "it fails for b\"{}\"", input.escape_ascii());
    }
}
