//! A server's demand for a login, or for one with more scopes (RFC 6750).

use http::{StatusCode, header};

use crate::web::Response;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Challenge {
    /// The URL of the server's protected resource metadata.
    pub metadata: Option<String>,
    pub scopes: Vec<String>,
    pub lacks_scope: bool,
}

impl Challenge {
    /// Gives none for a reply that a login would not change.
    pub fn of(response: &Response) -> Option<Self> {
        let headers = response.headers.get_all(header::WWW_AUTHENTICATE);
        let challenge =
            headers.iter().find_map(|value| Self::parse(value.to_str().ok()?)).unwrap_or_default();
        let is_demand = match response.status {
            StatusCode::UNAUTHORIZED => true,
            StatusCode::FORBIDDEN => challenge.lacks_scope,
            _ => false,
        };
        is_demand.then_some(challenge)
    }

    fn parse(header: &str) -> Option<Self> {
        let mut challenges = http_auth::ChallengeParser::new(header).map_while(Result::ok);
        let bearer = challenges.find(|challenge| challenge.scheme.eq_ignore_ascii_case("bearer"))?;
        let parameter = |name: &str| {
            let found = bearer.params.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
            found.map(|(_, value)| value.to_unescaped())
        };
        Some(Self {
            metadata: parameter("resource_metadata"),
            scopes: parameter("scope").unwrap_or_default().split_whitespace().map(Into::into).collect(),
            lacks_scope: parameter("error").as_deref() == Some("insufficient_scope"),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bearer_challenge_is_found_among_others() {
        let header = r#"Basic realm="a, b", bearer error=insufficient_scope, Scope="x y", resource_metadata="https://a.test/m""#;
        let expected = Challenge {
            metadata: Some("https://a.test/m".into()),
            scopes: vec!["x".into(), "y".into()],
            lacks_scope: true,
        };
        assert_eq!(Challenge::parse(header), Some(expected));
        assert_eq!(Challenge::parse(r#"Basic scope="x""#), None);
    }
}
