//! Text with placeholders. It is split once, as it is loaded, so no value is ever searched for more of them.

use std::collections::BTreeSet;
use std::ops::Range;

use anyhow::Result;
use cordon_policy::text;

const KNOWN: [&str; 6] =
    ["input", "previous.output", "previous.exitCode", "previous.file", "loop.iteration", "loop.total"];
const ROOTS: [&str; 4] = ["input", "previous", "steps", "loop"];

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Variable {
    Input,
    Previous(Part),
    Step(String, Part),
    Iteration,
    Total,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Output,
    ExitCode,
    /// The path of the file that holds the output.
    File,
}

impl Variable {
    pub fn parse(name: &str) -> Option<Self> {
        let part = |word| match word {
            "output" => Some(Part::Output),
            "exitCode" => Some(Part::ExitCode),
            "file" => Some(Part::File),
            _ => None,
        };
        Some(match name.split('.').collect::<Vec<_>>()[..] {
            ["input"] => Self::Input,
            ["previous", word] => Self::Previous(part(word)?),
            ["steps", step, word] => Self::Step(step.into(), part(word)?),
            ["loop", "iteration"] => Self::Iteration,
            ["loop", "total"] => Self::Total,
            _ => return None,
        })
    }

    pub fn is_number(&self) -> bool {
        matches!(
            self,
            Self::Iteration | Self::Total | Self::Previous(Part::ExitCode) | Self::Step(_, Part::ExitCode)
        )
    }
}

/// The names of the steps that a placeholder may refer to.
pub type Earlier = BTreeSet<String>;

/// A name in braces.
pub struct Braced<'a> {
    pub span: Range<usize>,
    pub name: &'a str,
    /// A backslash before it makes it text.
    pub is_escaped: bool,
    before: Option<u8>,
    is_doubled: bool,
}

/// The place in the text, and what is wrong there.
pub type Fault = (Range<usize>, String);

pub fn braced(source: &str) -> impl Iterator<Item = Braced<'_>> {
    source.match_indices('{').filter_map(|(start, _)| {
        let rest = &source[start + 1..];
        let is_of_step = rest.starts_with("steps.");
        let ends = |c: char| {
            if is_of_step { "{}\n".contains(c) } else { !c.is_ascii_alphanumeric() && !"._- ".contains(c) }
        };
        let inside = &rest[..rest.find(ends)?];
        let (name, end, before) = (inside.trim(), start + inside.len() + 2, &source.as_bytes()[..start]);
        // Spaces inside the braces are code, unless the rest is a variable.
        let is_name = name.starts_with(|c: char| c.is_ascii_alphabetic())
            && !name.contains("..")
            && (!inside.contains(' ') || name != "input" && Variable::parse(name).is_some());
        (is_name && rest[inside.len()..].starts_with('}')).then(|| Braced {
            span: start..end,
            name: inside,
            is_escaped: before.iter().rev().take_while(|c| **c == b'\\').count() % 2 == 1,
            before: before.last().copied(),
            is_doubled: before.ends_with(b"{") && source[end..].starts_with('}'),
        })
    })
}

impl Braced<'_> {
    /// None if it is some other language's, as in `HEAD^{tree}`. `may_be_code` says that this is likely here.
    pub fn variable(&self, earlier_steps: &Earlier, may_be_code: bool) -> Result<Option<Variable>, Fault> {
        let (name, fault) = (text::line(self.name, 120), |why: String| Err((self.span.clone(), why)));
        let variable = Variable::parse(self.name.trim());
        match variable {
            Some(_) if self.is_doubled || self.name.trim() != self.name => fault(format!(
                "write the placeholder as `{{{}}}`, with single braces and no spaces",
                self.name.trim()
            )),
            Some(Variable::Step(step, _)) if !earlier_steps.contains(&step) => {
                let hint = text::did_you_mean(&step, earlier_steps.iter().map(String::as_str));
                fault(format!(
                    "`{{{name}}}` names no earlier step{hint}; a step sees only those before it in its own list"
                ))
            }
            Some(variable) => Ok(Some(variable)),
            None => {
                let (root, rest) = self.name.split_once('.').unwrap_or((self.name, ""));
                // In code, only what has the very shape of a variable is taken for a slip.
                let has_part = [".output", ".exitcode", ".file"]
                    .iter()
                    .any(|part| self.name.to_lowercase().ends_with(part));
                let is_near = ROOTS.contains(&root) && !rest.is_empty()
                    || has_part && !text::did_you_mean(root, ROOTS).is_empty();
                let is_foreign = self.is_doubled || self.before.is_some_and(|c| b"$%@^#".contains(&c));
                let hint = text::did_you_mean(self.name, KNOWN);
                if is_foreign || may_be_code && !is_near {
                    return Ok(None);
                }
                fault(format!(
                    "`{{{name}}}` is not a variable{hint}; there are {}, and steps.NAME.output, .exitCode and .file. For the text itself, write `\\{{{name}}}`",
                    KNOWN.join(", ")
                ))
            }
        }
    }
}

pub struct Template {
    pub source: String,
    /// None stands for a backslash that is dropped.
    holes: Vec<(Range<usize>, Option<Variable>)>,
}

impl Template {
    pub fn parse(source: &str, earlier_steps: &Earlier, faults: &mut Vec<Fault>) -> Self {
        let hole = |found: Braced| match found.is_escaped {
            true => Some((found.span.start - 1..found.span.start, None)),
            false => match found.variable(earlier_steps, false) {
                Ok(variable) => Some((found.span, Some(variable?))),
                Err(fault) => {
                    faults.push(fault);
                    None
                }
            },
        };
        Self { holes: braced(source).filter_map(hole).collect(), source: source.into() }
    }

    pub fn fill(&self, mut value_of: impl FnMut(&Variable) -> Result<String>) -> Result<String> {
        let (mut filled, mut done) = (String::new(), 0);
        for (span, variable) in &self.holes {
            filled += &self.source[done..span.start];
            filled.extend(variable.as_ref().map(&mut value_of).transpose()?);
            done = span.end;
        }
        Ok(filled + &self.source[done..])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_a_placeholder() {
        for (source, expected) in [
            ("{input}{input} ${input} @{input}", "<{input}><{input}> $<{input}> @<{input}>"),
            ("{steps.a-1.exitCode} {loop.total}", "<{input}> <{input}>"),
            (
                r#"{"a": {input}} {} {1} { input } {a,b} {a b} {a..z}"#,
                r#"{"a": <{input}>} {} {1} { input } {a,b} {a b} {a..z}"#,
            ),
            (
                "HEAD^{tree} @{u} ${HOME} %{code} {{end}} {input",
                "HEAD^{tree} @{u} ${HOME} %{code} {{end}} {input",
            ),
            (r"\{input} \{id} \\{input}", r"{input} {id} \\<{input}>"),
            ("{steps.run: prüfen.output}", "names no earlier step"),
            ("{id}", "`{id}` is not a variable"),
            ("{inptu}", "did you mean `input`"),
            ("{previous.exitcode}", "did you mean `previous.exitCode`"),
            ("{steps.a-1}", "is not a variable"),
            ("{steps.a-2.output}", "names no earlier step (did you mean `a-1`?)"),
            ("{{input}}", "single braces"),
            ("{ previous.output }", "no spaces"),
        ] {
            let mut faults = Vec::new();
            let filled = Template::parse(source, &["a-1".into()].into(), &mut faults)
                .fill(|_| Ok("<{input}>".into()))
                .unwrap();
            match faults.first() {
                Some((_, why)) => assert!(why.contains(expected), "{source}: {why}"),
                None => assert_eq!(filled, expected),
            }
        }
    }
}
