//! The benchmark. Every target is a ratio within one run, and the contestants take turns, so that a machine
//! which drifts slows them all alike. `tests/bench/run` starts it.

mod calls;
mod files;
mod hook;
mod keeping;
mod languages;
mod memory;
mod panes;
mod peer;
mod script_hooks;
mod skills;
mod soak;
#[allow(dead_code, unused_imports, reason = "the end-to-end tests use the rest")]
#[path = "../e2e/support/mod.rs"]
mod support;
mod workflows;

use std::process::ExitCode;
use std::time::Duration;

#[derive(Default)]
struct Report {
    missed: u32,
}

impl Report {
    fn check(&mut self, what: &str, value: f64, target: f64) {
        self.missed += u32::from(value > target);
        println!(
            "  {what:<44} {value:>8.3}   at most {target:<6.3} {}",
            if value > target { "MISSED" } else { "ok" }
        );
    }

    fn ratio(&mut self, what: &str, own: Duration, other: Duration, target: f64) {
        self.check(what, own.div_duration_f64(other), target);
    }
}

fn main() -> ExitCode {
    let parts = [
        ("calls", calls::measure as fn(&mut Report)),
        ("hook", hook::measure),
        ("script-hooks", script_hooks::measure),
        ("keeping", keeping::measure),
        ("skills", skills::measure),
        ("files", files::measure),
        ("languages", languages::measure),
        ("panes", panes::measure),
        ("memory", memory::measure),
        ("workflows", workflows::measure),
    ];
    let is_named = |part: &str| std::env::args().any(|argument| argument == part);
    let (mut report, is_all) =
        (Report::default(), !is_named("soak") && !parts.iter().any(|(name, _)| is_named(name)));
    is_named("soak").then(|| soak::measure(&mut report));
    parts.iter().filter(|(name, _)| is_all || is_named(name)).for_each(|(_, measure)| measure(&mut report));
    ExitCode::from(u8::from(report.missed > 0))
}

fn time_in_turns<const N: usize>(
    rounds: usize,
    contestants: [(&str, &dyn Fn() -> Duration); N],
) -> [Duration; N] {
    let rounds: Vec<[Duration; N]> = (0..rounds).map(|_| contestants.map(|(_, time)| time())).collect();
    std::array::from_fn(|index| {
        median(contestants[index].0, rounds.iter().map(|round| round[index]).collect())
    })
}

fn median(name: &str, mut times: Vec<Duration>) -> Duration {
    times.sort_unstable();
    let (median, slow) = (times[times.len() / 2], times[times.len() * 99 / 100]);
    println!("  {name:<14} median {median:>9.1?}   99th percentile {slow:>9.1?}");
    median
}
