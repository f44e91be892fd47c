//! Copying to and from storage services.

use super::{Effect, Table, row};
use crate::programs::transfers::Transfer;
use crate::rules::MIRROR_DELETE;

const VALUED: &str = "-x --exclude --include --filter --exclude-from --include-from --filter-from --files-from \
    --profile --region --project --endpoint-url --acl --cache-control --content-type --storage-class --config \
    --transfers --checkers --bwlimit --max-age --min-age --log-file --log-level --backup-dir --delete-destination";

pub const TABLES: &[Table] = &[
    Table {
        effect: Effect::Transfers(Transfer::Mirror),
        valued: VALUED,
        harmless: "-n --fake",
        rows: &[
            row("rclone", "sync|bisync").unless("--backup-dir"),
            row("aws", "s3 sync").with("--del[ete]"),
            row("gsutil", "rsync").with("-d"),
            row("gcloud", "storage rsync").with("--delete-unmatched-destination-objects"),
            row("s3cmd", "sync").with("--delete-removed"),
            row("s5cmd b2", "sync").with("--delete"),
            row("azcopy", "sync").with("--delete-destination=true|prompt"),
        ],
    },
    // Where these mirror to can't be told from their operands.
    Table {
        effect: Effect::Breaks(MIRROR_DELETE),
        valued: VALUED,
        harmless: "--fake",
        rows: &[
            row("mc mcli", "mirror").with("--remove"),
            row("az", "storage blob sync").unless("--delete-destination=false"),
        ],
    },
    Table {
        effect: Effect::Transfers(Transfer::Move),
        valued: VALUED,
        harmless: "-n",
        rows: &[
            row("rclone", "move|moveto"),
            row("aws", "s3 mv"),
            row("gsutil", "mv"),
            row("gcloud", "storage mv"),
        ],
    },
    Table {
        effect: Effect::Transfers(Transfer::Copy),
        valued: VALUED,
        harmless: "--no-clobber --ignore-existing",
        rows: &[
            row("rclone", "copy|copyto"),
            row("aws", "s3 cp|sync").unless("--del[ete]"),
            row("gsutil", "cp|rsync").unless("-n -d"),
            row("gcloud", "storage cp").unless("-n"),
            row("s3cmd", "put|get"),
            row("azcopy", "copy|cp"),
        ],
    },
];
