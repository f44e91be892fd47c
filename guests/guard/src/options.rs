//! A program's options, in any order, read as `getopt_long` reads them.

use crate::paths::glob;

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

    pub fn value(&self, names: &str) -> Option<&'a str> {
        self.values(names).next()
    }

    pub fn values(&self, names: &str) -> impl Iterator<Item = &'a str> {
        self.given.iter().filter(move |(name, _)| is_named(name, names)).map(|(_, value)| *value)
    }

    /// The operands that follow these words, if the operands start with them. See [`after`].
    pub fn after(&self, words: &str) -> Option<&[&'a str]> {
        after(&self.operands, words)
    }

    pub fn is(&self, words: &str) -> bool {
        self.after(words).is_some()
    }

    /// As [`Options::is`], anywhere among the operands.
    pub fn mentions(&self, words: &str) -> bool {
        after_any(&self.operands, words).is_some()
    }
}

/// What follows the words at the start of a list. Each word is read by [`is_one_of`]. One `..` among them stands
/// for any number of items, and a last `$` for the end of the list.
pub fn after<'l, 'a>(items: &'l [&'a str], words: &str) -> Option<&'l [&'a str]> {
    match words.split_once(".. ") {
        Some((start, later)) => after_any(after_plain(items, start)?, later),
        None => after_plain(items, words),
    }
}

fn after_any<'l, 'a>(items: &'l [&'a str], words: &str) -> Option<&'l [&'a str]> {
    (0..items.len()).find_map(|start| after_plain(&items[start..], words))
}

fn after_plain<'l, 'a>(items: &'l [&'a str], words: &str) -> Option<&'l [&'a str]> {
    words.split_ascii_whitespace().try_fold(items, |items, choices| match items {
        _ if choices == "$" => items.is_empty().then_some(items),
        [item, rest @ ..] if is_one_of(item, choices) => Some(rest),
        _ => None,
    })
}

/// The choices have `|` between them, and each may hold wildcards.
pub fn is_one_of(word: &str, choices: &str) -> bool {
    choices.split('|').any(|choice| glob::matches(choice, word))
}

/// Among the names, `--rec[ursive]` stands for `--rec` and every longer start of `--recursive`, and `--remove-*`
/// for all that start so.
fn is_named(name: &str, names: &str) -> bool {
    // Most names are single letters, which this rules out quickly.
    if !name.starts_with('-') && !names.contains(name) {
        return false;
    }
    names.split(' ').filter_map(|own| own.strip_prefix('-')).any(|own| match own.as_bytes().last() {
        Some(b'*') => name.starts_with(&own[..own.len() - 1]),
        Some(b']') => own[..own.len() - 1].split_once('[').is_some_and(|(shortest, optional)| {
            name.strip_prefix(shortest).is_some_and(|more| optional.starts_with(more))
        }),
        _ => own == name,
    })
}

pub fn is_among(word: &str, words: &str) -> bool {
    words.contains(word) && words.split_ascii_whitespace().any(|own| own == word)
}
