//! The ways in which a value is written inside other text.

use http::HeaderMap;
use http::header::CONTENT_TYPE;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const URL_ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

#[derive(Debug, Clone, Copy)]
pub enum Spelling {
    Plain,
    Json,
    Url,
    Xml,
}

impl Spelling {
    pub const ALL: [Self; 4] = [Self::Plain, Self::Json, Self::Url, Self::Xml];

    /// The spelling of a request's body, by its `Content-Type`.
    pub fn of_body(headers: &HeaderMap) -> Self {
        let stated = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
        match stated.split(';').next().unwrap_or_default().trim().to_ascii_lowercase() {
            media if media.contains("json") => Self::Json,
            media if media.ends_with("xml") => Self::Xml,
            media if media.ends_with("form-urlencoded") => Self::Url,
            _ => Self::Plain,
        }
    }

    pub fn write(self, value: &str) -> String {
        match self {
            Self::Plain => value.into(),
            Self::Json => {
                let quoted = serde_json::Value::from(value).to_string();
                quoted[1..quoted.len() - 1].into()
            }
            Self::Url => utf8_percent_encode(value, URL_ESCAPED).to_string(),
            Self::Xml => [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&quot;"), ('\'', "&apos;")]
                .into_iter()
                .fold(value.into(), |text, (mark, entity)| text.replace(mark, entity)),
        }
    }
}
