//! Clouds, clusters and the machines that containers run in.

use super::{Effect, Table, row};
use crate::rules::{INFRA_DESTROY, VOLUME_REMOVAL};

pub const VALUED: &str = "-n -s -l -o -C -R -X --namespace --context --kube-context --kubeconfig --cluster --server \
    --user --as --token --profile --region --project --stack --stage --cwd --output --query --endpoint-url --selector \
    --repo --filter --format --name --method --app --config --working-dir --request-timeout --color \
    --cli-read-timeout --cli-connect-timeout --cli-binary-format --ca-bundle --replicas";

pub const TABLES: &[Table] = &[
    Table {
        effect: Effect::Breaks(INFRA_DESTROY),
        valued: VALUED,
        harmless: "--preview-only -h",
        rows: &[
            row("pulumi", "destroy|down|dn"),
            row("pulumi", "stack rm"),
            row("pulumi", "state delete"),
            row("cdk aws-cdk cdktf vagrant", "destroy"),
            row("serverless sls sst vercel", "remove|rm"),
            row("sam skaffold amplify", "delete"),
            row("azd", "down"),
            row("eb", "terminate"),
            row("helm helmfile", "uninstall|delete|del|un|destroy"),
            row("kubeadm talosctl", "reset"),
            row("kubectl oc", "replace|apply").with("--force --prune"),
            row("kubectl oc", "drain"),
            row("kubectl oc", "scale").with("--replicas=0"),
            row("argocd", "app|appset|proj delete"),
            row("flux", "uninstall|delete"),
            row("nomad", ".. stop"),
            row("docker", "stack|service rm|remove|down"),
            row(
                "aws",
                "* delete-*|terminate-*|batch-delete-*|purge-queue|schedule-key-deletion|deregister-image",
            )
            .except("sqs delete-message*"),
            row("aws", "ec2|organizations release-address|close-account"),
            row("az", "keyvault .. purge"),
            row("aws", "s3 rb"),
            row("aws", "s3 rm").with("--rec[ursive]"),
            row(
                "gcloud az doctl eksctl hcloud kops fly flyctl wrangler railway",
                ".. delete|destroy|delete-batch",
            )
            .except("config"),
            row("linode-cli scw oci openstack civo vultr-cli copilot", "* .. delete|terminate"),
            row("doctl", ".. rm|del"),
            row("gcloud", "storage rm").with("-r -R --recursive"),
            row("gcloud gsutil", ".. rm gs://*[*]*"),
            row("gsutil s3cmd mc", "rb"),
            row("gsutil s3cmd mc azcopy", "rm|del|remove").with("-r -R --recursive"),
            row("bq", "rm"),
            row("rclone", "purge|delete"),
            row("heroku", "apps:destroy|apps:delete|destroy|addons:destroy"),
            row("gh glab", "repo delete"),
        ],
    },
    Table {
        effect: Effect::Breaks(VOLUME_REMOVAL),
        valued: "-p --profile",
        harmless: "-h",
        rows: &[
            row("podman", "machine rm|reset"),
            row("colima minikube limactl multipass orb orbctl lxc incus ddev", "delete"),
            row("kind", "delete cluster|clusters"),
            row("k3d", "cluster delete"),
            row("lando", "destroy"),
            row("rdctl", "factory-reset"),
        ],
    },
];
