//! How much an extension may use.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Invalid, serde_as_text, text};

const KIB: u64 = 1 << 10;
const MIB: u64 = 1 << 20;
const GIB: u64 = 1 << 30;

const BYTE_UNITS: &[(&str, u64)] = &[("GiB", GIB), ("MiB", MIB), ("KiB", KIB), ("B", 1)];
const DECIMAL_UNITS: &[(&str, u64)] = &[("GB", 1_000_000_000), ("MB", 1_000_000), ("KB", 1_000)];
const TIME_UNITS: &[(&str, u64)] = &[("h", 3_600_000), ("m", 60_000), ("s", 1_000), ("ms", 1)];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Limit {
    /// Wall-clock time of one tool call.
    Time,
    /// The same for a hook.
    HookTime,
    /// The same for a `session.end` hook, which nobody waits for.
    EndTime,
    /// The time that an MCP server has to start and list its tools.
    StartTime,
    /// The time without a call after which an MCP server is stopped.
    IdleTime,
    /// All of an instance's memories and tables together.
    Memory,
    Arguments,
    Result,
    /// Bytes written to files in one call.
    Write,
    Kv,
    /// Size of the `.wasm` file.
    Component,
    /// In a container, at one time.
    Processes,
    /// The size of a container's private home.
    Home,
}

impl Limit {
    pub const ALL: [Self; 13] = [
        Self::Time,
        Self::HookTime,
        Self::EndTime,
        Self::StartTime,
        Self::IdleTime,
        Self::Memory,
        Self::Arguments,
        Self::Result,
        Self::Write,
        Self::Kv,
        Self::Component,
        Self::Processes,
        Self::Home,
    ];

    /// The name, default and ceiling, in milliseconds or bytes.
    fn definition(self) -> (&'static str, u64, u64) {
        match self {
            Self::Time => ("time", 30_000, 24 * 3_600_000),
            Self::HookTime => ("hook-time", 2_000, 600_000),
            Self::EndTime => ("end-time", 300_000, 3_600_000),
            Self::StartTime => ("start-time", 30_000, 3_600_000),
            Self::IdleTime => ("idle-time", 600_000, 7 * 24 * 3_600_000),
            // Only a container can use more than 4GiB.
            Self::Memory => ("memory", 256 * MIB, 64 * GIB),
            // Half of what the daemon reads as one request, which leaves room for JSON's escapes.
            Self::Arguments => ("arguments", 4 * MIB, 16 * MIB),
            Self::Result => ("result", 4 * MIB, 64 * MIB),
            Self::Write => ("write", 256 * MIB, 1024 * GIB),
            Self::Kv => ("kv", 16 * MIB, 4 * GIB),
            Self::Component => ("component", 128 * MIB, GIB),
            Self::Processes => ("processes", 256, 16_384),
            Self::Home => ("home", 4 * GIB, 1024 * GIB),
        }
    }

    fn is_time(self) -> bool {
        matches!(self, Self::Time | Self::HookTime | Self::EndTime) || self.is_for_servers()
    }

    pub fn is_for_servers(self) -> bool {
        matches!(self, Self::StartTime | Self::IdleTime)
    }

    /// Reads an amount such as `2s` or `64MiB`.
    pub fn parse_amount(self, amount: &str) -> Result<u64, Invalid> {
        let amount = amount.trim();
        if self == Self::Processes {
            let count = amount.parse().ok().filter(|count| (1..=self.definition().2).contains(count));
            return count.ok_or_else(|| {
                Invalid(format!("`{self}` needs a whole number from 1 to {}", self.definition().2))
            });
        }
        let (number, unit) =
            amount.split_at(amount.find(|c: char| c.is_alphabetic()).unwrap_or(amount.len()));
        let (units, example) =
            if self.is_time() { ([TIME_UNITS, &[]], "2s") } else { ([BYTE_UNITS, DECIMAL_UNITS], "64MiB") };
        let scale = units.concat().into_iter().find(|(name, _)| name.eq_ignore_ascii_case(unit));
        let (Ok(number), Some((_, scale))) = (number.trim().parse::<f64>(), scale) else {
            let names: Vec<_> = units[0].iter().rev().map(|(name, _)| *name).collect();
            return Err(Invalid(format!(
                "`{self}={}` needs a number and a unit ({}), as in {self}={example}",
                text::line(amount, 40),
                names.join(", ")
            )));
        };
        let (value, ceiling) = ((number * scale as f64).round(), self.definition().2);
        if !(1.0..=ceiling as f64).contains(&value) {
            return Err(Invalid(format!("`{self}` must be above zero and at most {}", self.format(ceiling))));
        }
        Ok(value as u64)
    }

    pub fn format(self, amount: u64) -> String {
        if self == Self::Processes {
            return amount.to_string();
        }
        let units = if self.is_time() { TIME_UNITS } else { BYTE_UNITS };
        let whole = units.iter().find(|(_, scale)| amount.is_multiple_of(*scale));
        let (name, scale) = whole.unwrap_or(&units[units.len() - 1]);
        format!("{}{name}", amount / scale)
    }
}

/// A size for people to read, such as `4.2MiB`.
pub fn format_bytes(bytes: u64) -> String {
    match BYTE_UNITS.iter().find(|(_, scale)| bytes >= *scale && *scale > 1) {
        Some((name, scale)) => format!("{:.1}{name}", bytes as f64 / *scale as f64),
        None => format!("{bytes}B"),
    }
}

impl FromStr for Limit {
    type Err = Invalid;

    fn from_str(name: &str) -> Result<Self, Invalid> {
        Self::ALL.into_iter().find(|limit| limit.definition().0 == name).ok_or_else(|| {
            let names = Self::ALL.map(|limit| limit.definition().0);
            Invalid(format!(
                "there is no limit `{}`{}; the limits are {}",
                text::line(name, 40),
                text::did_you_mean(name, names),
                names.join(", ")
            ))
        })
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.definition().0)
    }
}

serde_as_text!(Limit);

/// The limits that the owner changed. The rest have their defaults.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "BTreeMap<Limit, String>", into = "BTreeMap<Limit, String>")]
pub struct Limits(BTreeMap<Limit, u64>);

impl Limits {
    /// Each at its ceiling.
    pub fn highest() -> Self {
        Self(Limit::ALL.into_iter().map(|limit| (limit, limit.definition().2)).collect())
    }

    /// These limits, with other defaults for those that the owner has not set.
    pub fn with_defaults(&self, defaults: &[(Limit, u64)]) -> Self {
        Self(defaults.iter().copied().chain(self.0.clone()).collect())
    }

    pub fn get(&self, limit: Limit) -> u64 {
        self.0.get(&limit).copied().unwrap_or(limit.definition().1)
    }

    pub fn duration(&self, limit: Limit) -> Duration {
        Duration::from_millis(self.get(limit))
    }

    /// Sets a limit to an amount, or back to its default with `default`.
    pub fn set(&mut self, limit: Limit, amount: &str) -> Result<(), Invalid> {
        match amount {
            "default" => self.0.remove(&limit),
            _ => self.0.insert(limit, limit.parse_amount(amount)?),
        };
        Ok(())
    }

    pub fn set_all(&mut self, amounts: &BTreeMap<Limit, String>) -> Result<(), Invalid> {
        amounts.iter().try_for_each(|(limit, amount)| self.set(*limit, amount))
    }

    /// The limits that the owner has set.
    pub fn changed(&self) -> impl Iterator<Item = Limit> {
        self.0.keys().copied()
    }

    pub fn is_default(&self) -> bool {
        self.0.is_empty()
    }

    /// Every limit in force, changed or not.
    pub fn in_force(&self) -> BTreeMap<Limit, String> {
        Limit::ALL.into_iter().map(|limit| (limit, limit.format(self.get(limit)))).collect()
    }
}

impl TryFrom<BTreeMap<Limit, String>> for Limits {
    type Error = Invalid;

    fn try_from(amounts: BTreeMap<Limit, String>) -> Result<Self, Invalid> {
        let mut limits = Self::default();
        limits.set_all(&amounts)?;
        Ok(limits)
    }
}

impl From<Limits> for BTreeMap<Limit, String> {
    fn from(limits: Limits) -> Self {
        limits.0.into_iter().map(|(limit, amount)| (limit, limit.format(amount))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_parse_and_print() {
        for (limit, given, value, printed) in [
            (Limit::Time, "2s", 2_000, "2s"),
            (Limit::Time, "1.5 s", 1_500, "1500ms"),
            (Limit::Time, "120s", 120_000, "2m"),
            (Limit::Memory, "64MiB", 64 * MIB, "64MiB"),
            (Limit::Memory, "64mib", 64 * MIB, "64MiB"),
            (Limit::Kv, "1kB", 1_000, "1000B"),
        ] {
            assert_eq!(limit.parse_amount(given), Ok(value), "{given}");
            assert_eq!(limit.format(value), printed);
        }
    }

    #[test]
    fn unclear_amounts_are_refused() {
        for (limit, given) in [
            (Limit::Time, "2"),
            (Limit::Time, "2MiB"),
            (Limit::Time, "0s"),
            (Limit::Time, "-1s"),
            (Limit::Time, "1,5s"),
            (Limit::Memory, "64m"),
            (Limit::Memory, "65GiB"),
            (Limit::Memory, "NaN"),
        ] {
            assert!(limit.parse_amount(given).is_err(), "{given}");
        }
    }
}
