//! A program's options, in any order, read as `getopt_long` reads them.

#[derive(Default)]
pub struct Options<'a> {
    /// Each name with its dashes, and its value if it has one.
    given: Vec<(String, &'a str)>,
    pub operands: Vec<&'a str>,
    /// How many of the operands came before `--`, if there was one.
    pub before_separator: Option<usize>,
}

impl<'a> Options<'a> {
    /// `valued` names, with spaces between, the options that take a value.
    pub fn parse(arguments: &'a [String], valued: &str) -> Self {
        Self::read(arguments, valued, false).0
    }

    /// Stops at the first operand, as wrappers and programs with subcommands do, and gives the rest too.
    pub fn leading(arguments: &'a [String], valued: &str) -> (Self, &'a [String]) {
        Self::read(arguments, valued, true)
    }

    fn read(mut rest: &'a [String], valued: &str, stops: bool) -> (Self, &'a [String]) {
        let mut options = Self::default();
        let takes_value = |name: &str| is_among(name, valued);
        while let Some((word, after)) = rest.split_first() {
            let is_option = word.len() > 1 && word.starts_with('-') && options.before_separator.is_none();
            if !is_option && stops {
                break;
            }
            rest = after;
            let mut next = || rest.split_off_first().map_or("", String::as_str);
            match word.split_once('=') {
                _ if !is_option => options.operands.push(word),
                _ if word == "--" => options.before_separator = Some(options.operands.len()),
                Some((name, value)) if word.starts_with("--") => options.given.push((name.into(), value)),
                _ if takes_value(word) => options.given.push((word.clone(), next())),
                _ if word.starts_with("--") => options.given.push((word.clone(), "")),
                _ => {
                    for (at, letter) in word.char_indices().skip(1) {
                        let (name, attached) = (format!("-{letter}"), &word[at + letter.len_utf8()..]);
                        if takes_value(&name) {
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
        self.values(names).next().is_some()
    }

    /// As [`Options::has`], for programs that take any unambiguous start of a long option.
    pub fn has_start_of(&self, name: &str, shortest: usize) -> bool {
        self.given.iter().any(|(given, _)| given.len() >= shortest && name.starts_with(given.as_str()))
    }

    pub fn values(&self, names: &str) -> impl Iterator<Item = &'a str> {
        self.given.iter().filter(move |(name, _)| is_among(name, names)).map(|(_, value)| *value)
    }

    /// Whether the operands start with these words.
    pub fn is(&self, words: &str) -> bool {
        words.split(' ').enumerate().all(|(index, choices)| {
            self.operands
                .get(index)
                .is_some_and(|operand| choices.split('|').any(|choice| choice == *operand))
        })
    }

    pub fn mentions(&self, words: &str) -> bool {
        self.operands.iter().any(|operand| is_among(operand, words))
    }
}

pub fn is_among(word: &str, words: &str) -> bool {
    words.split_ascii_whitespace().any(|own| own == word)
}
