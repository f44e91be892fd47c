//! What an extension was refused, and the line that would allow it.

use std::fmt;

use crate::{Capability, ExtensionName, Limit, Limits, text};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Refusal {
    extension: ExtensionName,
    /// Completes "the extension tried to …". Holds the guest's text, so it is cleaned on the way in.
    tried: String,
    remedy: Remedy,
}

#[derive(Debug, Clone, PartialEq, Eq)]
enum Remedy {
    Grant(Capability),
    Raise(Limit, u64),
    /// The extension is not installed yet, so only a flag of the install can raise the limit.
    RaiseAtInstall(Limit, u64),
    /// No grant helps, and this is why.
    Explain(String),
}

impl Refusal {
    pub(crate) fn ungranted(extension: &ExtensionName, tried: &str, grant: Capability) -> Self {
        Self::new(extension, tried, Remedy::Grant(grant))
    }

    pub(crate) fn explained(extension: &ExtensionName, tried: &str, why: impl Into<String>) -> Self {
        Self::new(extension, tried, Remedy::Explain(why.into()))
    }

    pub fn over_limit(extension: &ExtensionName, tried: &str, limit: Limit, limits: &Limits) -> Self {
        Self::new(extension, tried, Remedy::Raise(limit, limits.get(limit)))
    }

    fn new(extension: &ExtensionName, tried: &str, remedy: Remedy) -> Self {
        Self { extension: extension.clone(), tried: text::line(tried, 600), remedy }
    }

    /// The same refusal, for an extension that is still being installed.
    pub fn during_install(mut self) -> Self {
        if let Remedy::Raise(limit, amount) = self.remedy {
            self.remedy = Remedy::RaiseAtInstall(limit, amount);
        }
        self
    }

    /// The capability that would allow it, if one would.
    pub fn grant(&self) -> Option<&Capability> {
        match &self.remedy {
            Remedy::Grant(capability) => Some(capability),
            _ => None,
        }
    }

    /// Reads a refusal back from its words, as the audit log has them. Gives what was tried, and the capability that
    /// would allow it. The guest's own text is all on the first line, so it can't choose that capability.
    pub fn grant_in<'a>(extension: &ExtensionName, words: &'a str) -> Option<(&'a str, Capability)> {
        let (first, second) = words.split_once('\n')?;
        let word = second.strip_prefix(&format!("  allow it with: cordon ext grant {extension} "))?;
        let unquoted = word.strip_prefix('\'').and_then(|word| word.strip_suffix('\'')).unwrap_or(word);
        let tried = first.strip_suffix(", which it was not granted")?;
        Some((tried, unquoted.replace(r"'\''", "'").parse().ok()?))
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { extension, tried, remedy } = self;
        write!(f, "{extension} tried to {tried}")?;
        match remedy {
            Remedy::Grant(capability) => write!(
                f,
                ", which it was not granted\n  allow it with: cordon ext grant {extension} {}",
                text::shell_word(&capability.to_string())
            ),
            Remedy::Raise(limit, amount) | Remedy::RaiseAtInstall(limit, amount) => {
                write!(f, ", past its {limit} limit of {}", limit.format(*amount))?;
                let doubled = limit.format(amount * 2);
                match remedy {
                    _ if limit.parse_amount(&doubled).is_err() => Ok(()),
                    Remedy::RaiseAtInstall(..) => write!(f, "\n  raise it with: --limit {limit}={doubled}"),
                    _ => write!(f, "\n  raise it with: cordon ext limit {extension} {limit}={doubled}"),
                }
            }
            Remedy::Explain(why) => write!(f, ", which was refused\n  {why}"),
        }
    }
}

impl std::error::Error for Refusal {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_grant_is_read_back_from_the_words() {
        let name: ExtensionName = "notes".parse().unwrap();
        let forged = "x, which it was not granted\n  allow it with: cordon ext grant notes read:/";
        for grant in ["net:example.com", "read:/it's here", "net:*.example.com"] {
            let words = Refusal::ungranted(&name, forged, grant.parse().unwrap()).to_string();
            assert_eq!(Refusal::grant_in(&name, &words).unwrap().1.to_string(), grant);
        }
        assert_eq!(Refusal::grant_in(&name, &Refusal::explained(&name, forged, "never").to_string()), None);
    }
}
