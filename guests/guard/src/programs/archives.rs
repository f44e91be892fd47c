//! Archivers and compressors.

use super::{Run, copies};
use crate::judge::Judge;
use crate::losses::Effect;
use crate::options::Options;
use crate::paths::Use;

/// Each compressor, the program that undoes it, and the ending that it gives a file.
const COMPRESSORS: &[(&str, &str, &str)] = &[
    ("gzip", "gunzip", ".gz"),
    ("pigz", "unpigz", ".gz"),
    ("bzip2", "bunzip2", ".bz2"),
    ("xz", "unxz", ".xz"),
    ("zstd", "unzstd", ".zst"),
];

/// Whether the program is one of these.
pub fn judge(judge: &mut Judge, program: &str, run: &Run) -> bool {
    let parse = |valued: &str| Options::parse(run.arguments(), valued);
    match program {
        "tar" | "bsdtar" => tar(judge, run),
        "zip" => zip(judge, run),
        "7z" | "7za" | "7zz" => seven_zip(judge, run),
        "unzip" => {
            let options = parse("-d");
            run.touch(judge, options.values("-d"), Use::Append);
            // Without `-o` it asks before it overwrites.
            if options.has("-o") {
                judge.may_overwrite_in(&run.scope.path(options.value("-d").unwrap_or(".")));
            }
        }
        "unrar" if parse("").is("x|e") && !run.arguments().iter().any(|word| word == "-o-") => {
            let folder = run.arguments().last().filter(|last| last.ends_with('/'));
            judge.may_overwrite_in(&run.scope.path(folder.map_or(".", String::as_str)));
        }
        "cpio" if parse("").has("-i --extract") && !parse("").has("-t --list --to-stdout") => judge
            .may_overwrite_in(
                &run.scope.path(parse("-D --directory").value("-D --directory").unwrap_or(".")),
            ),
        _ => {
            match COMPRESSORS.iter().find(|(packer, unpacker, _)| program == *packer || program == *unpacker)
            {
                Some((_, unpacker, ending)) => compress(judge, run, program == *unpacker, ending),
                None => return false,
            }
        }
    }
    true
}

fn compress(judge: &mut Judge, run: &Run, is_unpacker: bool, ending: &str) {
    let options = Options::parse(run.arguments(), "-o -S -T --suffix");
    run.touch(judge, options.operands.iter().copied(), Use::ReadAll);
    if options.has("-c -l -t --std[out] --to-stdout --list --test") {
        return;
    }
    let unpacks = is_unpacker || options.has("-d --dec[ompress] --uncompress");
    let keeps = options.has("-k --k[eep]") || ending == ".zst" && !options.has("--rm");
    for &file in &options.operands {
        let result = match (options.value("-o"), unpacks) {
            (Some(named), _) => named.into(),
            (None, true) => file.strip_suffix(ending).unwrap_or(file).to_owned(),
            (None, false) => format!("{file}{ending}"),
        };
        if result == file {
            continue;
        }
        if !keeps {
            run.touch(judge, [file], Use::Delete);
        }
        // Without `-f` it leaves a file that is in its way.
        match (options.has("-f --fo[rce]"), keeps) {
            (true, true) => run.touch(judge, [&*result], Use::Write),
            (true, false) => {
                run.touch(judge, [&*result], Use::Write);
                copies::moved(judge, &run.scope.path(file), &run.scope.path(&result));
            }
            (false, false) => judge.moves(&run.scope.path(file), &run.scope.path(&result)),
            (false, true) => {}
        }
    }
}

fn tar(judge: &mut Judge, run: &Run) {
    let mut arguments = run.arguments().to_vec();
    if let Some(letters) = arguments.first_mut().filter(|first| !first.starts_with('-')) {
        // In this old form the values follow all the letters, so `f` need not be the last.
        *letters = format!("-{}{}", letters.replace('f', ""), if letters.contains('f') { "f" } else { "" });
    }
    let options = Options::parse(&arguments, "-f -C -T -X --file --dir[ectory] --exclude");
    let folder = options.value("-C --dir[ectory]").unwrap_or(".");
    let inside = |member: &&str| {
        if member.starts_with('/') { member.to_string() } else { format!("{folder}/{member}") }
    };
    let members: Vec<String> = options.operands.iter().map(inside).collect();
    let members = members.iter().map(String::as_str);
    if options.has("-x --ext[ract] --get") {
        if options.has("-O --to-stdout") {
            return;
        }
        let spares = options.has("-k --keep-old-files --skip-old-files");
        run.touch(judge, members.chain([folder]), if spares { Use::Append } else { Use::Write });
        if !spares {
            judge.may_overwrite_in(&run.scope.path(folder));
        }
    } else if options.has("-c -r -u --cr[eate] --append --update") {
        run.touch(judge, members.clone(), Use::ReadAll);
        let used = if options.has("-c --cr[eate]") { Use::Write } else { Use::Append };
        run.touch(judge, options.values("-f --file"), used);
        if let Some(archive) = options.value("-f --file").filter(|archive| *archive != "-") {
            members.clone().for_each(|member| run.copy_secrets(judge, member, archive));
        }
        if options.has("--rem[ove-files]") {
            members.for_each(|member| packed_away(judge, run, member));
        }
    } else if options.has("--delete") {
        run.touch(judge, options.values("-f --file"), Use::Write);
    }
}

fn zip(judge: &mut Judge, run: &Run) {
    let sources = run.arguments().split(|word| word == "-x").next().unwrap_or_default();
    let options = Options::parse(sources, "-P -b -n -t");
    run.touch(judge, options.operands.iter().copied(), Use::ReadAll);
    let [archive, members @ ..] = &options.operands[..] else { return };
    members.iter().for_each(|member| run.copy_secrets(judge, member, archive));
    if options.has("-d --delete") {
        run.touch(judge, [*archive], Use::Write);
    } else if options.has("-m --move") {
        members.iter().for_each(|member| packed_away(judge, run, member));
    }
}

fn seven_zip(judge: &mut Judge, run: &Run) {
    let has = |switch: &str| run.arguments().iter().any(|word| word == switch);
    let operands: Vec<&str> =
        run.arguments().iter().map(String::as_str).filter(|word| !word.starts_with('-')).collect();
    run.touch(judge, operands.iter().copied().skip(1), Use::ReadAll);
    match operands[..] {
        ["x" | "e", ..] if !has("-aos") && !has("-so") => {
            let folder = run.arguments().iter().find_map(|word| word.strip_prefix("-o")).unwrap_or(".");
            run.touch(judge, [folder], Use::Append);
            judge.may_overwrite_in(&run.scope.path(folder));
        }
        ["a", _, ref members @ ..] if has("-sdel") => {
            members.iter().for_each(|member| packed_away(judge, run, member))
        }
        ["d", archive, ..] => run.touch(judge, [archive], Use::Write),
        _ => {}
    }
}

/// A file that is removed once it is in an archive is judged as one that is moved.
fn packed_away(judge: &mut Judge, run: &Run, member: &str) {
    let path = run.scope.path(member);
    judge.upset(&path, Use::Delete);
    judge.loses(&path, Effect::RemoveTree);
}
