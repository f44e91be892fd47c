//! Deleting things on a forge, a package registry or a hosting service.

use super::{Effect, Table, row};
use crate::rules::{FORCE_PUSH, FORGE_DELETE, HOSTING_DELETE, UNPUBLISH};

pub const TABLES: &[Table] = &[
    Table {
        effect: Effect::Breaks(FORGE_DELETE),
        valued: "-R --repo",
        harmless: "-h",
        rows: &[
            row("gh glab", "release delete|delete-asset"),
            row("gh glab", "secret|variable delete|remove"),
            row("gh glab", "issue|mr|gist|label|project|codespace|schedule delete"),
            row("gh glab", "ssh-key|gpg-key|deploy-key delete"),
            row("gh", "repo deploy-key delete"),
            row("gh", "repo archive"),
            row("glab", "repo transfer"),
            row("tea", "repo|repos|release|releases delete|rm"),
            row("hf huggingface-cli", "repo|repos|repo-files delete"),
        ],
    },
    Table {
        effect: Effect::Breaks(FORCE_PUSH),
        valued: "-b -s --branch --source",
        harmless: "-h",
        rows: &[row("gh", "repo sync").with("--force")],
    },
    Table {
        effect: Effect::Breaks(UNPUBLISH),
        valued: "--registry --otp --userconfig -w --workspace",
        harmless: "-h --undo",
        rows: &[
            row("npm pnpm", "unpublish|deprecate"),
            row("npm pnpm yarn", "owner|dist-tag|tag|team rm|remove|destroy"),
            row("npm pnpm", "access|token revoke"),
            row("yarn", "npm tag remove"),
            row("cargo gem", "yank"),
            row("cargo gem", "owner").with("-r --remove"),
            row("dotnet", "nuget delete"),
            row("nuget", "delete"),
            row("mix", "hex.retire").unless("--unretire"),
            row("mix", "hex.publish").with("--revert"),
            row("pod", "trunk delete|deprecate"),
            row("vsce", "unpublish"),
            row("skopeo crane", "delete"),
        ],
    },
    Table {
        effect: Effect::Breaks(HOSTING_DELETE),
        valued: "-a -r -t -S -P --app --remote --token --scope --project --cwd",
        harmless: "-h",
        rows: &[
            row("vercel vc", "env|domains|domain|dns|alias|project|projects|certs|blob rm|remove|del"),
            row("netlify netlify-cli ntl", "sites:delete|env:unset|env:delete|env:remove|blobs:delete"),
            row("netlify netlify-cli ntl", "api delete*"),
            row("heroku", "config:unset|config:remove|domains:remove|domains:clear|certs:remove"),
            row("heroku", "addons:remove|addons:detach|pipelines:destroy|spaces:destroy|access:remove"),
            row("heroku", "ps:scale|scale .. *=0"),
            row("fly flyctl", "secrets|ips|certs unset|release|remove"),
            row("fly flyctl", "machine|machines|apps|volumes rm|remove"),
            row("fly flyctl", "scale count 0"),
            row("firebase firebase-tools", "hosting:disable|hosting:sites:delete|functions:delete"),
            row("firebase firebase-tools", "functions:secrets:destroy"),
            row("supabase", "projects|functions|branches|secrets delete|unset"),
            row("supabase", "storage rm"),
            row("railway", "down"),
            row("surge", "teardown"),
            row("dokku", "*:destroy"),
            row("kamal", "remove"),
        ],
    },
];
