//! Git's helpers, and the other version control systems. They break the rules that git would.
//!
//! Jujutsu records the working copy before each command, so only what empties its log of operations loses work.

use super::{Effect, Table, row};
use crate::rules::{DISCARD_EDITS, DROP_HISTORY, FORCE_PUSH, GIT_CLEAN, HARD_RESET};

const VALUED: &str = "-R -m --repository --cwd --config --message --expire";

pub const TABLES: &[Table] = &[
    Table {
        effect: Effect::BreaksAndDiscards(HARD_RESET),
        valued: VALUED,
        harmless: "-h",
        rows: &[
            row("hg sl", "update|up|checkout|co|goto").with("-C --cl[ean]"),
            row("gh", "pr checkout|co").with("-f --force"),
        ],
    },
    Table {
        effect: Effect::BreaksAndDiscards(DISCARD_EDITS),
        valued: "-m --cwd --config --message",
        harmless: "-h -n",
        rows: &[
            row("hg sl svn p4 fossil bzr brz", "revert"),
            row("hg sl svn", "remove|rm|delete|del").with("-f --force").unless("--keep-local"),
            row("dvc", "checkout|pull").with("-f --force"),
        ],
    },
    Table {
        effect: Effect::BreaksAndDiscards(GIT_CLEAN),
        valued: VALUED,
        harmless: "-h -n -p --print",
        rows: &[
            row("hg sl fossil p4", "purge|clean"),
            row("svn", "cleanup").with("--remove-unversioned --remove-ignored"),
        ],
    },
    Table {
        effect: Effect::Breaks(FORCE_PUSH),
        valued: VALUED,
        harmless: "-h",
        rows: &[row("hg sl", "push").with("-f --force"), row("gt", "submit|ss").with("-f --force")],
    },
    Table {
        effect: Effect::Breaks(DROP_HISTORY),
        valued: VALUED,
        harmless: "-h -n --analyze",
        rows: &[
            row("git-filter-repo bfg", "").unless("--version"),
            row("jj", "op|operation abandon"),
            row("jj", "util gc").with("--expire=now"),
            row("jj", "git push").with("--deleted"),
            row("hg", "strip|rollback"),
            row("hg sl", "shelve").with("-d --delete --cleanup"),
            row("svn", "delete|del|remove|rm *://*|^/*"),
            row("dvc", "gc|destroy"),
        ],
    },
    Table {
        effect: Effect::Commits,
        valued: VALUED,
        harmless: "-h -n",
        rows: &[row("hg sl svn fossil p4", "add"), row("jj", "file track")],
    },
];
