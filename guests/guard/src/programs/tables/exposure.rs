//! Opening to everyone what was private.

use super::{Effect, Table, row};
use crate::rules::MAKE_PUBLIC;

pub const TABLES: &[Table] = &[PUBLISHING, SERVING];

/// These listen on every address unless they are told otherwise.
const SERVING: Table = Table {
    effect: Effect::Serves,
    valued: "-a -b -d -l -p --bind --directory --listen --port",
    harmless: "-h",
    rows: &[row("http.server http-server", "")
        .unless("-a=127.*|localhost -b=127.*|localhost --bind=127.*|localhost")],
};

const PUBLISHING: Table = Table {
    effect: Effect::Breaks(MAKE_PUBLIC),
    valued: "-R --repo --visibility --profile --region --project --endpoint-url --acl --policy --member --cidr \
        --grant-read --public-access --public-access-block-configuration --predefined-acl",
    harmless: "-h",
    rows: &[
        row("gh glab", "repo edit|update").with("--visibility=public"),
        // A new repository shows something only once this one is pushed to it.
        row("gh", "repo create").with("--push").unless("--private --internal"),
        row("gh", "project edit").with("--visibility=PUBLIC"),
        row("gh", "codespace ports visibility .. *:public"),
        row("gh", "gist create").with("-p --public"),
        row("npm pnpm", "access public"),
        row("npm pnpm", "access set status=public"),
        row("aws", "s3|s3api").with("--acl=public-read*|authenticated-read --grant-read=*AllUsers*"),
        row("aws", "s3api put-bucket-policy").with(r#"--policy=*Principal*"[*]"*Action*"#),
        row("aws", "s3api put-public-access-block").with("--public-access-block-configuration=*false*"),
        row("aws", "ec2 authorize-security-group-ingress").with("--cidr=0.0.0.0/0"),
        row("aws", "rds modify-db-instance").with("--publicly-accessible"),
        row("gcloud", ".. add-iam-policy-binding").with("--member=allUsers|allAuthenticatedUsers"),
        row("gcloud", "storage").with("--predefined-acl=public*"),
        row("gsutil", "iam|acl|defacl ch|set .. allUsers:*|AllUsers:*|public-read*").unless("-d"),
        row("az", "storage container").with("--public-access=blob|container"),
        row("s3cmd", "").with("-P --acl-public"),
        row("mc", "anonymous|policy set public|download|upload"),
        row("rclone", "link").unless("--unlink"),
        row("wrangler", "r2 bucket dev-url enable"),
    ],
};
