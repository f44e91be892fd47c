//! Runs the benchmark and the checks, and tells a gain from noise.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, Write};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::Result;
use cordon_policy::text;

use super::harness::{BENCHMARK, CHECKS, Direction};
use crate::processes::{Exit, Job, Supervisor};
use crate::{Owner, files, in_words};

/// Until it is known how long a script takes.
const FIRST_LIMIT: Duration = Duration::from_secs(3600);

/// A try may be ten times as slow as the last commit, or take this long, before it counts as hanging.
const LEAST_LIMIT: Duration = Duration::from_secs(60);

/// The words for what a script did wrong.
pub type Fault = String;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Measurement {
    pub name: String,
    pub unit: String,
    pub samples: Vec<f64>,
}

impl Measurement {
    pub fn median(&self) -> f64 {
        let sorted = self.sorted();
        sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2])
    }

    /// The range of the samples. Of four or more, the one that widens it most is left out, as a cold cache would.
    pub fn noise(&self) -> f64 {
        match self.sorted()[..] {
            [first, second, .., before_last, last] => (before_last - first).min(last - second),
            [first, .., last] => last - first,
            _ => 0.0,
        }
    }

    fn sorted(&self) -> Vec<f64> {
        let mut sorted = self.samples.clone();
        sorted.sort_by(f64::total_cmp);
        sorted
    }

    /// Why it is no gain over `best`, or none if it is one.
    pub fn shortfall(&self, best: &Self, direction: Direction) -> Option<String> {
        let (gain, noise) = (direction.gain(best.median(), self.median()), self.noise() + best.noise());
        match gain {
            _ if gain > noise => None,
            _ if gain > 0.0 => Some(format!(
                "its gain of {} is within the noise of {}",
                figure(gain, &self.unit),
                figure(noise, &self.unit)
            )),
            _ => Some(format!("it is no better than {}", figure(best.median(), &self.unit))),
        }
    }

    /// Whether so many samples have lost that the median of all of them will too.
    fn has_lost(&self, best: &Self, direction: Direction, repeats: u32) -> bool {
        let losses =
            self.samples.iter().filter(|sample| direction.gain(best.median(), **sample) <= best.noise());
        losses.count() > repeats as usize / 2
    }
}

/// Runs the harness in a worktree, and adds what it prints to a log.
pub struct Bench<'a> {
    pub supervisor: &'a mut Supervisor,
    pub owner: &'a dyn Owner,
    pub folder: &'a Path,
    pub log: &'a File,
    pub label: &'a str,
    pub pace: &'a mut Pace,
}

/// How long each script took when it first ran.
#[derive(Default)]
pub struct Pace {
    benchmark: Option<Duration>,
    checks: Option<Duration>,
}

impl Bench<'_> {
    /// With a rival, it stops once it can't win.
    pub fn measure(
        &mut self,
        repeats: u32,
        rival: Option<(&Measurement, Direction)>,
    ) -> Result<Result<Measurement, Fault>> {
        let mut measured = Measurement::default();
        for round in 1..=repeats {
            let (doing, start) = (format!("benchmark {round} of {repeats}"), Instant::now());
            let printed = match self.script(BENCHMARK, self.pace.benchmark, &doing)? {
                Ok(printed) => printed,
                Err(fault) => return Ok(Err(fault)),
            };
            self.pace.benchmark.get_or_insert(start.elapsed());
            let lines = BufReader::new(printed).split(b'\n').map_while(Result::ok);
            let (name, value, unit) = match metric(lines.map(|line| String::from_utf8_lossy(&line).into())) {
                Ok(found) => found,
                Err(fault) => return Ok(Err(fault)),
            };
            let known = rival.map(|(best, _)| best).or((round > 1).then_some(&measured));
            if let Some(known) = known.filter(|known| (&known.name, &known.unit) != (&name, &unit)) {
                return Ok(Err(format!(
                    "{BENCHMARK} measured {name} in `{unit}`, and before that {} in `{}`",
                    known.name, known.unit
                )));
            }
            (measured.name, measured.unit) = (name, unit);
            measured.samples.push(value);
            if rival.is_some_and(|(best, direction)| measured.has_lost(best, direction, repeats)) {
                break;
            }
        }
        Ok(Ok(measured))
    }

    pub fn check(&mut self) -> Result<Option<Fault>> {
        let start = Instant::now();
        let fault = self.script(CHECKS, self.pace.checks, "checks")?.err();
        self.pace.checks.get_or_insert(start.elapsed());
        Ok(fault)
    }

    /// The shell also runs a script that names no interpreter.
    fn script(&mut self, name: &str, usual: Option<Duration>, doing: &str) -> Result<Result<File, Fault>> {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", &format!("./{name}")]);
        self.run(command, name, usual.map_or(FIRST_LIMIT, |time| LEAST_LIMIT.max(time * 10)), doing)
    }

    pub fn commit(&mut self, command: Command) -> Result<Option<Fault>> {
        Ok(self.run(command, "git commit", FIRST_LIMIT, "commit")?.err())
    }

    /// Gives its standard output.
    fn run(
        &mut self,
        command: Command,
        name: &str,
        limit: Duration,
        doing: &str,
    ) -> Result<Result<File, Fault>> {
        let (mut output, mut errors) = (tempfile::tempfile()?, tempfile::tempfile()?);
        self.owner.show(&format!("{}: {doing}", self.label));
        let job = Job {
            command,
            directory: self.folder,
            input: None,
            output: &output,
            errors: &errors,
            deadline: Some(Instant::now() + limit),
        };
        let exit = self.supervisor.run(job, || ())?;
        self.supervisor.sweep();
        writeln!(self.log, "\n[{doing}]")?;
        for printed in [&mut output, &mut errors] {
            printed.rewind()?;
            io::copy(printed, &mut self.log)?;
            printed.rewind()?;
        }
        let Some(why) = exit.fault() else { return Ok(Ok(output)) };
        let why = if exit == Exit::TimedOut { format!("it took more than {}", in_words(limit)) } else { why };
        let last = [&errors, &output]
            .map(|printed| files::tail(printed, 2))
            .into_iter()
            .find(|last| !last.is_empty());
        Ok(Err(format!(
            "{name} failed: {why}{}",
            last.map(|last| format!(": {}", text::line(&last, 300))).unwrap_or_default()
        )))
    }
}

/// The name, value and unit in the last whole line of that form.
fn metric(lines: impl Iterator<Item = String>) -> Result<(String, f64, String), Fault> {
    let parse = |line: String| match line.split_whitespace().take(5).collect::<Vec<_>>()[..] {
        ["METRIC", name, value, unit] => Some(
            [name.strip_prefix("name=")?, value.strip_prefix("value=")?, unit.strip_prefix("unit=")?]
                .map(|field| text::line(field, 400)),
        ),
        _ => None,
    };
    let [name, value, unit] = lines
        .filter_map(parse)
        .last()
        .ok_or(format!("{BENCHMARK} printed no line such as `METRIC name=time value=12.4 unit=s`"))?;
    // Beyond this, a difference of two would not be finite.
    match value.parse::<f64>() {
        Ok(number) if number.abs() < 1e300 => Ok((text::line(&name, 60), number, text::line(&unit, 20))),
        _ => Err(format!(
            "{BENCHMARK} printed the value `{}`, which is not a finite number",
            text::line(&value, 40)
        )),
    }
}

/// With four digits that matter, or all those of a whole number.
pub fn figure(value: f64, unit: &str) -> String {
    let number = match value.abs() {
        0.0 => "0".into(),
        1e-6..1e15 => {
            let decimals = (3.0 - value.abs().log10().floor()).max(0.0) as usize;
            let written = format!("{value:.decimals$}");
            if decimals == 0 { written } else { written.trim_end_matches('0').trim_end_matches('.').into() }
        }
        _ => format!("{value:.3e}"),
    };
    format!("{number} {unit}").trim_end().into()
}

/// As a share of where it started, which can't be zero.
pub fn improvement(from: f64, to: f64, direction: Direction) -> Option<String> {
    let share = direction.gain(from, to) / from.abs() * 100.0;
    share.is_finite().then(|| format!("{:.1}% {}", share.abs(), if share < 0.0 { "worse" } else { "better" }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_whole_line_counts() {
        let value = |printed: &str| metric(printed.lines().map(Into::into)).map(|(_, value, _)| value).ok();
        let line = |value: &str| format!("METRIC name=t value={value} unit=s\r\n");
        assert_eq!(value(&(line("1") + &line("-2.5e1") + "METRIC name=t value=3")), Some(-25.0));
        for bad in ["nan", "inf", "-Infinity", "1e999", "", "1,5", "3s"] {
            assert_eq!(value(&(line("1") + &line(bad))), None, "{bad}");
        }
        assert_eq!(value(&format!("not a {}", line("1"))), None);
    }

    #[test]
    fn a_gain_must_be_larger_than_the_noise() {
        let of = |samples: &[f64]| Measurement { samples: samples.into(), ..Measurement::default() };
        for (best, tried, direction, is_gain) in [
            (&[10.0][..], &[9.9][..], Direction::Minimize, true),
            (&[10.0], &[10.0], Direction::Minimize, false),
            (&[10.0], &[9.9], Direction::Maximize, false),
            (&[-3.0, -3.0], &[-2.0, -2.0], Direction::Maximize, true),
            (&[10.0, 10.4, 9.6], &[9.5, 9.5, 9.5], Direction::Minimize, false),
            (&[10.0, 10.0, 10.0], &[8.0, 9.0, 10.0], Direction::Minimize, false),
            (&[60.0, 10.1, 10.0, 9.9, 10.0], &[50.0, 9.0, 9.1, 8.9, 9.0], Direction::Minimize, true),
        ] {
            assert_eq!(of(tried).shortfall(&of(best), direction).is_none(), is_gain, "{best:?} {tried:?}");
        }
    }

    #[test]
    fn figures() {
        let written =
            [0.0, 12.34567, 1200.0, 1234567.0, 0.00012346, -0.5, 2e20].map(|value| figure(value, ""));
        assert_eq!(written, ["0", "12.35", "1200", "1234567", "0.0001235", "-0.5", "2.000e20"]);
    }
}
