//! Disks, and the machine as a whole.

use super::Run;
use crate::judge::Judge;
use crate::options::{Options, is_among};
use crate::rules::{DISK_FORMAT, POWER, PRIVATE_KEY};

const DISKUTIL_ERASERS: &str = "erasedisk erasevolume zerodisk randomdisk partitiondisk secureerase \
    reformat deletecontainer deletevolume";

pub fn judge(judge: &mut Judge, program: &str, run: &Run) {
    let arguments = run.arguments();
    let options = Options::parse(arguments, "");
    let on_disk = || options.operands.iter().any(|word| run.scope.path(word).starts_with("/dev/"));
    let erases = match program {
        "wipefs" => on_disk() && options.has("-a --all -o --offset") && !options.has("-n --no-act"),
        "sgdisk" => on_disk() && options.has("-Z -z -o -d --zap --zap-all --clear --delete"),
        "parted" => on_disk() && options.mentions("mklabel|mktable|rm"),
        "fdisk" | "sfdisk" | "gdisk" => on_disk() && !options.has("-l -d -J --list --dump --json"),
        "cryptsetup" => on_disk() && options.mentions("luksFormat|luksErase|erase"),
        "badblocks" => on_disk() && options.has("-w"),
        "nvme" => options.is("format|sanitize"),
        "zpool" => options.is("destroy"),
        "lvremove" | "vgremove" | "pvremove" => true,
        "diskutil" => {
            options.operands.iter().take(2).any(|verb| is_among(&verb.to_lowercase(), DISKUTIL_ERASERS))
        }
        "mke2fs" | "mkswap" | "mkdosfs" | "mkntfs" | "blkdiscard" | "pvcreate" => on_disk(),
        _ => (program.starts_with("mkfs") || program.starts_with("newfs")) && on_disk(),
    };
    judge.flag_if(erases, DISK_FORMAT);
    let stops = match program {
        "shutdown" => !options.has("-c -k --show"),
        "reboot" | "halt" | "poweroff" | "killall5" => true,
        "init" | "telinit" => options.is("0|6"),
        "systemctl" | "launchctl" => options.is("reboot|poweroff|halt|kexec"),
        "kill" => arguments.len() > 1 && arguments.last().is_some_and(|last| last == "-1"),
        "pkill" | "killall" => {
            options.has("-u -U --user") && Options::parse(arguments, "-u -U --user").operands.is_empty()
        }
        "crontab" => options.has("-r"),
        _ => false,
    };
    judge.flag_if(stops && judge.mounts.is_none(), POWER);
    judge.flag_if(
        is_among(program, "gpg gpg2") && options.has_start_of("--export-secret-keys", 15),
        PRIVATE_KEY,
    );
}
