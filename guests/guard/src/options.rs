//! A program's options, in any order, read as `getopt_long` reads them.

#[derive(Default)]
pub struct Options<'a> {
    /// Each name without its first dash, and its value if it has one.
    given: Vec<(&'a str, &'a str)>,
    pub operands: Vec<&'a str>,
    /// How many of the operands came before `--`, if there was one.
    pub before_separator: Option<usize>,
}

impl<'a> Options<'a> {
    /// `valued` names, with spaces between, the options that take a value. After `!`, those that take none.
    pub fn parse(arguments: &'a [String], valued: &str) -> Self {
        Self::read(arguments, valued, false).0
    }

    /// Stops at the first operand, as wrappers and programs with subcommands do, and gives the rest too.
    pub fn leading(arguments: &'a [String], valued: &str) -> (Self, &'a [String]) {
        Self::read(arguments, valued, true)
    }

    fn read(mut rest: &'a [String], valued: &str, stops: bool) -> (Self, &'a [String]) {
        let mut options = Self::default();
        let takes_value = |name: &str| is_named(name, valued) != valued.starts_with('!');
        while let Some((word, after)) = rest.split_first() {
            let name =
                word.strip_prefix('-').filter(|name| !name.is_empty() && options.before_separator.is_none());
            if name.is_none() && stops {
                break;
            }
            rest = after;
            let mut next = || rest.split_off_first().map_or("", String::as_str);
            match name {
                None => options.operands.push(word),
                Some("-") => options.before_separator = Some(options.operands.len()),
                Some(name) if name.starts_with('-') => options.given.push(
                    name.split_once('=')
                        .unwrap_or_else(|| (name, if takes_value(name) { next() } else { "" })),
                ),
                Some(name) if !valued.starts_with('!') && takes_value(name) => {
                    options.given.push((name, next()))
                }
                Some(letters) => {
                    // No real cluster is longer, and each letter costs a search.
                    for (at, letter) in letters.char_indices().take(32) {
                        let (name, attached) = letters[at..].split_at(letter.len_utf8());
                        if takes_value(name) {
                            options.given.push((name, if attached.is_empty() { next() } else { attached }));
                            break;
                        }
                        options.given.push((name, ""));
                    }
                }
            }
        }
        (options, rest)
    }

    pub fn has(&self, names: &str) -> bool {
        self.value(names).is_some()
    }

    /// As [`Options::has`], for programs that take any unambiguous start of a long option.
    pub fn has_start_of(&self, name: &str, shortest: usize) -> bool {
        self.given.iter().any(|(given, _)| given.len() + 1 >= shortest && name[1..].starts_with(given))
    }

    pub fn value(&self, names: &str) -> Option<&'a str> {
        self.values(names).next()
    }

    pub fn values(&self, names: &str) -> impl Iterator<Item = &'a str> {
        self.given.iter().filter(move |(name, _)| is_named(name, names)).map(|(_, value)| *value)
    }

    /// Whether the operands start with these words, each of which may be choices as in `a|b`, or `*` for any.
    pub fn is(&self, words: &str) -> bool {
        starts_with(&self.operands, words)
    }

    /// As [`Options::is`], anywhere among the operands.
    pub fn mentions(&self, words: &str) -> bool {
        (0..self.operands.len()).any(|start| starts_with(&self.operands[start..], words))
    }
}

fn starts_with(operands: &[&str], words: &str) -> bool {
    let mut operands = operands.iter();
    words.split(' ').all(|choices| {
        operands
            .next()
            .is_some_and(|operand| choices.split('|').any(|choice| choice == *operand || choices == "*"))
    })
}

fn is_named(name: &str, names: &str) -> bool {
    names.contains(name) && names.split(' ').any(|own| own.strip_prefix('-') == Some(name))
}

pub fn is_among(word: &str, words: &str) -> bool {
    words.contains(word) && words.split_ascii_whitespace().any(|own| own == word)
}
