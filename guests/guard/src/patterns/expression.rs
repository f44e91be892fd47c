//! JavaScript's regular expressions, on an engine that never backtracks.
//!
//! That engine has no look-around. Each becomes an empty group, and is tested where that group matched.

use regex_lite::{Regex, RegexBuilder, escape};

/// Compiled bytes. A search costs this times the text at worst.
const MAX_SIZE: usize = 64 << 10;

pub struct Expression {
    regex: Regex,
    conditions: Vec<Condition>,
}

struct Condition {
    regex: Regex,
    is_behind: bool,
    is_wanted: bool,
}

impl Expression {
    /// What is plainly no regular expression, such as `drop(`, is looked for as text.
    pub fn new(source: &str) -> Result<Self, String> {
        let is_plain = !source.contains(['\\', '{']) && !source.contains("(?") && !source.contains(".*");
        match Self::compile(source) {
            Err(_) if is_plain => Ok(Self { regex: build(&escape(source))?, conditions: Vec::new() }),
            compiled => compiled,
        }
    }

    fn compile(source: &str) -> Result<Self, String> {
        let (mut main, mut conditions, mut depth) = (String::new(), Vec::new(), 0);
        let mut pieces = pieces(source).into_iter();
        while let Some(piece) = pieces.next() {
            if !matches!(&*piece, "(?=" | "(?!" | "(?<=" | "(?<!") {
                depth += nesting(&piece);
                main += &piece;
                continue;
            }
            // There, it could hold at a place other than the one that the engine picks.
            if depth > 0 || main.contains(".*") || main.contains(".+") {
                return Err("look-around can't be inside a group, or after `.*` or `.+`".into());
            }
            let mut open = 1;
            let is_inside = |piece: &String| {
                open += nesting(piece);
                open > 0
            };
            let (inside, is_behind): (String, _) =
                (pieces.by_ref().take_while(is_inside).collect(), piece.contains('<'));
            let regex = build(&if is_behind { format!("(?:{inside})$") } else { format!("^(?:{inside})") })?;
            main += &format!("(?<look{}>)", conditions.len());
            conditions.push(Condition { regex, is_behind, is_wanted: piece.ends_with('=') });
        }
        Ok(Self { regex: build(&main)?, conditions })
    }

    /// The next place, from `from` on, where a match may start, and whether its look-around holds.
    pub fn candidate(&self, text: &str, from: usize) -> Option<(usize, bool)> {
        if self.conditions.is_empty() {
            return Some((self.regex.find_at(text, from)?.start(), true));
        }
        let groups = self.regex.captures_at(text, from)?;
        let holds = self.conditions.iter().enumerate().all(|(index, condition)| {
            groups.name(&format!("look{index}")).is_none_or(|place| {
                let (behind, ahead) = text.split_at(place.start());
                condition.regex.is_match(if condition.is_behind { behind } else { ahead })
                    == condition.is_wanted
            })
        });
        Some((groups.get(0)?.start(), holds))
    }
}

fn build(source: &str) -> Result<Regex, String> {
    RegexBuilder::new(source)
        .case_insensitive(true)
        .size_limit(MAX_SIZE)
        .build()
        .map_err(|error| error.to_string())
}

fn nesting(piece: &str) -> i32 {
    i32::from(piece.starts_with('(')) - i32::from(piece == ")")
}

/// Splits an expression into its marks, each in the engine's spelling.
fn pieces(mut source: &str) -> Vec<String> {
    let (mut pieces, mut in_class) = (Vec::new(), false);
    while let Some(first) = source.chars().next() {
        let is_count = |inside: &str| {
            inside.starts_with(|c: char| c.is_ascii_digit())
                && inside.chars().all(|c| c.is_ascii_digit() || c == ',')
        };
        let length = match first {
            '\\' => source.ceil_char_boundary(2),
            '(' if !in_class => ["(?=", "(?!", "(?<=", "(?<!"]
                .iter()
                .find(|start| source.starts_with(**start))
                .map_or(1, |start| start.len()),
            '{' => source.find('}').filter(|&end| is_count(&source[1..end])).map_or(1, |end| end + 1),
            _ => first.len_utf8(),
        };
        let (piece, rest) = source.split_at(length);
        pieces.push(match piece {
            r"\<" | r"\>" => piece[1..].into(),
            "{" | "}" => escape(piece),
            "[" | "&" | "~" | "(" | ")" if in_class => escape(piece),
            _ => piece.into(),
        });
        (source, in_class) = (rest, piece == "[" || in_class && piece != "]");
    }
    pieces
}
