//! A parsed script, with only the distinctions that matter to what it would do.

use std::cell::OnceCell;
use std::rc::Rc;

pub type List = Vec<Chain>;
pub type Word = Vec<Part>;

/// Pipelines joined by `&&` and `||`.
pub struct Chain {
    pub pipelines: Vec<Pipeline>,
    pub in_background: bool,
}

pub struct Pipeline {
    /// Whether it follows `||`.
    pub is_fallback: bool,
    pub commands: Vec<Command>,
}

pub struct Command {
    pub kind: Kind,
    pub redirects: Vec<Redirect>,
}

pub enum Kind {
    Simple(Vec<Word>),
    Group(List),
    Subshell(List),
    /// An `if` or a `case`: all the conditions, then one of the arms.
    Choice {
        conditions: List,
        arms: Vec<List>,
    },
    While {
        condition: List,
        body: List,
    },
    For {
        name: String,
        values: Option<Vec<Word>>,
        body: List,
    },
    Function {
        name: String,
        body: Rc<Command>,
    },
    /// Words that are expanded and not run, as in `[[ ]]` and `(( ))`.
    Test(Vec<Word>),
}

pub enum Redirect {
    Read(Word),
    Write {
        target: Word,
        appends: bool,
        is_stdout: bool,
    },
    Text(Word),
    /// The body is filled in when the parser reaches the end of the line.
    Heredoc(Rc<OnceCell<Word>>),
}

pub enum Part {
    /// Outside quotes, where braces and `~` mean something.
    Bare(String),
    Quoted(String),
    Parameter {
        parameter: Box<Parameter>,
        is_quoted: bool,
    },
    Substitution {
        script: List,
        is_quoted: bool,
    },
    Process(List),
    Arithmetic(Word),
    Array(Vec<Word>),
}

#[derive(Default)]
pub struct Parameter {
    pub name: String,
    pub index: String,
    pub is_indirect: bool,
    /// Empty for a plain value, and `…` for any that is not followed.
    pub operator: &'static str,
    pub operand: Word,
}

impl From<Kind> for Command {
    fn from(kind: Kind) -> Self {
        Self { kind, redirects: Vec::new() }
    }
}

impl From<Command> for Chain {
    fn from(command: Command) -> Self {
        let pipeline = Pipeline { is_fallback: false, commands: vec![command] };
        Self { pipelines: vec![pipeline], in_background: false }
    }
}

impl Command {
    /// Whether it is a simple command with one of these among its plain words.
    pub fn has_word(&self, names: &[&str]) -> bool {
        let is_named = |word: &Word| matches!(&word[..], [Part::Bare(text)] if names.contains(&&**text));
        matches!(&self.kind, Kind::Simple(words) if words.iter().any(is_named))
    }
}
