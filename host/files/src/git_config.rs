//! Git's settings are readable, but the passwords and tokens in them are not.

use std::path::Path;
use std::sync::LazyLock;

use regex::bytes::Regex;

pub const MAX_SIZE: u64 = 4 << 20;

/// The one group that takes part in a match is the secret.
static SECRETS: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?imRx-u)
        # A token may stand in the user's place as well as the password's.
          https?://([^/\s"]+)@
        | [a-z0-9]://[^/\s:@"]*:([^/\s"]+)@
        | ^[\ \t]*(?:\[[^\]\n]*\][\ \t]*)?
          (?:extraheader|[\w-]*(?:pass|password|token|secret|api-?key))[\ \t]*=[\ \t]*((?:\\\r?\n|[^\r\n])+)
        | ^[\ \t]*helper[\ \t]*=[\ \t]*("?!(?:\\\r?\n|[^\r\n])+)"#;
    Regex::new(pattern).expect("it is valid")
});

pub fn is_git_config(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes().to_ascii_lowercase();
    let is_gits = |folder: &Path| {
        folder
            .file_name()
            .is_some_and(|name| name.eq_ignore_ascii_case("git") || name.eq_ignore_ascii_case(".git"))
            || folder.join("HEAD").is_file()
    };
    match name.as_slice() {
        b"config" | b"config.worktree" | b"config.lock" => path.parent().is_some_and(is_gits),
        name => name.starts_with(b".gitconfig") || name == b".gitmodules",
    }
}

/// Puts a `*` in place of each byte of a secret, so that the file keeps its size and git can still read it.
pub fn mask(content: &mut [u8]) {
    let secrets = SECRETS
        .captures_iter(content)
        .filter_map(|found| Some(found.iter().skip(1).flatten().next()?.range()));
    for range in secrets.collect::<Vec<_>>() {
        content[range].fill(b'*');
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_secrets_are_masked() {
        for (given, shown) in [
            (
                "url = https://x-access-token:abc@example.com/a.git",
                "url = https://******************@example.com/a.git",
            ),
            ("url = https://abc@example.com/a@b", "url = https://***@example.com/a@b"),
            ("url = https://ada:p@ss@example.com/", "url = https://********@example.com/"),
            ("[url \"https://abc@example.com/\"]", "[url \"https://***@example.com/\"]"),
            ("proxy = socks5://ada:abc@example.com", "proxy = socks5://ada:***@example.com"),
            ("\textraHeader = AUTHORIZATION: basic abc\r\n", "\textraHeader = ************************\r\n"),
            ("[a]\rtoken = abc\r", "[a]\rtoken = ***\r"),
            ("[github] token = abc", "[github] token = ***"),
            ("smtpPass = \"a\\\nb\"\nname = c", "smtpPass = ******\nname = c"),
            ("helper = \"!echo password=a\"", "helper = ******************"),
            ("url = git@example.com:a.git\nurl = ssh://git@example.com/a\nhelper = store", ""),
        ] {
            let mut content = given.as_bytes().to_vec();
            super::mask(&mut content);
            assert_eq!(String::from_utf8(content).unwrap(), if shown.is_empty() { given } else { shown });
        }
    }
}
