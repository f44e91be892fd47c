//! Expands words. Substitutions in them are live, so each is judged on the way.

use brush_parser::ParserOptions;
use brush_parser::word::{
    self, BraceExpressionMember, BraceExpressionOrText, Parameter, ParameterExpr, TildeExpr, WordPiece,
    WordPieceWithSource,
};

use super::{Scope, Stream, UNKNOWN};
use crate::judge::Judge;

/// Marks where an unquoted expansion splits into fields.
const SPLIT: char = '\u{fffb}';

/// Marks text that came from the network.
pub const DOWNLOADED: &str = "\u{fffc}download\u{fffc}";

const MAX_BRACES: usize = 256;

/// A variable that doubles itself a few times would otherwise fill the memory.
const MAX_EXPANSION: usize = 4 << 20;

impl Judge<'_> {
    /// The arguments that a word becomes.
    pub fn fields(&mut self, word: &str, scope: &mut Scope) -> Vec<String> {
        let word = &*super::heredocs::seal(word);
        let braces = word
            .contains('{')
            .then(|| word::parse_brace_expansions(word, &ParserOptions::default()).ok()?)
            .flatten();
        let words = braces.map_or(vec![word.into()], |parts| expand_braces(&parts));
        let expanded: Vec<String> = words.iter().map(|word| self.expand(word, scope)).collect();
        let fields = expanded
            .iter()
            .flat_map(|text| text.split(SPLIT).filter(|field| !field.is_empty() || text.is_empty()));
        fields.map(Into::into).collect()
    }

    /// A word that is not split, as in an assignment.
    pub fn text(&mut self, word: &str, scope: &mut Scope) -> String {
        self.expand(&super::heredocs::seal(word), scope).replace(SPLIT, " ")
    }

    /// The body of a heredoc, where quotes mean nothing. Only lines with an expansion are parsed.
    pub fn document(&mut self, body: &str, scope: &mut Scope) -> String {
        let Some(first) = body.find(['$', '`']) else { return body.into() };
        let (plain, rest) = body.split_at(body[..first].rfind('\n').map_or(0, |end| end + 1));
        let pieces = word::parse_heredoc(rest, &ParserOptions::default());
        plain.to_owned() + &self.pieces(pieces.ok(), rest, scope, true).replace(SPLIT, " ")
    }

    fn expand(&mut self, word: &str, scope: &mut Scope) -> String {
        if !word.contains(['$', '`', '\'', '"', '\\', '~']) {
            return word.into();
        }
        self.pieces(word::parse(word, &ParserOptions::default()).ok(), word, scope, false)
    }

    fn pieces(
        &mut self,
        pieces: Option<Vec<WordPieceWithSource>>,
        source: &str,
        scope: &mut Scope,
        quoted: bool,
    ) -> String {
        let Some(pieces) = pieces else {
            self.undecided(source);
            return UNKNOWN.into();
        };
        let mut out = String::new();
        let split = |value: String| {
            if quoted { value } else { value.replace(char::is_whitespace, &SPLIT.to_string()) }
        };
        for WordPieceWithSource { piece, start_index, end_index } in pieces {
            out += &match piece {
                WordPiece::Text(text) | WordPiece::SingleQuotedText(text) => text,
                WordPiece::AnsiCQuotedText(text) => {
                    text.replace("\\n", "\n").replace("\\t", "\t").replace("\\'", "'")
                }
                WordPiece::EscapeSequence(escape) => escape[1..].replace('\n', ""),
                WordPiece::DoubleQuotedSequence(inner) | WordPiece::GettextDoubleQuotedSequence(inner) => {
                    self.pieces(Some(inner), source, scope, true)
                }
                WordPiece::TildeExpansion(TildeExpr::Home) => variable(scope, "HOME"),
                WordPiece::TildeExpansion(TildeExpr::WorkingDir) => variable(scope, "PWD"),
                WordPiece::TildeExpansion(TildeExpr::UserHome(user)) => {
                    self.place.home.with_file_name(user).to_string_lossy().into()
                }
                WordPiece::TildeExpansion(_) => UNKNOWN.into(),
                WordPiece::ParameterExpansion(expression) => {
                    let is_list =
                        source.get(start_index..end_index).is_some_and(|written| written.contains('@'));
                    let value = self.parameter(
                        expression,
                        source.get(start_index..end_index).unwrap_or_default(),
                        scope,
                    );
                    if is_list { value.replace(' ', &SPLIT.to_string()) } else { split(value) }
                }
                WordPiece::CommandSubstitution(script) | WordPiece::BackquotedCommandSubstitution(script) => {
                    match self.script_with(&script, &mut scope.clone(), &Stream::default()) {
                        Stream { is_download: true, .. } => DOWNLOADED.into(),
                        Stream { text, .. } => {
                            text.map_or(UNKNOWN.into(), |text| split(text.trim_end().into()))
                        }
                    }
                }
                WordPiece::ArithmeticExpression(expression) => {
                    self.document(&expression.value, scope);
                    "1".into()
                }
            };
            if out.len() > MAX_EXPANSION {
                return self.pieces(None, source, scope, quoted);
            }
        }
        out
    }

    fn parameter(&mut self, expression: ParameterExpr, written: &str, scope: &mut Scope) -> String {
        let known = |parameter: &Parameter, scope: &Scope| match parameter {
            Parameter::Named(name) | Parameter::NamedWithAllIndices { name, .. } => {
                scope.variables.get(name).cloned()
            }
            Parameter::Positional(index) => scope.variables.get(&index.to_string()).cloned(),
            Parameter::Special(word::SpecialParameter::AllPositionalParameters { .. }) => {
                scope.variables.get("@").cloned()
            }
            Parameter::Special(_) => Some("1".into()),
            Parameter::NamedWithIndex { .. } => None,
        };
        let value = match expression {
            ParameterExpr::Parameter { parameter, indirect: false }
            | ParameterExpr::IndicateErrorIfNullOrUnset { parameter, indirect: false, .. } => {
                known(&parameter, scope)
            }
            ParameterExpr::UseDefaultValues { parameter, indirect: false, default_value, .. }
            | ParameterExpr::AssignDefaultValues { parameter, indirect: false, default_value, .. } => {
                let default = default_value.map(|default| self.text(&default, scope));
                known(&parameter, scope)
                    .filter(|value| !value.is_empty())
                    .or(default.filter(|default| !default.is_empty()))
            }
            _ => {
                written.get(2..).map(|inside| self.document(inside, scope));
                None
            }
        };
        value.unwrap_or(UNKNOWN.into())
    }
}

fn variable(scope: &Scope, name: &str) -> String {
    scope.variables.get(name).cloned().unwrap_or(UNKNOWN.into())
}

/// A range stands for its first value, since the others differ from it in nothing that matters here.
fn expand_braces(parts: &[BraceExpressionOrText]) -> Vec<String> {
    parts.iter().fold(vec![String::new()], |starts, part| {
        let member = |member: &BraceExpressionMember| match member {
            BraceExpressionMember::NumberSequence { start, .. } => vec![start.to_string()],
            BraceExpressionMember::CharSequence { start, .. } => vec![start.to_string()],
            BraceExpressionMember::Child(parts) => expand_braces(parts),
        };
        let ends: Vec<String> = match part {
            BraceExpressionOrText::Text(text) => vec![text.clone()],
            BraceExpressionOrText::Expr(members) => members.iter().flat_map(member).collect(),
        };
        starts
            .iter()
            .flat_map(|start| ends.iter().map(move |end| format!("{start}{end}")))
            .take(MAX_BRACES)
            .collect()
    })
}
