//! Containers. Their files are their own, apart from mounts, but a database in one may be the only copy.

use super::{PROJECT_TOOLS, Run, copies};
use crate::judge::Judge;
use crate::options::{Options, is_among};
use crate::paths::{Mounts, Use, file_name, normal};
use crate::rules::{BROAD_KILL, VOLUME_REMOVAL};
use crate::shell::{ENVIRONMENT, PROCESSES, Scope, unknown};

/// Most options take a value, so those that don't are listed.
const GLOBAL_FLAGS: &str =
    "! -D -v -h --debug --tls --tlsverify --verbose --compatibility --dry-run --help --version";
const RUN_FLAGS: &str = "! -i -t -d -T -P -q --rm --interactive --tty --no-tty --no-TTY --detach --privileged --init \
    --read-only --no-deps --build --service-ports --remove-orphans --quiet --publish-all --help";

pub fn judge(judge: &mut Judge, program: &str, run: &mut Run) -> Option<String> {
    let arguments = run.arguments();
    if is_among(program, "kubectl oc") {
        if arguments.iter().any(|word| word == "cp") {
            copy_out(judge, run, &Options::parse(arguments, "-n -c --namespace --container --context"));
        }
        let mut halves = arguments.splitn(2, |word| word == "--");
        halves.next().filter(|own| own.iter().any(|word| is_among(word, "exec run")))?;
        return Some(inside(judge, run, halves.next()?, Vec::new(), None));
    }
    if !is_among(program, "docker podman nerdctl docker-compose podman-compose") {
        return None;
    }
    let (mut global, mut rest) = Options::leading(arguments, GLOBAL_FLAGS);
    if rest.first().is_some_and(|word| is_among(word, "compose container")) {
        (global, rest) = Options::leading(&rest[1..], GLOBAL_FLAGS);
    }
    let action = rest.first()?;
    if is_among(action, "exec run") {
        let (options, rest) = Options::leading(&rest[1..], RUN_FLAGS);
        let mounts = options.values("-v --volume").filter_map(|mount| {
            let (outside, inside) =
                mount.split_once(':').filter(|_| mount.starts_with(['/', '.']) && !mount.ends_with(":ro"))?;
            Some((normal(inside.split(':').next()?), run.scope.path(outside)))
        });
        let (mounts, entry) = (mounts.take(64).collect(), options.value("--entrypoint").map(String::from));
        let command: Vec<String> = entry.into_iter().chain(rest.iter().skip(1).cloned()).collect();
        let output = inside(judge, run, &command, mounts, options.value("-w --workdir"));
        // A new container's environment has only what its image and this command put there.
        let is_fresh = action == "run" && !options.has("--env-file");
        return Some(if is_fresh { output.replace(ENVIRONMENT, &unknown()) } else { output });
    }
    let options = Options::parse(rest, "-t --rmi --filter");
    let removes = options.is("down|rm") && options.has("-v --volumes")
        || options.is("system prune") && options.has("--volumes")
        || options.is("volume rm|remove|prune")
        || options.is("system reset");
    judge.flag_if(removes && !options.has("--help --dry-run") && !global.has("--dry-run"), VOLUME_REMOVAL);
    let ends_all = options.is("kill|stop|rm") && options.operands.iter().any(|word| word.contains(PROCESSES));
    judge.flag_if(ends_all && (action != "rm" || options.has("-f --force")), BROAD_KILL);
    copy_out(judge, run, &options);
    PROJECT_TOOLS.judge(judge, program, run);
    let is_whole_engine = !program.ends_with("compose") && !arguments.iter().any(|word| word == "compose");
    let lists_all = is_whole_engine && options.is("ps|ls") && !options.has("-f --filter -l --latest");
    Some(if lists_all { PROCESSES.into() } else { unknown() })
}

/// Judges a `cp` from a container to this machine.
fn copy_out(judge: &mut Judge, run: &Run, options: &Options) {
    if let ["cp", source, target] = options.operands[..]
        && !copies::is_remote(target)
    {
        run.touch(judge, [target, &format!("{target}/{}", file_name(source))], Use::Write);
    }
}

fn inside(judge: &mut Judge, run: &Run, command: &[String], mounts: Mounts, folder: Option<&str>) -> String {
    let mut scope = Scope::new(judge.place, folder.unwrap_or("/workdir"));
    scope.set("HOME", "/root");
    let outer = judge.mounts.replace(mounts);
    let output = Run { words: run.words, scope: &mut scope, input: run.input }.then(judge, command);
    judge.mounts = outer;
    output
}
