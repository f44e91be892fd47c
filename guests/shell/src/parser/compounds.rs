//! Groups, branches, loops and functions, also in zsh's short forms.

use std::mem;
use std::rc::Rc;

use super::{Fault, Parsed, Parser};
use crate::source_map::SimpleCommand;
use crate::syntax::{Command, Kind, List, Word};

impl Parser<'_> {
    /// None if a simple command comes next.
    pub(super) fn compound(&mut self) -> Parsed<Option<Kind>> {
        self.skip_blanks();
        if let Some(expression) = self.arithmetic()? {
            return Ok(Some(Kind::Test(vec![expression])));
        }
        let word = self.next_word();
        let after = self.rest[word.len()..].trim_start_matches([' ', '\t']);
        let defines = after.strip_prefix('(').is_some_and(|inside| inside.trim_start().starts_with(')'));
        if defines && !word.contains(['=', '$', '"', '\'']) {
            return self.function().map(Some);
        }
        if self.eat("(") {
            let list = self.list()?;
            return self.expect(")").map(|()| Some(Kind::Subshell(list)));
        }
        let read: fn(&mut Self) -> Parsed<Kind> = match word {
            "{" => |parser| parser.group().map(Kind::Group),
            "[[" => return self.test().map(Some),
            "if" => Self::conditional,
            "case" => Self::case,
            "for" | "select" => return self.for_loop().map(Some),
            "while" | "until" => {
                |parser| Ok(Kind::While { condition: parser.condition()?, body: parser.body()? })
            }
            "repeat" if !self.is_sh() => Self::repeat,
            "function" => Self::function,
            _ => return Ok(None),
        };
        self.take(word.len());
        self.skip_blanks();
        read(self).map(Some)
    }

    /// What follows a `{`.
    fn group(&mut self) -> Parsed<List> {
        let is_zsh = !self.is_sh();
        let outer = mem::replace(&mut self.in_group, is_zsh);
        let mut list = self.list()?;
        self.expect("}")?;
        if self.eat_word("always") && self.eat_word("{") {
            self.extend(&mut list)?;
            self.expect("}")?;
        }
        self.in_group = outer;
        Ok(list)
    }

    fn function(&mut self) -> Parsed<Kind> {
        let name = self.take(self.next_word().len()).to_owned();
        self.take_while(|c| c == ' ');
        if self.eat("(") {
            self.skip_blanks();
            self.expect(")")?;
        }
        self.skip_lines()?;
        let body = if self.eat("{") {
            Kind::Group(self.group()?).into()
        } else {
            self.command(SimpleCommand::default())?
        };
        if !name.is_empty() {
            return Ok(Kind::Function { name, body: Rc::new(body) });
        }
        // In zsh, one without a name runs at once.
        let arguments = Command::from(Kind::Test(self.words()?));
        Ok(Kind::Group(vec![arguments.into(), body.into()]))
    }

    /// Reads the keyword that comes next, as the first word of a command in the map.
    fn keyword(&mut self) -> SimpleCommand {
        let mut mapped = SimpleCommand::default();
        let keyword = self.take(self.next_word().len());
        self.record_plain_word(keyword, &mut mapped);
        self.skip_blanks();
        mapped
    }

    fn test(&mut self) -> Parsed<Kind> {
        let mut mapped = self.keyword();
        let mut words = Vec::new();
        loop {
            self.skip_lines()?;
            if self.eat_word("]]") {
                self.record(|map| map.commands.push(mapped));
                return Ok(Kind::Test(words));
            } else if self.rest.is_empty() {
                return Err(Fault::Syntax);
            } else if self.take_while(|c| "()|&<>;".contains(c)).is_empty() {
                words.push(self.word_of(&mut mapped)?);
            }
        }
    }

    /// A condition ends at a keyword, or in zsh at a `{` on the same line.
    fn condition(&mut self) -> Parsed<List> {
        self.skip_lines()?;
        let mut list = vec![self.chain()?];
        if self.next_word() != "{" {
            self.extend(&mut list)?;
        }
        Ok(list)
    }

    fn conditional(&mut self) -> Parsed<Kind> {
        let mut conditions = Vec::new();
        let mut arms = Vec::new();
        let mut is_short = true;
        while arms.is_empty() || self.eat_word("elif") {
            conditions.extend(self.condition()?);
            is_short = !self.eat_word("then");
            arms.push(if is_short { self.expect("{").and_then(|()| self.group())? } else { self.list()? });
        }
        arms.push(match self.eat_word("else") {
            true if is_short => self.body()?,
            true => self.list()?,
            false => Vec::new(),
        });
        if !is_short {
            self.expect("fi")?;
        }
        Ok(Kind::Choice { conditions, arms })
    }

    fn case(&mut self) -> Parsed<Kind> {
        let mut words = vec![self.word()?];
        let mut arms = vec![Vec::new()];
        self.skip_lines()?;
        self.expect("in")?;
        loop {
            self.skip_lines()?;
            if self.eat_word("esac") {
                return Ok(Kind::Choice { conditions: vec![Command::from(Kind::Test(words)).into()], arms });
            }
            self.eat("(");
            words.extend(self.words()?);
            while self.eat("|") {
                words.extend(self.words()?);
            }
            // Even a lenient parser stops here, or it would read empty arms for ever.
            if !self.eat(")") {
                return Err(Fault::Syntax);
            }
            arms.push(self.list()?);
            self.take_while(|c| ";&|".contains(c));
        }
    }

    fn for_loop(&mut self) -> Parsed<Kind> {
        let mut mapped = self.keyword();
        if let Some(expression) = self.arithmetic()? {
            let condition = vec![Command::from(Kind::Test(vec![expression])).into()];
            return Ok(Kind::While { condition, body: self.body()? });
        }
        let name = self.take(self.next_word().len()).to_owned();
        self.record_plain_word(&name, &mut mapped);
        self.record(|map| map.commands.push(mapped));
        self.skip_lines()?;
        let values = if self.eat("(") {
            Some(self.array()?)
        } else if self.eat_word("in") {
            Some(self.words()?)
        } else {
            None
        };
        Ok(Kind::For { name, values, body: self.body()? })
    }

    fn repeat(&mut self) -> Parsed<Kind> {
        let condition = vec![Command::from(Kind::Test(vec![self.word()?])).into()];
        Ok(Kind::While { condition, body: self.body()? })
    }

    fn body(&mut self) -> Parsed<List> {
        self.skip_blanks();
        self.eat(";");
        self.skip_lines()?;
        if self.eat_word("do") {
            let list = self.list()?;
            return self.expect("done").map(|()| list);
        }
        if self.eat_word("{") { self.group() } else { Ok(vec![self.chain()?]) }
    }

    fn words(&mut self) -> Parsed<Vec<Word>> {
        let mut words = Vec::new();
        self.skip_blanks();
        while self.is_at_word() {
            words.push(self.word()?);
            self.skip_blanks();
        }
        Ok(words)
    }

    /// The words after a `(`, on any number of lines.
    pub(super) fn array(&mut self) -> Parsed<Vec<Word>> {
        let mut words = Vec::new();
        loop {
            self.skip_lines()?;
            if self.eat(")") {
                return Ok(words);
            }
            words.push(self.word()?);
        }
    }
}
