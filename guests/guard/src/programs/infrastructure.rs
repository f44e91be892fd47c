//! Clouds, clusters, containers and the machine itself.

use super::{Run, data};
use crate::judge::Judge;
use crate::options::{Options, is_among};
use crate::rules::{INFRA_DESTROY, POWER, VOLUME_REMOVAL};

/// Of all these programs together, so that a value is never taken for a subcommand.
const VALUED: &str = "-n --namespace --context --kube-context --kubeconfig --cluster --profile --region --project \
    --project-name --file --env-file --host -H --stack --cwd --output --endpoint-url --selector -l -R --repo";

pub fn judge(judge: &mut Judge, program: &str, run: &Run) {
    let arguments = run.arguments();
    let options = Options::parse(arguments, VALUED);
    let has_word = |words: &str| arguments.iter().any(|word| is_among(word, words));
    if options.values("--dry-run").any(|mode| mode != "none" && mode != "false")
        || has_word("--dryrun -help --preview-only")
    {
        return;
    }
    let destroys = match program {
        "terraform" | "tofu" | "terragrunt" => {
            options.is("destroy")
                || options.is("run-all destroy")
                || options.is("apply") && has_word("-destroy --destroy")
        }
        "pulumi" => options.is("destroy|down") || options.is("stack rm"),
        "cdk" | "cdktf" | "vagrant" => options.is("destroy"),
        "serverless" | "sls" | "sst" => options.is("remove"),
        "helm" => options.is("uninstall|delete|del|un"),
        // A pod or a job comes back, or was meant to end.
        "kubectl" | "oc" => {
            let is_passing = options
                .operands
                .get(1)
                .is_some_and(|kind| is_among(kind.split('/').next().unwrap_or(kind), "pod pods po job jobs"));
            options.is("delete") && (!is_passing || options.has("--all -A --all-namespaces"))
        }
        "aws" => {
            let deletes = options
                .operands
                .get(1)
                .is_some_and(|action| action.starts_with("delete-") || action.starts_with("terminate-"));
            deletes || options.is("s3 rb") || options.is("s3 rm") && options.has("--recursive")
        }
        "gcloud" | "az" | "doctl" | "eksctl" => options.mentions("delete"),
        "gsutil" => options.is("rb") || options.is("rm") && options.has("-r -R"),
        "fly" | "flyctl" => options.mentions("destroy"),
        "heroku" => options.is("apps:destroy|destroy"),
        "gh" => options.is("repo delete"),
        "docker" | "podman" | "docker-compose" | "podman-compose" => return containers(judge, program, run),
        _ => false,
    };
    judge.flag_if(destroys, INFRA_DESTROY);
    let stops = match program {
        "shutdown" => !options.has("-c"),
        "reboot" | "halt" | "poweroff" => true,
        "systemctl" => options.is("reboot|poweroff|halt"),
        "kill" => arguments.len() > 1 && arguments.last().is_some_and(|last| last == "-1"),
        "crontab" => options.has("-r"),
        _ => false,
    };
    judge.flag_if(stops, POWER);
}

fn containers(judge: &mut Judge, program: &str, run: &Run) {
    let valued = format!("{VALUED} -f -p");
    let (_, mut rest) = Options::leading(run.arguments(), &valued);
    if !program.ends_with("compose") && rest.first().is_some_and(|word| word == "compose") {
        rest = Options::leading(&rest[1..], &valued).1;
    }
    // A container's files are its own, but the database in it may be the only copy.
    if rest.first().is_some_and(|word| word == "exec")
        && let [_container, command @ ..] = Options::leading(&rest[1..], "-u -e -w --user --env --workdir").1
        && let Some(inner) = command.first()
    {
        return data::judge(
            judge,
            super::name(inner),
            &Run { words: command, scope: &mut run.scope.clone(), input: run.input },
        );
    }
    let options = Options::parse(rest, "");
    let with_volumes = options.is("down|rm") && options.has("-v --volumes")
        || options.is("system prune") && options.has("--volumes");
    judge.flag_if(
        with_volumes || options.is("volume rm|remove|prune") || options.is("system reset"),
        VOLUME_REMOVAL,
    );
}
