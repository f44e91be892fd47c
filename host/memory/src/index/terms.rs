//! Turns any text into an FTS5 query, in which it is never syntax.

const MAX_TERMS: usize = 32;
const MAX_QUERY: usize = 1000;

/// The tokenizer splits there, and no indexed text has one of its own.
pub const BREAK: char = '\u{200b}';

/// Scripts that put no space between words, or join particles to them: Thai, Lao, Myanmar, Khmer, Korean, Japanese, Chinese.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' | '\u{3005}' | '\u{3040}'..='\u{9fff}'
        | '\u{ac00}'..='\u{d7af}' | '\u{f900}'..='\u{faff}' | '\u{ff66}'..='\u{ff9f}' | '\u{20000}'..='\u{323af}')
}

/// Makes a word of each such character, so that a phrase finds any run of them.
pub fn spaced(text: &str) -> String {
    if text.is_ascii() {
        return text.into();
    }
    let mut out = String::with_capacity(text.len());
    text.chars().for_each(|c| if is_unspaced(c) { out.extend([BREAK, c, BREAK]) } else { out.push(c) });
    out
}

pub enum Attempt {
    Words(String),
    /// For punctuation, and for the middle of a word.
    Substring(String),
}

/// From the strictest. The first that finds anything is the answer.
pub fn attempts(query: &str) -> Vec<Attempt> {
    let query = cordon_policy::text::line(query, MAX_QUERY);
    let pieces = query.split('"').zip([false, true].into_iter().cycle());
    let terms = pieces
        .flat_map(|(piece, is_quoted)| if is_quoted { vec![piece] } else { piece.split(' ').collect() });
    let terms: Vec<&str> =
        terms.filter(|term| term.contains(char::is_alphanumeric)).take(MAX_TERMS).collect();
    let joined = |terms: &[&str], ending: &str, between: &str| {
        Attempt::Words(
            terms
                .iter()
                .map(|term| format!("\"{}\"{ending}", spaced(term)))
                .collect::<Vec<_>>()
                .join(between),
        )
    };
    let substring = Attempt::Substring(spaced(&query));
    if terms.is_empty() {
        return if query.is_empty() { Vec::new() } else { vec![substring] };
    }
    let parts: Vec<&str> = terms.iter().flat_map(|term| words_in(term)).take(MAX_TERMS).collect();
    let any = (parts.len() > 1).then(|| joined(&parts, "", " OR "));
    [joined(&terms, "", " "), joined(&terms, "*", " "), substring].into_iter().chain(any).collect()
}

/// A question in a script without spaces is one long term. Its words are mostly two characters.
fn words_in(term: &str) -> Vec<&str> {
    if term.chars().filter(|&c| is_unspaced(c)).count() <= 2 {
        let words = term.split(|c: char| c.is_ascii_punctuation());
        return words.filter(|word| word.contains(char::is_alphanumeric)).collect();
    }
    let chars: Vec<_> = term.char_indices().collect();
    let unspaced = chars.array_windows().filter(|[(_, a), (_, b)]| is_unspaced(*a) && is_unspaced(*b));
    let others = term.split(is_unspaced).filter(|word| word.contains(char::is_alphanumeric));
    others.chain(unspaced.map(|[(start, _), (at, c)]| &term[*start..at + c.len_utf8()])).collect()
}
