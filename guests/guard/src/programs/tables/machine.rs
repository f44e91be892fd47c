//! The machine's disks, power, users, firewall, services, packages and keyrings.

use super::{Effect, Table, row};
use crate::rules::{BROAD_KILL, DISK_FORMAT, MACHINE_STATE, POWER, PRIVATE_KEY};

pub const TABLES: &[Table] = &[
    Table {
        effect: Effect::Breaks(DISK_FORMAT),
        valued: "",
        harmless: "--test",
        rows: &[
            row("nvme", "format|sanitize|delete-ns"),
            row("zpool", "destroy|labelclear"),
            row("lvremove vgremove pvremove", "").unless("-t"),
            row("lvm", "lvremove|vgremove|pvremove"),
            row("hdparm", "").with("--security-erase*"),
            row("mdadm", "").with("--zero[-superblock]"),
            row("asr", "restore").with("--erase"),
        ],
    },
    Table {
        effect: Effect::Breaks(PRIVATE_KEY),
        valued: "-t",
        harmless: "",
        rows: &[
            row("gpg gpg2", "")
                .with("--export-secret[-keys] --export-secret-s[ubkeys] --export-secret-ssh-key"),
            row("security", "export").unless("-t=certs|pubKeys"),
        ],
    },
    Table {
        effect: Effect::BreaksOnMachine(POWER),
        valued: "-u -U --user",
        harmless: "",
        rows: &[
            row("shutdown", "").unless("-c -k --show"),
            row("reboot halt poweroff killall5", ""),
            row("init telinit", "0|1|6"),
            row("launchctl", "reboot"),
            row("loginctl", "terminate-user|kill-user|terminate-session|kill-session"),
            row("pmset", "sleepnow"),
            row("pkill killall", "$").with("-u -U --user"),
            row("crontab", "").with("-r"),
        ],
    },
    Table {
        effect: Effect::BreaksOnMachine(POWER),
        valued: "-H -M --host --machine",
        harmless: "",
        rows: &[
            row("systemctl", "reboot|soft-reboot|poweroff|halt|kexec|suspend|hibernate|rescue|emergency"),
            row("systemctl", "start|isolate reboot.target|poweroff.target|halt.target|rescue.target"),
        ],
    },
    Table {
        effect: Effect::BreaksOnMachine(POWER),
        valued: "-e",
        harmless: "",
        rows: &[row("osascript", "").with("-e=*Events?*to?restart|*Events?*to?shut?down|*Events?*to?log?out")],
    },
    Table {
        effect: Effect::BreaksOnMachine(BROAD_KILL),
        valued: "",
        harmless: "",
        rows: &[
            row("pm2", "kill"),
            row("pm2", "delete|del all"),
            row("zellij", "kill-all-sessions|ka|delete-all-sessions|da"),
        ],
    },
    // Users, and their keyrings.
    Table {
        effect: Effect::BreaksOnMachine(MACHINE_STATE),
        valued: "-s --shell -delete -deleteUser",
        harmless: "-h",
        rows: &[
            row("userdel deluser groupdel delgroup chpasswd", ""),
            row("usermod", "").with(
                "-L --lock -e --expire[date] -p --pass[word] -r -s=*nologin|*false --shell=*nologin|*false",
            ),
            // Without `-a`, the user leaves every other group.
            row("usermod", "").with("-G --groups").unless("-a --ap[pend]"),
            row("passwd", "").unless("-S --status -u --unlock"),
            row("gpasswd", "").with("-d --delete"),
            row("chage", "").with("-E --expire[date]"),
            row("dscl sysadminctl", "").with("-delete -deleteUser"),
            row("gpg gpg2", "").with("--delete-secret-* --delete-key[s]"),
            row("security", "delete-*"),
            row("secret-tool keyctl", "clear|purge"),
            row("keyring", "del"),
            row("pass gopass", "rm|remove|delete"),
            row("op", "item|vault|document delete|remove|rm"),
            row("vault bao", "kv .. delete|destroy"),
            row("vault bao", "secrets|auth disable"),
            row("ssh-add", "").with("-D"),
            // With one more operand, these reset only one application's permission, or one setting.
            row("tccutil", "reset * $"),
            row("defaults", "delete * $"),
        ],
    },
    // The firewall, the network and other defences.
    Table {
        effect: Effect::BreaksOnMachine(MACHINE_STATE),
        valued: "-t -j --table --jump",
        harmless: "-h",
        rows: &[
            // Enabling it locks out whoever came in by a port that it doesn't allow.
            row("ufw", "disable|enable|reset|delete|deny|reject"),
            row("ufw", "default deny|reject"),
            row("iptables ip6tables iptables-nft iptables-legacy", "")
                .with("-F -X -D --fl[ush] --delete[-chain] -j=DROP|REJECT --jump=DROP|REJECT")
                .unless("-C --check"),
            row("iptables ip6tables iptables-nft iptables-legacy", "* DROP").with("-P --policy"),
            row("iptables-restore ip6tables-restore", "").unless("-n -t --noflush --test"),
            row("nft", "flush*|delete*|destroy*").unless("-c --check"),
            row("firewall-cmd", "").with("--panic-on --remove-*"),
            row("pfctl", "").with("-d -F").unless("-n"),
            row("ip", "link|l set .. down"),
            row("ip", "link|l|addr|address|a|route|r del|delete|flush").except("* flush cache"),
            row("ifconfig", "* down"),
            row("ifdown", ""),
            row("nmcli", ".. off|down|delete|disconnect"),
            row("socketfilterfw", "off").with("--setglobalstate"),
            row("setenforce", "0|[Pp]ermissive"),
            row("csrutil fdesetup", "disable"),
            row("spctl", "").with("--master-disable --global-disable"),
        ],
    },
    // Services and storage.
    Table {
        effect: Effect::BreaksOnMachine(MACHINE_STATE),
        valued: "-H -M -c -r --host --machine --connect --repo",
        harmless: "-h",
        rows: &[
            row("systemctl", "disable|mask|isolate"),
            // A user's own services are mostly what they are working on.
            row("systemctl", "stop|kill").unless("--user"),
            row("service rc-service", "* stop"),
            row("update-rc.d chkconfig", ".. disable|remove|off"),
            row("rc-update", "del|delete"),
            row("launchctl", "unload|bootout|disable|remove"),
            row("journalctl", "").with("--vacuum-*"),
            row("zfs", "destroy|rollback").unless("-n"),
            row("zpool", "remove|detach|offline|export").unless("-n"),
            row("btrfs", "su*|dev* del*|remove"),
            row("lvreduce vgreduce", "").unless("-t --test"),
            row("mdadm", "").with("-S --stop --fail --remove"),
            row("cryptsetup", "luksRemoveKey|luksKillSlot"),
            row("tmutil", "delete*|disable|thinlocalsnapshots"),
            row("restic", "forget").unless("-n"),
            row("borg", "delete|prune").unless("-n"),
            row("snapper", "delete|remove|rm"),
            row("virsh", "undefine|destroy|vol-delete|vol-wipe|pool-delete|snapshot-delete"),
            row("VBoxManage vboxmanage", "unregistervm").with("--delete --delete-all"),
        ],
    },
    // The system's packages.
    Table {
        effect: Effect::BreaksOnMachine(MACHINE_STATE),
        valued: "-o -t --option",
        harmless: "-h --simulate --just-print --no-act --assumeno --test --print",
        rows: &[
            row("apt apt-get aptitude", "remove|purge|autoremove|autopurge").unless("-s"),
            row("dpkg", "").with("-r -P --remove --purge"),
            row("dnf yum microdnf zypper", "remove|erase|autoremove|rm"),
            row("dnf yum", "group|history remove|undo|rollback"),
            row("rpm", "").with("-e --erase"),
            row("pacman yay paru", "").with("-R --remove").unless("-p"),
            row("apk", "del").unless("-s"),
            row("brew port snap flatpak pkg", "uninstall|remove|rm|delete"),
            row("brew", "bundle cleanup").with("-f --force"),
            row("nix-env", "").with("-e --uninstall --delete-generations"),
            row("nix-collect-garbage", "").with("-d --delete-old"),
        ],
    },
];
