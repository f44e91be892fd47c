//! Programs that remove or overwrite the files that they are given, and need no more reading than that.
//!
//! Compilers and formatters are left out, since what they replace can be made again or means the same.

use super::{Effect, Table, row};

pub const PACKAGES: &[Table] = &[Table {
    effect: Effect::RemovesOperands,
    valued: "--cwd",
    harmless: "",
    rows: &[row("rimraf premove", ""), row("del-cli del", "").unless("-d")],
}];

pub const TABLES: &[Table] = &[
    Table {
        effect: Effect::RemovesOperands,
        valued: "",
        harmless: "",
        rows: &[row("srm wipe", ""), row("gio", "remove")],
    },
    Table {
        effect: Effect::EmptiesTrash,
        valued: "",
        harmless: "--version",
        rows: &[row("trash-empty trash-rm", ""), row("gio", "trash").with("--empty")],
    },
    Table {
        effect: Effect::WritesOption,
        valued: "-o -f -r -out -keyout --output --file --result-file",
        harmless: "",
        rows: &[
            row("openssl", "").with("-out -keyout"),
            row("gpg gpg2 age pandoc iconv shuf base64", "").with("-o --output"),
            row("pg_dump pg_dumpall", "").with("-f --file"),
            row("mysqldump mariadb-dump", "").with("-r --result-file"),
        ],
    },
    Table {
        effect: Effect::WritesOption,
        valued: "-O -R --output --repo",
        harmless: "--skip-existing",
        rows: &[row("gh", "release download").with("-O --output")],
    },
    Table {
        effect: Effect::WritesLastOperand,
        valued: "-f -s -w -l -g -o -n --skip-fields --skip-chars --check-chars",
        harmless: "",
        rows: &[
            row("uniq", "*"),
            row("xxd", "*").unless("-c"),
            row("convert magick", "*").except("identify|mogrify"),
            row("ffmpeg", "").with("-y"),
            row("gio", "save"),
        ],
    },
    Table {
        effect: Effect::RewritesProject,
        valued: "",
        harmless: "--dry --print",
        rows: &[
            row("ast-grep sg", "").with("-U --update-all"),
            row("fastmod", "").with("--accept-all"),
            row("replace-in-file", "* * *"),
            row("jscodeshift", "*").unless("-d"),
        ],
    },
    Table {
        effect: Effect::WritesOperands,
        valued: "-resize -quality -o -l --offset --length",
        harmless: "",
        rows: &[
            row("mogrify", ""),
            row("magick", "mogrify"),
            row("dos2unix unix2dos", "").unless("-i --info -n"),
            row("fallocate", "").with("-p -z -c --punch-hole --zero-range --collapse-range"),
        ],
    },
];
