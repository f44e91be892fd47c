//! Finds a server's authorization server (RFC 9728), and that one's endpoints (RFC 8414, OpenID Connect Discovery).

use cordon_policy::text;
use http::Method;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use url::{Position, Url};

use super::{Challenge, reach};
use crate::Remote;
use crate::fault::{Fault, Result};
use crate::web::{self, Request};

#[derive(Deserialize)]
pub struct ProtectedResource {
    pub resource: String,
    authorization_servers: Option<Vec<String>>,
    pub scopes_supported: Option<Vec<String>>,
}

#[derive(Default, Deserialize)]
pub struct AuthorizationServer {
    pub issuer: String,
    pub authorization_endpoint: String,
    pub token_endpoint: String,
    pub registration_endpoint: Option<String>,
    pub revocation_endpoint: Option<String>,
    pub scopes_supported: Option<Vec<String>>,
    pub token_endpoint_auth_methods_supported: Option<Vec<String>>,
    code_challenge_methods_supported: Option<Vec<String>>,
    pub authorization_response_iss_parameter_supported: Option<bool>,
}

/// `challenge` is none if the server has not asked for a login.
pub async fn discover(
    remote: &Remote,
    challenge: Option<&Challenge>,
) -> Result<(ProtectedResource, AuthorizationServer)> {
    let host = remote.host();
    let named = challenge.and_then(|challenge| challenge.metadata.clone());
    let places = named.into_iter().chain(resource_metadata_urls(&remote.url)).collect();
    let (resource, server) = match first_document::<ProtectedResource>(remote, places).await? {
        Some(resource) => {
            // A server that could name another as its resource would be handed tokens that are valid there.
            if !covers(&resource.resource, &remote.url) {
                let named = text::line(&resource.resource, 200);
                return Err(Fault::new(format!(
                    "{host} asks for a login to {named}, which is another server"
                ))
                .advise("if that is the server you mean, install it from that URL"));
            }
            let server = authorization_server(remote, &resource).await?;
            (resource, server)
        }
        None if challenge.is_some() => own_authorization_server(remote).await?,
        None => return Err(Fault::new(format!("{host} asks for no login, and offers none"))),
    };
    if !server.code_challenge_methods_supported.iter().flatten().any(|method| method == "S256") {
        let issuer = text::line(&server.issuer, 200);
        return Err(Fault::new(format!(
            "{issuer} does not offer PKCE with S256, which MCP requires for a login"
        )));
    }
    Ok((resource, server))
}

async fn authorization_server(remote: &Remote, resource: &ProtectedResource) -> Result<AuthorizationServer> {
    let named = resource.authorization_servers.iter().flatten().next();
    let named =
        named.ok_or_else(|| Fault::new(format!("{} names no authorization server", remote.host())))?;
    let issuer = reach::admit(remote, named)?;
    let found = first_document::<AuthorizationServer>(remote, server_metadata_urls(&issuer)).await?;
    let server =
        found.ok_or_else(|| Fault::new(format!("{issuer} publishes no OAuth or OpenID metadata")))?;
    // URL libraries add a slash to a bare host, so honest servers often differ by that.
    if server.issuer.trim_end_matches('/') != named.trim_end_matches('/') {
        let other = text::line(&server.issuer, 200);
        return Err(Fault::new(format!("the metadata of {issuer} is that of another issuer, {other}")));
    }
    Ok(server)
}

/// In the 2025-03-26 revision a server is its own authorization server, with PKCE, and with fixed paths unless it has metadata.
async fn own_authorization_server(remote: &Remote) -> Result<(ProtectedResource, AuthorizationServer)> {
    let origin = remote.url.origin().ascii_serialization();
    let found =
        first_document::<AuthorizationServer>(remote, server_metadata_urls(&reach::admit(remote, &origin)?))
            .await?;
    let is_own =
        |issuer: &str| Url::parse(issuer).is_ok_and(|issuer| web::is_same_origin(&issuer, &remote.url));
    let server = match found {
        Some(server) if is_own(&server.issuer) => server,
        // Many such servers republish their provider's metadata. Only the provider's own copy is trusted.
        Some(AuthorizationServer { issuer, .. }) => {
            let resource = ProtectedResource {
                resource: origin,
                authorization_servers: Some(vec![issuer]),
                scopes_supported: None,
            };
            authorization_server(remote, &resource).await?
        }
        None => AuthorizationServer {
            authorization_endpoint: format!("{origin}/authorize"),
            token_endpoint: format!("{origin}/token"),
            registration_endpoint: Some(format!("{origin}/register")),
            code_challenge_methods_supported: Some(vec!["S256".into()]),
            issuer: origin,
            ..AuthorizationServer::default()
        },
    };
    let resource = remote.url[..Position::AfterPath].trim_end_matches('/').into();
    Ok((ProtectedResource { resource, authorization_servers: None, scopes_supported: None }, server))
}

/// A place that has no such document is passed over. One that can't be asked is an error if no other has it.
async fn first_document<T: DeserializeOwned>(remote: &Remote, places: Vec<String>) -> Result<Option<T>> {
    let mut failure = None;
    for place in places {
        let fetched = async {
            let url = reach::admit(remote, &place)?;
            let (status, body) =
                reach::fetch(remote, Request::new(Method::GET, &url, "application/json")).await?;
            if status.is_server_error() {
                let cause = format!("{} answered {status}{}", web::host_of(&url), web::last_words(&body));
                return Err(Fault::new(cause).advise("try again later"));
            }
            Ok(serde_json::from_str(&body).ok().filter(|_| status.is_success()))
        };
        match fetched.await {
            Ok(Some(document)) => return Ok(Some(document)),
            Ok(None) => {}
            Err(fault) => failure = failure.or(Some(fault)),
        }
    }
    failure.map_or(Ok(None), Err)
}

fn resource_metadata_urls(server: &Url) -> Vec<String> {
    let root = format!("{}/.well-known/oauth-protected-resource", server.origin().ascii_serialization());
    let mut urls = vec![format!("{root}{}", server.path().trim_end_matches('/')), root];
    urls.dedup();
    urls
}

fn server_metadata_urls(issuer: &Url) -> Vec<String> {
    let origin = issuer.origin().ascii_serialization();
    let path = issuer.path().trim_end_matches('/');
    let mut urls = vec![
        format!("{origin}/.well-known/oauth-authorization-server{path}"),
        format!("{origin}/.well-known/openid-configuration{path}"),
        format!("{origin}{path}/.well-known/openid-configuration"),
    ];
    urls.dedup();
    urls
}

/// Whether the resource is the server's URL, or one above it.
fn covers(resource: &str, server: &Url) -> bool {
    let as_folder = |url: &Url| format!("{}/", url.path().trim_end_matches('/'));
    Url::parse(resource).is_ok_and(|resource| {
        web::is_same_origin(&resource, server) && as_folder(server).starts_with(&as_folder(&resource))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_resource_covers_only_urls_at_or_below_it() {
        let server = "https://a.test/team/mcp?x=1".parse().unwrap();
        for (resource, expected) in [
            ("https://a.test/team/mcp", true),
            ("https://A.test:443/team/mcp/", true),
            ("https://a.test", true),
            ("https://a.test/te", false),
            ("https://a.test/other/mcp", false),
            ("http://a.test/team/mcp", false),
            ("https://b.test/team/mcp", false),
            ("api://a.test", false),
        ] {
            assert_eq!(covers(resource, &server), expected, "{resource}");
        }
    }
}
