//! Masks secrets in what a guest receives and says.

use aho_corasick::AhoCorasick;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const URL_ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// Replaces each byte of a secret with `*`, so that lengths and offsets stay right.
#[derive(Clone)]
pub struct Scrubber(Option<AhoCorasick>);

impl Scrubber {
    /// Also finds each value as JSON and URLs spell it, since that is how servers echo a header.
    pub fn new<'a>(values: impl Iterator<Item = &'a str>) -> Self {
        let mut spellings = Vec::new();
        for value in values {
            let quoted = serde_json::Value::from(value).to_string();
            let json = &quoted[1..quoted.len() - 1];
            let url = utf8_percent_encode(value, URL_ESCAPED).to_string();
            spellings.extend([value.to_owned(), json.to_owned(), json.replace('/', r"\/"), url]);
        }
        Self((!spellings.is_empty()).then(|| AhoCorasick::new(spellings).expect("secrets are small")))
    }

    pub fn is_idle(&self) -> bool {
        self.0.is_none()
    }

    /// How much of a stream's end may be the start of a secret.
    pub fn overlap(&self) -> usize {
        self.0.as_ref().map_or(0, |finder| finder.max_pattern_len() - 1)
    }

    pub fn bytes(&self, bytes: &mut [u8]) {
        let Some(finder) = &self.0 else { return };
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
