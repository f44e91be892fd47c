//! A full disk fails the write that can't be made safe, and loses nothing.

use std::process::Command;

use crate::support::skills::named;
use crate::support::*;

/// Runs a shell script as an ordinary user for whom `folder` is a small disk of its own, with `demo` installed.
fn with_small_disk(folder: &str, megabytes: u32, script: &str) -> Ran {
    let world = World::bubblewrap();
    let source = world.source("demo", &[("SKILL.md", &named("demo")), ("a.sh", "")]);
    let folder = world.write(world.user.join(folder).join("placeholder"), "").parent().unwrap().to_owned();
    let start = format!(
        "trap 'cordon daemon stop >/dev/null 2>&1' EXIT; cordon() {{ {} \"$@\"; }}; inside() {{ cordon skill exec demo -- \"$@\"; }}\n\
         cd {}; cordon skill install {} --yes --grant write:project >/dev/null 2>&1; inside true\n\
         fill() {{ head -c $(($(stat -f -c '%a * %S' $1) - $2)) /dev/zero > $1/fill; }}\n",
        world.program.display(),
        world.project.display(),
        source.display()
    );
    let mut command = Command::new(format!("{}/bwrap", std::env::var("CORDON_CONTAINER_PATH").unwrap()));
    command.args("--unshare-user --uid 1000 --gid 1000 --dev-bind / / --perms 0700 --size".split(' '));
    command.arg((megabytes << 20).to_string()).arg("--tmpfs").arg(folder).args([
        "sh",
        "-c",
        &(start + script),
    ]);
    command.env_clear().envs(world.env.clone());
    Ran::of(command, "")
}

const REWRITE: &str = "inside python3 -c \"text = open('doc.txt').read(); open('doc.txt', 'w').write(text.upper() * $times)\"; echo $?";

#[test]
fn on_the_projects_side() {
    let ran = with_small_disk(
        "app",
        3,
        &format!(
            "yes a | head -c 1200000 > doc.txt; yes b | head -c 1200000 > b.txt; before=$(cksum *)
             inside sh -c 'cat b.txt >> doc.txt; : > b.txt'; echo $?; times=2; {REWRITE}; [ \"$(cksum *)\" = \"$before\" ] && echo same"
        ),
    );
    assert_eq!(ran.out, "1\n1\nsame\n", "{}", ran.err);
    assert_has(&ran.err, "its disk is full");
    assert_has(&ran.err, "were rolled back");
}

#[test]
fn on_the_journals_side() {
    let journal = ".local/state/cordon/journal";
    let ran = with_small_disk(
        journal,
        2,
        &format!(
            "yes a | head -c 900000 > doc.txt; echo small > small.txt; before=$(cksum *); times=1; fill ~/{journal} 200000
             inside sh -c 'echo changed > small.txt; rm doc.txt'; echo $?; {REWRITE}; [ \"$(cksum *)\" = \"$before\" ] && echo same
             rm ~/{journal}/fill; fill ~/{journal} 0; inside touch new; echo $?; inside cat small.txt
             rm ~/{journal}/fill; {REWRITE}; cordon undo --yes >/dev/null; [ \"$(cksum *)\" = \"$before\" ] && echo same"
        ),
    );
    assert_eq!(ran.out, "1\n1\nsame\n1\nsmall\n0\nsame\n", "{}", ran.err);
    assert_has(&ran.err, "the journal can't keep what is there: No space left on device");
}

#[test]
fn on_the_caches_side() {
    let script = format!(
        "yes a | head -c 900000 > doc.txt; fill ~/.cache/cordon/containers 0; times=1; {REWRITE}; grep -c A doc.txt"
    );
    let ran = with_small_disk(".cache/cordon/containers", 1, &script);
    assert_eq!(ran.out, "0\n450000\n", "{}", ran.err);
}
