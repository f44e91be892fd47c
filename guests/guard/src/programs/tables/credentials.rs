//! Commands that print a secret, and those that give others what they are handed.

use super::{Effect, Table, row};
use crate::shell::{ENVIRONMENT, PASSWORD, TOKEN};

const VALUED: &str = "-n -o -a -R --namespace --context --kubeconfig --profile --region --project --output \
    --app --repo --account --vault --format";

pub const TABLES: &[Table] = &[
    Table {
        effect: Effect::Prints(TOKEN),
        valued: VALUED,
        harmless: "",
        rows: &[
            row("gh fly flyctl heroku", "auth token"),
            row("gh glab", "auth status").with("-t --show-token"),
            row("gh glab", "config get token|oauth_token"),
            row("heroku", "auth:token|authorizations:create"),
            row("fly flyctl", "tokens create"),
            row("aws", "configure get *secret_access_key|*session_token"),
            row("aws", "configure export-credentials"),
            row("aws", "sts get-session-token|assume-role|assume-role-with-*|get-federation-token"),
            row(
                "aws",
                "ecr|ecr-public|codeartifact|eks get-login-password|get-authorization-token|get-token",
            ),
            row("aws", "iam create-access-key"),
            row("gcloud", ".. print-access-token|print-identity-token|print-refresh-token"),
            row("az", "account get-access-token"),
            row("kubectl oc", "create token"),
            row("oc", "whoami").with("-t --show-token"),
            row("vault bao", "print token"),
            row("vault bao", "token create|lookup"),
            row("npm pnpm yarn", "config get *_authToken|*npmAuthToken"),
            row("npm", "token create"),
            row("hf", "auth token"),
        ],
    },
    Table {
        effect: Effect::Prints(PASSWORD),
        valued: VALUED,
        harmless: "--clip --out-file",
        rows: &[
            row("security", "find-generic-password|find-internet-password").with("-w -g"),
            row("security", "dump-keychain").with("-d"),
            row("secret-tool", "lookup|search"),
            row("keyring", "get"),
            row("op", "read").unless("-o"),
            row("op", "item get").with("--reveal --otp --format=json"),
            row("op", "document get").unless("-o"),
            row("pass gopass", "show|otp").unless("-c"),
            row("pass gopass", "* $").except("ls|list|init|git|sync|version|setup|doctor").unless("-c"),
            // It hides a sensitive value only where it lists them all.
            row("terraform tofu", "output *password*|*secret*|*token*|*private_key*"),
            row("bw rbw", "get").except("get username|uri|template|folder|fingerprint"),
            row("bw", "list items"),
            row("lpass", "show").unless("-c"),
            row("vault bao", "kv get"),
            row("vault bao", "read").except("read sys/*"),
            row("kubectl oc", "get secret|secrets|secret[/,]*|secrets[/,]*|*,secret|*,secrets")
                .with("-o=yaml|json|*.data* --output=yaml|json|*.data* --template"),
            row("aws", "secretsmanager get-secret-value|batch-get-secret-value"),
            row("aws", "ssm get-parameter*").with("--with-decryption"),
            row("gcloud", "secrets versions access"),
            row("az", "keyvault secret show"),
            row("az", ".. keys list"),
            row("heroku", "config:get *_KEY|*_SECRET|*_TOKEN|*_PASSWORD|DATABASE_URL"),
            row("heroku", "pg:credentials:url"),
            row("doppler infisical", "secrets get"),
            row("docker-credential-desktop docker-credential-osxkeychain docker-credential-pass", "get"),
        ],
    },
    Table {
        effect: Effect::Prints(ENVIRONMENT),
        valued: VALUED,
        harmless: "--only-names",
        rows: &[
            row("kubectl oc", "config view").with("--raw --flatten"),
            row("heroku", "config $"),
            row("railway", "variables $").unless("--set"),
            row("netlify ntl", "env:list").with("--plain --json"),
            row("doppler infisical", "secrets|export $"),
            row("doppler", "secrets download").with("--no-file"),
            row("sops", "").with("-d --decrypt").unless("-i --in-place --output"),
            row("sops", "decrypt").unless("-i --in-place --output"),
            row("ansible-vault", "view"),
            row("rails", "credentials:show"),
            row("pulumi", "").with("--show-secrets"),
        ],
    },
    Table {
        effect: Effect::Publishes,
        valued: "-R -F -b -s --repo --body --body-file --notes --notes-file --title --desc",
        harmless: "",
        rows: &[
            row("gh glab", "gist|snippet create|edit"),
            row("gh glab", "release create|upload"),
            row("gh glab", "issue|pr|mr create|comment|edit|note|review"),
            row("hf huggingface-cli", "upload"),
            row("mail mailx sendmail mutt msmtp", ""),
            row("pastebinit wgetpaste gist ffsend croc wormhole", ""),
            row("nc ncat netcat socat telnet", "")
                .except(".. localhost|127.0.0.1|*:localhost:*|*:127.0.0.1:*"),
        ],
    },
];
