//! Splits code into names, strings and marks, which is much the same in all these languages.

use crate::shell::{UNKNOWN, unescape};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Python,
    JavaScript,
    Perl,
    Ruby,
    Php,
}

#[derive(PartialEq, Eq)]
pub enum Token<'c> {
    Name(&'c str),
    /// None if it has values put into it.
    Text(Option<String>),
    /// In backquotes, where those run a command.
    Command(String),
    Mark(char),
}

pub fn tokens(mut code: &str, language: Language) -> Vec<Token<'_>> {
    use Language::*;
    let has_heredocs = matches!(language, Perl | Ruby | Php);
    let mut tokens = Vec::new();
    while let Some(first) = code.chars().next() {
        let after = &code[first.len_utf8()..];
        let from = |end: &str| after.find(end).map_or("", |at| &after[at..]);
        let quotes_next =
            has_heredocs && matches!(tokens.last(), Some(Token::Name("q" | "qq" | "qw" | "Q" | "w")));
        code = match first {
            ' ' | '\t' | '\r' => after,
            '#' if language != JavaScript => from("\n"),
            '/' if matches!(language, JavaScript | Php) && after.starts_with('/') => from("\n"),
            '/' if matches!(language, JavaScript | Php) && after.starts_with('*') => from("*/"),
            // Where such text ends is not followed, and none of it may be taken for code.
            '<' if has_heredocs && after.starts_with('<') && !after.starts_with("< ") => break,
            '(' | '{' | '[' | '/' if quotes_next => break,
            '"' | '\'' | '`' => {
                let is_formatted = matches!(tokens.last(), Some(Token::Name("f" | "rf" | "fr")));
                if language == Python
                    && matches!(tokens.last(), Some(Token::Name("f" | "rf" | "fr" | "r" | "b")))
                {
                    tokens.pop();
                }
                let (text, rest) = string(code, language);
                let is_filled = match (language, first) {
                    (Python, _) => is_formatted && text.contains('{'),
                    (JavaScript, quote) => quote == '`' && text.contains("${"),
                    (_, '\'') => false,
                    (Ruby, _) => text.contains("#{"),
                    _ => text.contains('$'),
                };
                tokens.push(match (!is_filled && !text.contains(UNKNOWN)).then(|| unescape(text)) {
                    Some(line) if first == '`' && has_heredocs => Token::Command(line),
                    text => Token::Text(text),
                });
                rest
            }
            _ if is_in_name(first) => {
                let (name, rest) = code.split_at(code.find(|c| !is_in_name(c)).unwrap_or(code.len()));
                tokens.push(Token::Name(name));
                rest
            }
            _ => {
                tokens.push(Token::Mark(first));
                after
            }
        };
    }
    tokens
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

/// The string at the start of the code, and what follows it.
fn string(code: &str, language: Language) -> (&str, &str) {
    let is_triple = language == Language::Python && (code.starts_with("\"\"\"") || code.starts_with("'''"));
    let (quote, inside) = code.split_at(if is_triple { 3 } else { 1 });
    // A stray quote, as in a regular expression, then spoils only its own line.
    let ends_with_line = language == Language::JavaScript && quote != "`";
    let mut characters = inside.char_indices();
    while let Some((at, character)) = characters.next() {
        if character == '\\' {
            characters.next();
        } else if let Some(rest) = inside[at..].strip_prefix(quote) {
            return (&inside[..at], rest);
        } else if ends_with_line && character == '\n' {
            return ("", &inside[at..]);
        }
    }
    ("", "")
}
