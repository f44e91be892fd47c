//! The embedded bundle.

use axum::extract::Path;
use axum::response::{IntoResponse, Response};
use cordon_protocol::Error;
use http::{HeaderMap, HeaderName, header};

use crate::routes::Failed;

macro_rules! bundled {
    ($name:literal) => {
        include_str!(concat!("../../../../guests/prebuilt/window/", $name))
    };
}

const ASSETS: [(&str, &str, &str); 4] = [
    ("app.js", "text/javascript", bundled!("app.js")),
    ("app.css", "text/css", bundled!("app.css")),
    ("icon.svg", "image/svg+xml", bundled!("icon.svg")),
    ("licenses.txt", "text/plain", bundled!("licenses.txt")),
];

fn served(kind: &str, policy: &str, body: impl IntoResponse) -> Response {
    let policy =
        format!("default-src 'none'; {policy}base-uri 'none'; form-action 'none'; frame-ancestors 'none'");
    let headers = [
        (header::CONTENT_TYPE, format!("{kind}; charset=utf-8")),
        (header::CONTENT_SECURITY_POLICY, policy),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff".into()),
        (header::REFERRER_POLICY, "no-referrer".into()),
        (header::CACHE_CONTROL, "no-store".into()),
        (HeaderName::from_static("cross-origin-opener-policy"), "same-origin".into()),
        (HeaderName::from_static("cross-origin-resource-policy"), "same-origin".into()),
    ];
    (headers, body).into_response()
}

/// The `Host` header has been checked.
pub async fn index(headers: HeaderMap) -> Result<Response, Failed> {
    let host = headers.get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
    let nonce = cordon_store::new_token()?;
    let policy = format!(
        "script-src 'self'; style-src 'self' 'nonce-{nonce}'; img-src 'self' data:; font-src 'self'; connect-src 'self' ws://{host}; "
    );
    Ok(served("text/html", &policy, bundled!("index.html").replace("{{nonce}}", &nonce)))
}

pub async fn asset(Path(name): Path<String>) -> Result<Response, Failed> {
    let found = ASSETS.into_iter().find(|(asset, ..)| *asset == name);
    let (_, kind, body) = found.ok_or_else(|| Error::not_found("the window has no such file"))?;
    Ok(served(kind, "", body))
}
