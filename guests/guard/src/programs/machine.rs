//! Disks and the crontab, which take more reading than a row of `tables/machine.rs` can do.

use std::cell::LazyCell;

use super::Run;
use crate::judge::Judge;
use crate::options::{Options, is_among};
use crate::rules::{DISK_FORMAT, MACHINE_STATE};
use crate::shell::CRONTAB;

const DISKUTIL_ERASERS: &str = "erasedisk erasevolume zerodisk randomdisk partitiondisk secureerase \
    reformat deletecontainer deletevolume";

pub fn judge(judge: &mut Judge, program: &str, run: &Run) {
    if program == "crontab" {
        return crontab(judge, run);
    }
    let options = LazyCell::new(|| Options::parse(run.arguments(), ""));
    let on_disk = || options.operands.iter().any(|word| run.scope.path(word).starts_with("/dev/"));
    let erases = match program {
        "wipefs" => on_disk() && options.has("-a --a[ll] -o --of[fset]") && !options.has("-n --no-a[ct]"),
        "sgdisk" => on_disk() && options.has("-Z -z -o -d --zap --zap-all --clear --delete"),
        "parted" => on_disk() && options.mentions("mklabel|mktable|rm"),
        "fdisk" | "sfdisk" | "gdisk" | "cfdisk" => {
            on_disk() && !options.has("-l -d -J -s -V -F --list* --dump --json --verify --no-act")
        }
        "cryptsetup" => on_disk() && options.mentions("luksFormat|luksErase|erase"),
        "badblocks" => on_disk() && options.has("-w"),
        "mdadm" => on_disk() && options.has("-C --create"),
        "diskutil" => {
            options.operands.iter().take(2).any(|verb| is_among(&verb.to_lowercase(), DISKUTIL_ERASERS))
        }
        "mke2fs" | "mkswap" | "mkdosfs" | "mkntfs" | "blkdiscard" | "pvcreate" | "nwipe" => on_disk(),
        _ => (program.starts_with("mkfs") || program.starts_with("newfs")) && on_disk(),
    };
    judge.flag_if(erases, DISK_FORMAT);
}

/// What it is given replaces every job, so that must have the present ones in it.
fn crontab(judge: &mut Judge, run: &Run) {
    let options = Options::parse(run.arguments(), "-u");
    if !options.has("-l -e -r -T -V -n -h") && judge.mounts.is_none() {
        let jobs = run.content(judge, options.operands.first().copied().unwrap_or("-"));
        judge.flag_if(!jobs.contains(CRONTAB), MACHINE_STATE);
    }
}
