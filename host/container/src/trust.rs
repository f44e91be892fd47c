//! The certificate authorities that a job trusts. Many programs and packages bring their own list, and would miss a
//! company's authority or the proxy's.

use std::fs;
use std::path::{Path, PathBuf};

use cordon_egress::proxy::{self, Network};

/// Each of these names a list that takes the place of a program's own.
pub const LIST_VARIABLES: [&str; 10] = [
    "SSL_CERT_FILE",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "PIP_CERT",
    "GIT_SSL_CAINFO",
    "AWS_CA_BUNDLE",
    "HTTPLIB2_CA_CERTS",
    "CARGO_HTTP_CAINFO",
    "DENO_CERT",
    "NIX_SSL_CERT_FILE",
];

/// This one names what Node.js adds to its own list.
pub const ADDITIONS_VARIABLE: &str = "NODE_EXTRA_CA_CERTS";

const SYSTEM_LISTS: [&str; 3] =
    ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"];

/// Where an administrator adds an authority on Debian, Fedora, Arch and SUSE.
const ADDED_FOLDERS: [&str; 4] = [
    "/usr/local/share/ca-certificates",
    "/etc/pki/ca-trust/source/anchors",
    "/etc/ca-certificates/trust-source/anchors",
    "/etc/pki/trust/anchors",
];

pub fn system_list() -> Option<&'static str> {
    SYSTEM_LISTS.into_iter().find(|list| Path::new(list).is_file())
}

/// All that the job trusts, as PEM. None if that is just the system's list.
pub fn whole_list(network: &Network) -> Option<String> {
    let chosen = chosen_list();
    if chosen.is_none() && !network.ends_tls() {
        return None;
    }
    Some(certificates_in(chosen.or(system_list().map(Into::into))) + &proxy_authority(network))
}

/// What the job trusts beyond the usual authorities, as PEM. Node.js 20 reads it as it starts, and would take as long
/// again for the whole list.
pub fn additions(network: &Network) -> Option<String> {
    let mut files = Vec::from_iter(chosen_list());
    files.extend(std::env::var_os(ADDITIONS_VARIABLE).map(PathBuf::from));
    ADDED_FOLDERS.iter().for_each(|folder| find_files(folder.as_ref(), &mut files));
    files.sort();
    files.dedup();
    Some(certificates_in(files) + &proxy_authority(network)).filter(|list| !list.is_empty())
}

/// The daemon's own requests trust this file in place of the system's list.
fn chosen_list() -> Option<PathBuf> {
    let file = PathBuf::from(std::env::var_os("SSL_CERT_FILE")?);
    (file.is_file() && file.to_str() != system_list()).then_some(file)
}

fn proxy_authority(network: &Network) -> String {
    if network.ends_tls() { proxy::authority_certificate() } else { String::new() }
}

fn find_files(folder: &Path, found: &mut Vec<PathBuf>) {
    for entry in cordon_home::files::entries(folder) {
        match entry.file_type() {
            Ok(kind) if kind.is_dir() => find_files(&entry.path(), found),
            _ => found.push(entry.path()),
        }
    }
}

/// Leaves out all else that a PEM file may hold, such as a key.
fn certificates_in(files: impl IntoIterator<Item = PathBuf>) -> String {
    const BEGIN: &str = "-----BEGIN CERTIFICATE-----";
    const END: &str = "-----END CERTIFICATE-----";
    let mut list = String::new();
    for bytes in files.into_iter().filter_map(|file| fs::read(file).ok()) {
        let pem = String::from_utf8_lossy(&bytes);
        let contents = pem.split(BEGIN).skip(1).filter_map(|rest| Some(rest.split_once(END)?.0));
        list.extend(contents.map(|content| format!("{BEGIN}{content}{END}\n")));
    }
    list
}
