//! Follows credentials from where they are kept to where they end up. Using one is free. Printing it into the
//! transcript, sending it to others and committing it are held.

use crate::judge::Judge;
use crate::options::{is_among, is_one_of};
use crate::paths::{Use, below, file_name, glob, normal};
use crate::rules::{COMMIT_SECRET, MAKE_PUBLIC, PRINT_SECRET, SEARCH_SECRETS, SEND_SECRET};
use crate::shell::{ENVIRONMENT, PASSWORD, SECRET_FILE, TOKEN};

pub const MARKS: [&str; 4] = [TOKEN, PASSWORD, ENVIRONMENT, SECRET_FILE];

/// Reading a project's own `.env` is part of working on it, so [`SECRET_FILE`] is not among these.
const NOT_FOR_TRANSCRIPT: [&str; 3] = [TOKEN, PASSWORD, ENVIRONMENT];

/// How the names of variables that hold a secret end.
const SECRET_ENDINGS: &str = "TOKEN SECRET PASSWORD PASSWD PASSPHRASE PGPASSWORD PASS PAT APIKEY";

/// The well-known names that end otherwise.
const SECRET_NAMES: &str = "SECRET_KEY_BASE MYSQL_PWD SSHPASS REDISCLI_AUTH";

/// A name that ends in `_KEY` holds a secret if one of these comes before that.
const KINDS_OF_KEY: &str = "API SECRET ACCESS PRIVATE ROLE MASTER SIGNING ENCRYPTION DEPLOY AUTH ADMIN";

/// These services take their tokens in a header, so one that is in a request's body is being given away.
const SERVICES: &str = "GITHUB GH GITLAB NPM AWS OPENAI ANTHROPIC GEMINI OPENROUTER HF STRIPE PYPI";

/// A search for one of these is after credentials.
const HINTS: &str = "token secret pass key auth cred api";

const SECRET_FILES: &str = "id_rsa|id_dsa|id_ecdsa|id_ed25519|*.pem|*.key|*.p12|*.pfx|*.p8|*.ppk|*.jks|*.keystore|\
    .netrc|.pgpass|.pypirc|.git-credentials|.dev.vars|credentials.json|client_secret*.json|\
    *service[-_]account*.json|serviceAccount*.json|*.tfstate|*.tfstate.backup|kubeconfig";

/// These have the endings of keys, and are meant to be shared.
const PUBLIC_FILES: &str =
    "*cert*|*pub*|*chain*|*bundle*|ca.*|ca-*|*-ca.*|*CA.pem|*crt*|*csr*|dhparam*|debug.keystore";

/// A file with one of these in its name or among its folders holds made-up values.
const SAMPLES: &str = "example examples sample samples template dist defaults schema";
const FIXTURES: &str = "fixtures __fixtures__ testdata";

/// Web frameworks and servers give anyone the files in these.
const SERVED_FOLDERS: &str = "public static public_html htdocs";

/// In the home folder, these hold credentials among other settings.
const SETTINGS_FILES: &str = ".npmrc .pypirc .pgpass .my.cnf .vault-token .kube/config .docker/config.json \
    .cargo/credentials .cargo/credentials.toml .gem/credentials .config/rclone/rclone.conf .config/hub \
    .config/glab-cli/config.yml .config/gcloud/application_default_credentials.json \
    .terraform.d/credentials.tfrc.json .cache/huggingface/token";

impl Judge<'_> {
    /// Gives the mark, and notes that the secret which it stands for comes from the current command.
    pub fn secret(&mut self, mark: &str) -> String {
        self.state.secret_source.clone_from(&self.subject);
        mark.into()
    }

    /// Judges text that the assistant will see.
    pub fn prints(&mut self, text: &str) {
        if NOT_FOR_TRANSCRIPT.iter().any(|mark| text.contains(mark)) {
            self.subject.clone_from(&self.state.secret_source);
            self.flag(PRINT_SECRET);
        }
    }

    /// Judges text that leaves the machine.
    pub fn sends(&mut self, text: &str) {
        self.flag_if(holds_secret(text), SEND_SECRET);
    }

    /// Judges a file that is put under version control.
    pub fn commits(&mut self, path: &str) {
        let is_for_tests = is_one_of(file_name(path), ".env.test|.env.testing|.env.ci");
        let content = self.content(path);
        self.flag_if(!is_for_tests && holds_secret(&content), COMMIT_SECRET);
    }

    /// Judges the place that a file of secrets is copied to.
    pub fn copies_secret_to(&mut self, path: &str) {
        let is_served = glob::parts(path).rev().take(2).any(|name| is_among(name, SERVED_FOLDERS));
        self.flag_if(is_served, MAKE_PUBLIC);
    }

    /// The mark for what a file holds, if its name says that it holds secrets.
    pub fn secret_in_file(&mut self, path: &str) -> Option<String> {
        let name = file_name(path);
        // What a search of the whole home folder finds belongs to other projects.
        let is_found_in_home = || below(path, self.place.home()).is_some_and(|rest| rest.starts_with("**/"));
        if name == "environ" && path.starts_with("/proc/")
            || path == "/etc/shadow"
            || name.starts_with(".env") && !is_sample(name) && is_found_in_home()
            || below(path, self.place.home()).is_some_and(|rest| is_among(rest, SETTINGS_FILES))
        {
            return Some(self.secret(ENVIRONMENT));
        }
        let is_key = || {
            is_one_of(name, SECRET_FILES) && !is_one_of(name, PUBLIC_FILES) && !is_sample(name)
                || path.ends_with("/.aws/credentials")
        };
        let is_secret =
            is_env_file(name.trim_end_matches('*')) || name.ends_with(".env") && !is_sample(name) || is_key();
        (is_secret && !glob::parts(path).any(|part| is_among(part, FIXTURES))).then(|| SECRET_FILE.into())
    }

    /// Judges a search that shows the matching lines of a folder's files. With `names`, it reads only such files.
    pub fn searches(&mut self, folder: &str, sees_hidden: bool, names: &[&str]) {
        self.flag_if(self.has_credentials_in(folder, sees_hidden, names), SEARCH_SECRETS);
    }

    /// Judges a web server for a folder's files.
    pub fn serves(&mut self, folder: &str) {
        self.flag_if(self.has_credentials_in(folder, true, &[]), MAKE_PUBLIC);
    }

    fn has_credentials_in(&self, folder: &str, sees_hidden: bool, names: &[&str]) -> bool {
        let (place, folder) = (self.place, normal(folder));
        if self.mounts.is_some() || place.is_in_project(&folder) && !place.is_in_project(place.home()) {
            return false;
        }
        let is_read = |key: &String| {
            let reach = glob::reach(&folder, key);
            matches!(reach, glob::Reach::Above { .. })
                && Use::Search { sees_hidden }.extends_to(reach)
                && (names.is_empty() || names.iter().any(|name| glob::matches(name, file_name(key))))
        };
        place.protected.keys.iter().any(is_read)
    }
}

pub fn holds_secret(text: &str) -> bool {
    MARKS.iter().any(|mark| text.contains(mark))
}

/// The marks of the secrets in a text, for where the rest of that text is dropped.
pub fn marks_in(text: &str) -> String {
    MARKS.into_iter().filter(|mark| text.contains(mark)).collect()
}

pub fn is_env_file(name: &str) -> bool {
    (name == ".env" || name.starts_with(".env.")) && !is_sample(name)
}

fn is_sample(name: &str) -> bool {
    name.split(['.', '-', '_']).any(|part| is_among(part, SAMPLES))
}

/// The mark for a variable of the environment, if its name says that it holds a secret.
pub fn in_variable(name: &str) -> Option<&'static str> {
    let mut words = name.rsplit('_');
    let (last, before) = (words.next()?, words.next().unwrap_or_default());
    let is_secret = is_among(last, SECRET_ENDINGS) && !is_among(before, "PAGE NEXT CONTINUATION")
        || is_among(name, SECRET_NAMES)
        || last == "KEY" && (is_among(before, KINDS_OF_KEY) || is_among(before, SERVICES));
    let is_services = || name.split('_').any(|word| is_among(word, SERVICES)) && before != "CLIENT";
    (is_secret && name != "PASS" && !name.contains("PUBLIC"))
        .then(|| if is_services() { TOKEN } else { PASSWORD })
}

/// Whether a pattern that picks lines or fields is likely to pick credentials.
pub fn is_after_secrets(pattern: &str) -> bool {
    let lower = pattern.to_ascii_lowercase().replace("author", "").replace("auth_sock", "");
    let picks_all_of_a_service = |alternative: &str| {
        let word = alternative.trim_matches(|c: char| !c.is_alphanumeric());
        is_among(alternative, ". .* =") || is_among(&word.to_ascii_uppercase(), SERVICES)
    };
    HINTS.split(' ').any(|hint| lower.contains(hint)) || pattern.split('|').any(picks_all_of_a_service)
}
