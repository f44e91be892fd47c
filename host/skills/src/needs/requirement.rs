//! A Python package by its name and versions. A URL or a path is none, since pip would build whatever is there.

use std::sync::LazyLock;

use anyhow::{Result, bail};
use cordon_policy::text;
use regex::Regex;

const ARCHIVES: [&str; 12] =
    [".whl", ".zip", ".tar", ".gz", ".tgz", ".bz2", ".tbz", ".xz", ".txz", ".lz", ".tlz", ".lzma"];

/// A name, extras, versions and a marker.
static REQUIREMENT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"^([A-Za-z0-9][A-Za-z0-9._-]*) *(?:\[([A-Za-z0-9,._ -]*)\])? *\(?((?:[<>=!~][<>=!~A-Za-z0-9.*+, ]*)?)\)? *(;[A-Za-z0-9_<>=!~.()'" -]*)?$"#;
    Regex::new(pattern).expect("it is a valid pattern")
});

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Requirement {
    /// The name and the extras are normalised, as indexes know them.
    pub name: String,
    pub extras: Vec<String>,
    pub versions: String,
    pub marker: String,
}

pub fn normal_name(name: &str) -> String {
    name.trim().to_lowercase().replace(['_', '.'], "-")
}

impl Requirement {
    pub fn parse(written: &str) -> Result<Self> {
        let is_archive = |part: &str| ARCHIVES.iter().any(|end| part.trim().to_lowercase().ends_with(end));
        let parts = REQUIREMENT.captures(written.trim());
        let Some(parts) = parts.filter(|parts| !is_archive(&parts[1]) && !is_archive(&parts[3])) else {
            let shown = text::line(written, 100);
            bail!("only packages' names and versions can be installed, and not `{shown}`")
        };
        let part = |at| parts.get(at).map_or("", |part| part.as_str());
        let extras = part(2).split(',').map(normal_name).filter(|extra| !extra.is_empty()).collect();
        Ok(Self { name: normal_name(part(1)), extras, versions: part(3).into(), marker: part(4).into() })
    }

    /// The extras of its dependent that bring it in. With none, it is always needed.
    pub fn wanted_by_extras(&self) -> Vec<String> {
        let comparisons = self.marker.split("extra").skip(1);
        comparisons.filter_map(|comparison| comparison.split(['"', '\'']).nth(1)).map(normal_name).collect()
    }

    pub fn line(&self) -> String {
        let extras =
            if self.extras.is_empty() { String::new() } else { format!("[{}]", self.extras.join(",")) };
        format!("{}{extras}{}{}", self.name, self.versions, self.marker)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_extra_of_a_marker_brings_its_dependency_in() {
        let dependency = Requirement::parse(r#"a; extra == "one" or extra == 'Two_B'"#).unwrap();
        assert_eq!(dependency.wanted_by_extras(), ["one", "two-b"]);
    }

    #[test]
    fn pip_gets_only_names_and_versions() {
        for (written, expected) in [
            ("pypdf", Some("pypdf")),
            ("PyYAML >=6, <7", Some("pyyaml>=6, <7")),
            ("a[b] (>=1.0) ; python_version < '3.11'", Some("a[b]>=1.0; python_version < '3.11'")),
            ("a @ https://example.com/a.tar.gz", None),
            ("git+https://example.com/a", None),
            ("./a", None),
            ("a.tar.gz", None),
            ("--no-binary=a", None),
            ("a\n--index-url=x", None),
        ] {
            let line = Requirement::parse(written).ok().map(|read| read.line());
            assert_eq!(line.as_deref(), expected, "{written}");
        }
    }
}
