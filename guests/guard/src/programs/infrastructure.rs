//! Clouds and clusters.

use super::Run;
use crate::judge::Judge;
use crate::options::{Options, is_among};
use crate::rules::{DROP_HISTORY, INFRA_DESTROY};

/// Of all these programs together, so that a value is never taken for a subcommand.
const VALUED: &str = "-n -s -l -o -C -R -X --namespace --context --kube-context --kubeconfig --cluster --server --user \
    --as --token --profile --region --project --stack --stage --cwd --output --query --endpoint-url --selector --repo \
    --filter --format --name --method --app --config --working-dir --request-timeout";

/// Programs, the words that make them destroy something, and the options of which they need one for that.
const DESTROYERS: &[(&str, &str, &str)] = &[
    ("pulumi", "destroy|down", ""),
    ("pulumi", "stack rm", ""),
    ("cdk aws-cdk cdktf vagrant", "destroy", ""),
    ("serverless sls sst vercel", "remove|rm", ""),
    ("sam", "delete", ""),
    ("helm helmfile", "uninstall|delete|del|un|destroy", ""),
    ("aws", "s3 rb", ""),
    ("aws", "s3 rm|sync", "--recursive --delete"),
    ("gcloud", "storage rm", "-r --recursive"),
    ("gsutil", "rb", ""),
    ("gsutil", "rm", "-r --recursive"),
    ("bq", "rm", ""),
    ("rclone", "purge|delete", ""),
    ("heroku", "apps:destroy|destroy|addons:destroy", ""),
    ("gh glab", "repo delete", ""),
];

/// Any of their resources is destroyed by a word such as `delete`.
const BY_VERB: &str = "gcloud az doctl eksctl hcloud kops fly flyctl wrangler railway";

pub fn judge(judge: &mut Judge, program: &str, run: &Run) {
    if matches!(program, "terraform" | "tofu" | "terragrunt") {
        return judge.flag_if(terraform_destroys(run.arguments()), INFRA_DESTROY);
    }
    let mut rows = DESTROYERS.iter().filter(|(names, ..)| is_among(program, names)).peekable();
    if rows.peek().is_none() && !is_among(program, BY_VERB) && !is_among(program, "kubectl oc") {
        return;
    }
    let options = Options::parse(run.arguments(), VALUED);
    if options.values("--dry-run").any(|mode| mode != "none" && mode != "false")
        || options.has("--dryrun --preview-only -h")
        || options.mentions("help")
    {
        return;
    }
    let second = options.operands.get(1).copied().unwrap_or_default();
    let destroys = match program {
        "kubectl" | "oc" => {
            // A pod or a job comes back, or was meant to end.
            let is_passing =
                |kind: &str| is_among(kind.split('/').next().unwrap_or(kind), "pod pods po job jobs");
            let only_passing = is_passing(second)
                && options.operands.iter().all(|name| !name.contains('/') || is_passing(name));
            options.is("delete") && (!only_passing || options.has("--all -A --all-namespaces"))
        }
        "aws" => {
            (second.starts_with("delete-") || second.starts_with("terminate-"))
                && !second.starts_with("delete-message")
        }
        "gh" if options.is("api")
            && options.values("-X --method").any(|method| method.eq_ignore_ascii_case("DELETE")) =>
        {
            judge.flag_if(second.contains("/git/refs/"), DROP_HISTORY);
            second
                .trim_matches('/')
                .strip_prefix("repos/")
                .is_some_and(|repository| repository.split('/').count() == 2)
        }
        _ => is_among(program, BY_VERB) && options.mentions("delete|destroy"),
    };
    let is_listed =
        rows.any(|(_, words, needed)| options.is(words) && (needed.is_empty() || options.has(needed)));
    judge.flag_if(destroys || is_listed, INFRA_DESTROY);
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
        ["destroy" | "destroy-all", ..] | ["state", "rm", ..] | ["workspace", "delete", ..] => true,
        ["apply", ..] => has("destroy destroy=true"),
        _ => false,
    };
    destroys && !has("help h dry-run")
}
