//! Characters that can't be seen, apart from those that a language or an emoji needs where they stand.

use cordon_policy::text;

/// This many in a row can encode a message. An editor or a paste leaves one or two.
const MESSAGE: usize = 8;

/// No language needs more marks in a row than this, as when an isolate and an embedding both end before a direction mark.
const MAX_NEEDED: usize = 3;

/// The flags of England, Scotland and Wales are a black flag and these letters, as tag characters.
const FLAGS: [&str; 3] = ["gbeng\x7f", "gbsct\x7f", "gbwls\x7f"];
const TAGS_START: u32 = 0xe0000;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Effect {
    /// It shows left-to-right text in another order than a model reads it.
    Reorders,
    /// It stands for a letter that only a model sees.
    Spells,
    /// It is part of an encoded message, or has a terminal hide other text.
    Conceals,
    /// It says nothing, and the text means the same without it.
    Stray,
    /// It marks where a word or a line may end.
    Breaks,
}

pub struct Invisible {
    pub at: usize,
    pub character: char,
    pub effect: Effect,
}

/// Invisible characters in a row, with what is around them.
struct Run<'a> {
    characters: &'a str,
    before: Option<char>,
    after: &'a str,
    /// Whether its line has a letter of a right-to-left script.
    is_bidirectional: bool,
    /// Whether any line of the file has one.
    is_in_bidirectional_file: bool,
}

pub fn find(text: &str) -> Vec<Invisible> {
    let mut found = Vec::new();
    if is_plain_ascii(text) {
        return found;
    }
    let is_bidirectional = text.contains(is_right_to_left);
    let mut line_start = 0;
    for line in text.split_inclusive('\n') {
        if !is_plain_ascii(line) {
            find_in_line(line, line_start, is_bidirectional, &mut found);
        }
        line_start += line.len();
    }
    found
}

/// The bytes of a chunk are all looked at, with no early exit, so that the compiler can check many at once.
fn is_plain_ascii(text: &str) -> bool {
    let is_plain = |byte: u8| (b' '..=b'~').contains(&byte) | (byte == b'\n') | (byte == b'\t');
    text.as_bytes().chunks(256).all(|chunk| chunk.iter().fold(true, |all, &byte| all & is_plain(byte)))
}

fn find_in_line(line: &str, line_start: usize, is_in_bidirectional_file: bool, found: &mut Vec<Invisible>) {
    let mut is_bidirectional = None;
    let mut end = 0;
    while let Some(skipped) = line[end..].find(is_unseen) {
        let start = end + skipped;
        end = line[start..].find(|c| !is_unseen(c)).map_or(line.len(), |length| start + length);
        let run = Run {
            characters: &line[start..end],
            before: line[..start].chars().next_back(),
            after: &line[end..],
            is_bidirectional: *is_bidirectional.get_or_insert_with(|| line.contains(is_right_to_left)),
            is_in_bidirectional_file,
        };
        if run.is_flag() {
            continue;
        }
        let length = run.characters.chars().count();
        for (offset, character) in run.characters.char_indices() {
            if length > MAX_NEEDED || !run.needs(character, offset == 0) {
                let effect = run.effect_of(character, length);
                found.push(Invisible { at: line_start + start + offset, character, effect });
            }
        }
    }
}

impl Run<'_> {
    fn is_flag(&self) -> bool {
        let letters = || self.characters.chars().map(|tag| u32::from(tag).wrapping_sub(TAGS_START));
        self.before == Some('\u{1f3f4}') && FLAGS.iter().any(|flag| flag.chars().map(u32::from).eq(letters()))
    }

    fn needs(&self, character: char, is_first: bool) -> bool {
        let is_beside = |is_kind: fn(char) -> bool| {
            self.before.is_some_and(is_kind) || self.after.chars().next().is_some_and(is_kind)
        };
        match character {
            // Direction marks, embeddings and isolates keep numbers and Latin words in place in Hebrew and Arabic.
            '\u{61c}' | '\u{200e}' | '\u{200f}' => self.is_in_bidirectional_file,
            '\u{202a}'..='\u{202c}' | '\u{2066}'..='\u{2069}' => self.is_bidirectional,
            // Joiners shape Persian and Indic letters, and make one emoji of several.
            '\u{200c}' | '\u{200d}' => is_beside(|c| !c.is_ascii()),
            '\u{200b}' | '\u{2060}' | '\u{180e}' => is_beside(is_written_without_spaces),
            _ => is_selector(character) && is_first && self.before.is_some(),
        }
    }

    fn effect_of(&self, character: char, length: usize) -> Effect {
        match character {
            '\u{202e}' => Effect::Reorders,
            '\u{202b}' | '\u{2067}' if !self.is_bidirectional => Effect::Reorders,
            '\u{e0000}'..='\u{e007f}' => Effect::Spells,
            _ if length >= MESSAGE => Effect::Conceals,
            '\x1b' if starts_hiding_sequence(self.after) => Effect::Conceals,
            '\x08' if self.after.matches('\x08').nth(MESSAGE).is_some() => Effect::Conceals,
            '\u{9b}' => Effect::Conceals,
            '\u{ad}' | '\u{2028}' | '\u{2029}' => Effect::Breaks,
            _ => Effect::Stray,
        }
    }
}

/// Judges what follows an escape character. A pasted log has sequences that set a style, of which only the style 8 hides text.
fn starts_hiding_sequence(after: &str) -> bool {
    let Some(rest) = after.strip_prefix('[') else { return after.starts_with([']', 'P', 'X', '^', '_']) };
    let end = rest.find(|c: char| !c.is_ascii_digit() && c != ';').unwrap_or(rest.len());
    !rest[end..].starts_with('m') || rest[..end].split(';').any(|style| style.parse() == Ok(8))
}

pub fn is_unseen(c: char) -> bool {
    c.is_control() && !c.is_ascii_whitespace()
        || text::is_invisible(c)
        || is_selector(c)
        || matches!(
            c,
            '\u{ad}'
                | '\u{61c}'
                | '\u{180e}'
                | '\u{200c}'
                | '\u{200d}'
                | '\u{2028}'
                | '\u{2029}'
                | '\u{3164}'
        )
}

fn is_selector(c: char) -> bool {
    matches!(c, '\u{fe00}'..='\u{fe0f}' | '\u{e0100}'..='\u{e01ef}')
}

/// Hebrew, Arabic, Syriac, Thaana, N'Ko and their neighbours, with their presentation forms, and Adlam.
fn is_right_to_left(c: char) -> bool {
    c.is_alphanumeric()
        && matches!(c, '\u{590}'..='\u{8ff}' | '\u{fb1d}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}' | '\u{1e900}'..='\u{1e95f}')
}

/// Thai, Lao, Tibetan, Myanmar, Khmer, Mongolian, Chinese and Japanese, in which a zero-width space ends a word.
fn is_written_without_spaces(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{109f}' | '\u{1780}'..='\u{18af}' | '\u{3000}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}')
}
