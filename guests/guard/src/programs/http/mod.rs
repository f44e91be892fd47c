//! HTTP clients: what they save, what they send, and what they ask a service to do.

mod endpoints;

use super::{Run, readers};
use crate::judge::Judge;
use crate::options::{Options, is_among, is_one_of};
use crate::paths::{Use, file_name};
use crate::shell::{DOWNLOADED, PASSWORD, TOKEN};

const CURL_BODIES: &str = "-d -F --data --data-* --json --form --form-string";
const CURL_VALUED: &str = "-o -H -X -u -T -A -b -c -e -m -w -x -K -E -D --output --output-dir --header --request \
    --user --upload-file --url --user-agent --cookie --max-time --write-out --proxy --retry --connect-timeout \
    --cert --key --cacert -d -F --data --data-* --json --form --form-string";
const WGET_VALUED: &str =
    "-O -P -o -U -T -t --output-document --directory-prefix --header --method --post-* --body-*";
const FORGE_FIELDS: &str = "-f -F --field --raw-field";

/// Whatever is sent to these is for others to read.
const DROP_SITES: &str = "*pastebin*|paste.*|*.paste.*|dpaste.*|transfer.sh|0x0.st|file.io|ix.io|sprunge.us|\
    webhook.site|*requestbin*|*.pipedream.net|httpbin.org";

#[derive(Default)]
pub struct Request<'a> {
    /// In upper case.
    method: String,
    addresses: Vec<&'a str>,
    bodies: Vec<&'a str>,
    /// The files that it sends, where `-` is the input.
    files: Vec<&'a str>,
}

/// Whether the program is one of these.
pub fn judge(judge: &mut Judge, program: &str, run: &Run) -> bool {
    let request = match program {
        "curl" => curl(judge, run),
        "wget" => wget(judge, run),
        "http" | "https" | "xh" | "xhs" => httpie(judge, run),
        _ => return false,
    };
    for address in request.addresses.iter().take(64) {
        let (host, path) = host_and_path(address);
        endpoints::judge(judge, &request, host, path);
        if !is_local(host) {
            judge_secrets(judge, run, &request, host, path);
        }
    }
    true
}

/// Judges `gh api` and `glab api`.
pub fn forge_api(judge: &mut Judge, program: &str, run: &Run) {
    let Some((_, arguments)) = run.arguments().split_first().filter(|(first, _)| *first == "api") else {
        return;
    };
    let options =
        Options::parse(arguments, &format!("{FORGE_FIELDS} -X -H -q -t --method --header --jq --input"));
    let bodies: Vec<&str> = options.values(FORGE_FIELDS).collect();
    let request = Request {
        method: method(options.value("-X --method"), !bodies.is_empty()),
        files: bodies.iter().filter_map(|field| attached(field)).chain(options.values("--input")).collect(),
        bodies,
        addresses: Vec::new(),
    };
    let Some(address) = options.operands.first() else { return };
    let path = if address.contains("://") { host_and_path(address).1 } else { address };
    let host = if program == "gh" { "api.github.com" } else { "gitlab.com" };
    endpoints::judge(judge, &request, host, path);
    judge_secrets(judge, run, &request, host, "");
}

fn curl<'a>(judge: &mut Judge, run: &Run<'a>) -> Request<'a> {
    let options = Options::parse(run.arguments(), CURL_VALUED);
    let addresses: Vec<&str> = options.operands.iter().copied().chain(options.values("--url")).collect();
    let named_by_address = addresses.iter().filter(|_| options.has("-O --remote-name --remote-name-all"));
    let saved = options.values("-o --output").chain(named_by_address.map(|address| file_name(address)));
    save(judge, run, saved, options.value("--output-dir"), Use::Write);
    if options.has("-v --verbose") {
        options.values("-H --header").for_each(|header| judge.prints(header));
    }
    let bodies: Vec<&str> = options.values(CURL_BODIES).collect();
    let files =
        bodies.iter().filter_map(|body| attached(body)).chain(options.values("-T --upload-file")).collect();
    Request { method: method(options.value("-X --request"), !bodies.is_empty()), addresses, bodies, files }
}

fn wget<'a>(judge: &mut Judge, run: &Run<'a>) -> Request<'a> {
    let options = Options::parse(run.arguments(), WGET_VALUED);
    match options.value("-O --output-document") {
        Some(file) => save(judge, run, [file].into_iter(), None, Use::Write),
        None => {
            // Without `-N`, it gives the download another name if its own is taken.
            let used = if options.has("-N --timestamping") { Use::Write } else { Use::Append };
            let names = options.operands.iter().map(|address| file_name(address));
            save(judge, run, names, options.value("-P --directory-prefix"), used);
        }
    }
    let bodies: Vec<&str> = options.values("--post-data --body-data").collect();
    let files: Vec<&str> = options.values("--post-file --body-file").collect();
    let method = method(options.value("--method"), !bodies.is_empty() || !files.is_empty());
    Request { method, addresses: options.operands, bodies, files }
}

/// Its operands are a method, which may be left out, an address, and fields such as `name=value` or `Header:value`.
fn httpie<'a>(judge: &mut Judge, run: &Run<'a>) -> Request<'a> {
    let options = Options::parse(run.arguments(), "-a -A -o --auth --auth-type --output --session");
    save(judge, run, options.values("-o --output"), None, Use::Write);
    let mut operands = options.operands.iter().copied().peekable();
    let given =
        operands.next_if(|word| is_among(&word.to_ascii_uppercase(), "GET POST PUT PATCH DELETE HEAD"));
    let addresses = Vec::from_iter(operands.next());
    let bodies: Vec<&str> = operands.filter(|field| field.contains(['=', '@'])).collect();
    let files = bodies.iter().filter_map(|field| Some(field.split_once('@')?.1)).chain(["-"]).collect();
    Request { method: method(given, !bodies.is_empty()), addresses, bodies, files }
}

fn save<'w>(
    judge: &mut Judge,
    run: &Run,
    names: impl Iterator<Item = &'w str>,
    folder: Option<&str>,
    used: Use,
) {
    let names: Vec<&str> = names.take(64).collect();
    for name in names.iter().filter(|name| **name != "-") {
        let file = folder.map_or(name.to_string(), |folder| format!("{folder}/{name}"));
        run.touch(judge, [&*file], used);
        judge.remember(&run.scope.path(&file), DOWNLOADED, false);
    }
    run.touch(judge, readers::likely_files(run.arguments()).filter(|word| !names.contains(word)), Use::Read);
}

fn judge_secrets(judge: &mut Judge, run: &Run, request: &Request, host: &str, path: &str) {
    let is_dropped = is_one_of(host, DROP_SITES);
    request.files.iter().for_each(|file| run.send(judge, file));
    for body in &request.bodies {
        // A password in a named field is how one signs in.
        let is_sign_in = !is_dropped && body.contains(['=', ':']);
        judge.sends(&if is_sign_in { body.replace(PASSWORD, "") } else { body.to_string() });
    }
    // Some services take their key in the address.
    judge.sends(&if is_dropped { path.into() } else { path.replace(PASSWORD, "").replace(TOKEN, "") });
}

fn method(given: Option<&str>, has_body: bool) -> String {
    given.unwrap_or(if has_body { "POST" } else { "GET" }).to_ascii_uppercase()
}

/// The file in `@file`, `name@file`, `name=@file;type=…` or `name=<file`.
fn attached(body: &str) -> Option<&str> {
    let (name, file) = body.split_once(['@', '<'])?;
    let is_name = name.trim_end_matches('=').chars().all(|c| c.is_alphanumeric() || "_-.[]".contains(c));
    file.split(';').next().filter(|_| is_name)
}

/// The host has its port, and the path its query.
fn host_and_path(address: &str) -> (&str, &str) {
    let rest = address.split_once("://").map_or(address, |(_, rest)| rest);
    let (authority, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
    (authority.rsplit('@').next().unwrap_or(authority), path)
}

fn is_local(host: &str) -> bool {
    let name = host.split(':').next().unwrap_or(host);
    host.starts_with("[::1]") || name.is_empty() || is_one_of(name, "localhost|*.localhost|127.*|0.0.0.0")
}
