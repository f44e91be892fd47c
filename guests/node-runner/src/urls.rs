//! The URL standard's parser and setters.

use rquickjs::{Ctx, Object, Result};
use url::{Url, quirks};

use crate::bindings::define;

pub fn install<'js>(_: &Ctx<'js>, system: &Object<'js>) -> Result<()> {
    define(system, "parseUrl", parse)?;
    define(system, "changeUrl", change)?;
    define(system, "domainToAscii", |domain: String| quirks::domain_to_ascii(&domain))?;
    define(system, "domainToUnicode", |domain: String| quirks::domain_to_unicode(&domain))
}

/// Gives nothing for what is no URL.
fn parse<'js>(ctx: Ctx<'js>, text: String, base: Option<String>) -> Result<Option<Object<'js>>> {
    let url = match base {
        Some(base) => Url::parse(&base).and_then(|base| base.join(&text)),
        None => Url::parse(&text),
    };
    url.ok().map(|url| parts_of(ctx, &url)).transpose()
}

/// As in the standard, a value that doesn't fit changes nothing.
fn change<'js>(ctx: Ctx<'js>, href: String, part: String, value: String) -> Result<Option<Object<'js>>> {
    let Ok(mut url) = Url::parse(&href) else { return Ok(None) };
    match part.as_str() {
        "protocol" => _ = quirks::set_protocol(&mut url, &value),
        "username" => _ = quirks::set_username(&mut url, &value),
        "password" => _ = quirks::set_password(&mut url, &value),
        "host" => _ = quirks::set_host(&mut url, &value),
        "hostname" => _ = quirks::set_hostname(&mut url, &value),
        "port" => _ = quirks::set_port(&mut url, &value),
        "pathname" => quirks::set_pathname(&mut url, &value),
        "search" => quirks::set_search(&mut url, &value),
        _ => quirks::set_hash(&mut url, &value),
    }
    parts_of(ctx, &url).map(Some)
}

fn parts_of<'js>(ctx: Ctx<'js>, url: &Url) -> Result<Object<'js>> {
    let origin = quirks::origin(url);
    let parts = [
        ("href", quirks::href(url)),
        ("origin", &origin),
        ("protocol", quirks::protocol(url)),
        ("username", quirks::username(url)),
        ("password", quirks::password(url)),
        ("host", quirks::host(url)),
        ("hostname", quirks::hostname(url)),
        ("port", quirks::port(url)),
        ("pathname", quirks::pathname(url)),
        ("search", quirks::search(url)),
        ("hash", quirks::hash(url)),
    ];
    let object = Object::new(ctx)?;
    parts.into_iter().try_for_each(|(name, value)| object.set(name, value))?;
    Ok(object)
}
