//! Text that doesn't parse. It is mostly a typing mistake, which a shell would refuse, but it may be syntax that
//! only this parser lacks. So it is read in several loose ways, and held if any of them could do harm.

use cordon_shell::Fault;

use super::Scope;
use crate::judge::Judge;
use crate::rules::{Level, UNDECIDED};

/// A command could start after any of these.
const BEFORE_A_COMMAND: &str = " \t\n;&|(){}`'\"";

impl Judge<'_> {
    /// Gives what the text would print. A guess is no ground for a denial, so all that it finds is `undecided`.
    pub(super) fn unparsed(&mut self, text: &str, scope: &mut Scope, input: &str) -> String {
        let known_losses = self.losses.count();
        let (output, finding) = self.on_trial(|judge| {
            let output = judge.read_loosely(text, scope, input);
            // One stray quote turns all the code after it into text, and all the text into code.
            let plain = text.replace(['\'', '"'], "").replace(['`', '(', ')'], " ");
            let plain_output = judge.subshell(scope, |judge, scope| judge.read_loosely(&plain, scope, input));
            judge.prints(&plain_output);
            output
        });
        if let Some(finding) = finding.filter(|finding| finding.level >= Level::Ask) {
            let why = match finding.rule == UNDECIDED.name {
                true => "it doesn't parse".into(),
                false => format!("it doesn't parse, and a part of it may break the rule {}", finding.rule),
            };
            self.undecided(text, &why);
        } else if self.losses.count() > known_losses {
            self.undecided(text, "it doesn't parse, and a part of it may destroy files");
        }
        output
    }

    /// Reads from each place where a command could start, and then the whole, which follows variables and folders.
    fn read_loosely(&mut self, text: &str, scope: &mut Scope, input: &str) -> String {
        let later_starts =
            text.match_indices(|c| BEFORE_A_COMMAND.contains(c)).map(|(at, _)| &text[at + 1..]);
        for rest in
            [text].into_iter().chain(later_starts).filter(|rest| !rest.starts_with(char::is_whitespace))
        {
            let (chain, length) = cordon_shell::parse_first_chain(rest);
            if self.level() >= Some(Level::Ask) || !self.spend(length) {
                break;
            }
            let list = Vec::from_iter(chain.ok());
            let printed = self.subshell(scope, |judge, scope| judge.list(&list, scope, input));
            self.prints(&printed);
        }
        if !self.spend(text.len()) {
            return String::new();
        }
        let script = cordon_shell::parse_leniently(text);
        if script.fault == Some(Fault::TooComplex) {
            self.undecided(text, "it is nested too deeply");
        }
        self.list(&script.list, scope, input)
    }
}
