//! Masks secrets in what a guest receives and says.

use std::collections::BTreeSet;

use aho_corasick::AhoCorasick;
use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

use crate::spelling::Spelling;

/// Replaces each byte of a secret with `*`, so that lengths and offsets stay right.
#[derive(Clone)]
pub struct Scrubber {
    finder: Option<AhoCorasick>,
    /// Whether every spelling of every secret has only the characters that tokens usually have.
    are_tokens: bool,
}

impl Scrubber {
    /// Also finds each value as JSON, URLs, XML and base64 spell it, since that is how servers echo a request.
    pub fn new<'a>(values: impl Iterator<Item = &'a str>) -> Self {
        let mut spellings = BTreeSet::new();
        for form in values.flat_map(|value| inside_base64(value).chain([value.to_owned()])) {
            spellings.extend(Spelling::ALL.map(|spelling| spelling.write(&form)));
            spellings.insert(Spelling::Json.write(&form).replace('/', r"\/"));
        }
        spellings.remove("");
        Self {
            are_tokens: spellings.iter().all(|spelling| spelling.bytes().all(is_token_byte)),
            finder: (!spellings.is_empty()).then(|| AhoCorasick::new(spellings).expect("secrets are small")),
        }
    }

    pub fn is_idle(&self) -> bool {
        self.finder.is_none()
    }

    /// How many of a stream's last bytes have to wait, because the next piece may complete them to a secret.
    ///
    /// The answer doesn't depend on whether they do start a secret, or the timing would tell a guest when it had guessed
    /// a start. It depends on the kind of character. No secret has a line's end, so an event or a line never waits.
    pub fn undecided(&self, bytes: &[u8]) -> usize {
        let longest = self.finder.as_ref().map_or(0, |finder| finder.max_pattern_len() - 1);
        let may_be_inside =
            |byte: &&u8| if self.are_tokens { is_token_byte(**byte) } else { !b"\r\n".contains(byte) };
        bytes.iter().rev().take(longest).take_while(may_be_inside).count()
    }

    pub fn bytes(&self, bytes: &mut [u8]) {
        let Some(finder) = &self.finder else { return };
        let found: Vec<_> = finder.find_overlapping_iter(&*bytes).map(|found| found.range()).collect();
        found.into_iter().for_each(|range| bytes[range].fill(b'*'));
    }

    pub fn text(&self, text: String) -> String {
        if self.is_idle() {
            return text;
        }
        let mut bytes = text.into_bytes();
        self.bytes(&mut bytes);
        String::from_utf8(bytes).expect("only whole characters are masked")
    }
}

fn is_token_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || br"-._~+/=%\:".contains(&byte)
}

/// The characters that the value alone decides in a longer text's base64, such as that of `Authorization: Basic`.
/// They differ with the value's offset in a group of three bytes.
fn inside_base64(value: &str) -> impl Iterator<Item = String> {
    (0..3_usize).map(move |offset| {
        let encoded = STANDARD_NO_PAD.encode([&[0; 2][..offset], value.as_bytes()].concat());
        let first = (offset * 8).div_ceil(6);
        let end = (offset + value.len()) * 8 / 6;
        encoded.get(first..end).unwrap_or_default().to_owned()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_in_base64_is_masked_after_any_user_name() {
        let scrubber = Scrubber::new(["s3cr3t/with+marks"].into_iter());
        for user in ["", "a", "ab", "abc"] {
            let masked = scrubber.text(STANDARD_NO_PAD.encode(format!("{user}:s3cr3t/with+marks")));
            assert!(masked.matches('*').count() >= 22, "{masked}");
        }
    }

    #[test]
    fn what_waits_depends_only_on_the_kind_of_character() {
        let token = Scrubber::new(["ghp_abcdefgh"].into_iter());
        let phrase = Scrubber::new(["two {words}"].into_iter());
        for (end, for_token, for_phrase) in
            [("data: 1\n\n", 0, 0), ("\n{a}", 0, 3), ("\n ghp_a", 5, 6), ("\n ghp_z", 5, 6)]
        {
            assert_eq!(token.undecided(end.as_bytes()), for_token, "{end}");
            assert_eq!(phrase.undecided(end.as_bytes()), for_phrase, "{end}");
        }
    }
}
