//! Ways to destroy deployed resources that take more reading than a row of `tables/infrastructure.rs` can do.

use super::Run;
use super::tables::{CLOUD_VALUED, is_rehearsal};
use crate::judge::Judge;
use crate::options::{Options, is_among};
use crate::rules::INFRA_DESTROY;

pub fn judge(judge: &mut Judge, program: &str, run: &Run) {
    let destroys = match program {
        "terraform" | "tofu" | "terragrunt" => terraform_destroys(run.arguments()),
        "kubectl" | "oc" => kubectl_destroys(&Options::parse(run.arguments(), &format!("{CLOUD_VALUED} -v"))),
        _ => false,
    };
    judge.flag_if(destroys, INFRA_DESTROY);
}

fn kubectl_destroys(options: &Options) -> bool {
    // A pod or a job comes back, or was meant to end.
    let is_passing = |kind: &str| is_among(kind.split('/').next().unwrap_or(kind), "pod pods po job jobs");
    let only_passing = options.operands.get(1).is_some_and(|kind| is_passing(kind))
        && options.operands.iter().all(|name| !name.contains('/') || is_passing(name));
    options.is("delete")
        && (!only_passing || options.has("--all -A --all-namespaces"))
        && !is_rehearsal(options)
        && !options.has("-h")
}

/// Its options have one dash or two, and never come in clusters.
fn terraform_destroys(arguments: &[String]) -> bool {
    let has = |names: &str| {
        arguments.iter().any(|word| word.starts_with('-') && is_among(word.trim_start_matches('-'), names))
    };
    let words = arguments
        .iter()
        .map(String::as_str)
        .filter(|word| !word.starts_with('-') && !is_among(word, "run run-all"));
    let destroys = match words.collect::<Vec<_>>()[..] {
        ["destroy" | "destroy-all", ..] | ["state", "rm" | "push", ..] | ["workspace", "delete", ..] => true,
        ["apply", ..] => {
            let replaces = arguments.iter().any(|word| word.trim_start_matches('-').starts_with("replace="));
            replaces || has("destroy destroy=true destroy=1 replace")
        }
        _ => false,
    };
    destroys && !has("help h dry-run")
}
