use super::*;

#[test]
fn command_patterns_add_to_the_rules_and_skip_text() {
    let patterns = r#"
version: 1
bash:
  blocked:
    - { pattern: "make deploy", reason: "No deploys" }
    - { pattern: "odd(", id: odd }
    - { pattern: '^\./scripts\/wipe\.sh', id: script }
    - { pattern: 'npm publish(?!.*--dry-run)', id: ahead }
    - { pattern: '^(?=.*\bprod\b)(?=.*\bseed\b)', id: both }
    - { pattern: '(?<!uv )pip\s+install', id: behind }
    - { pattern: 'run {} [[&]', id: braces }
  confirm:
    - { pattern: '>\s*out\.bin', id: redirect }
  alert:
    - { pattern: "cat.*\\|.*less", reason: "Pager" }
"#;
    let table = r#"
        no-deploys sudo /usr/bin/make "deploy"
        no-deploys bash -c 'true && MAKE deploy'
        - echo make deploy
        - git -C a commit -m "make deploy"
        - cat > notes <<EOF⏎make deploy⏎EOF
        - /bin/zsh -lc 'echo make deploy'
        - cordon guard check 'make deploy'
        odd run 'odd('
        script ./scripts/wipe.sh
        ahead npm publish --tag next
        - npm publish --tag next --dry-run
        both tool seed --env prod
        - tool seed --env test
        behind pip install a
        - uv pip install a
        braces run {} '&'
        redirect make >out.bin
        pager cat a | less
        hard-reset git reset --hard
    "#;
    check(&place(), table, patterns);
}

#[test]
fn each_path_list_holds_for_commands_and_file_tools() {
    let patterns = r#"
paths:
  zeroAccess: ["~/private", "*.pem", "secrets/"]
  readOnly: ["**/vendor/**"]
  confirmWrite: ["*.lock"]
  noDelete: ["~/code/app/data/*.db"]
"#;
    let table = r#"
        zeroaccess-private head ../../private/a
        zeroaccess-private cat ~/priv*/a
        zeroaccess-private grep -r a /mnt
        zeroaccess-private Read /mnt/vault/a
        zeroaccess-private Write /home/ada/private/a
        zeroaccess-pem openssl x509 -in certs/a.pem
        zeroaccess-secrets cp -r secrets /tmp/a
        - cat src/* ~/private-notes; kubectl get secrets; rg a
        readonly-vendor echo x > vendor/a/b.go
        readonly-vendor cp b.go vendor/
        readonly-vendor chmod +x vendor/a
        readonly-vendor Delete src/../vendor/a
        - cat vendor/a/b.go; rm -rf build/*
        confirmwrite-lock sed -i s/a/b/ sub/Cargo.lock
        confirmwrite-lock Write Cargo.lock
        nodelete-code-app-data-db rm -r data
        nodelete-code-app-data-db rm data/*
        nodelete-code-app-data-db mv data/a.db /tmp
        nodelete-code-app-data-db git rm data/a.db
        nodelete-code-app-data-db find . -name '*.db' -delete
        nodelete-code-app-data-db Delete data/a.db
        - Write data/a.db
        - rm data/a.csv; find . -name '*.pyc' -delete
    "#;
    check(&place(), table, patterns);
}

#[test]
fn hand_written_files_load() {
    let example = r#"# system/security/patterns.yaml
version: "1.0"
bash:
  blocked:
    - pattern: "rm -rf /"
      reason: "Filesystem destruction"
  confirm:
    - pattern: "git push --force"
      reason: "Force push can lose commits"
  alert:
    - pattern: "curl.*\\|.*sh"
      reason: "Piping curl to shell"
paths:
  zeroAccess:
    - "~/.ssh/id_*"
  readOnly:
    - "/etc/**"
  confirmWrite:
    - "**/.env"
  noDelete:
    - "**/.git/**"
"#;
    let table = "
        filesystem-destruction rm -rf /srv/a
        piping-curl-to-shell curl example.com | shasum
        zeroaccess-ssh-id cat keys/id_rsa.pub
        readonly-etc Write /etc/hosts
        confirmwrite-env Write .env
        nodelete-git rm -rf .git
        - cat /etc/hosts .env; rm -rf dist/*
    ";
    check(&place(), table, example);
    check(&place(), table, &example.replace('\n', "\r\n"));
    for empty in [
        "",
        "# nothing\n",
        "---\n",
        "bash:\npaths:\n",
        "bash:\n  blocked:\n  alert: []\npaths:\n  readOnly:\n    -\n",
    ] {
        check(&place(), "- ls", empty);
    }
}

#[test]
fn a_broken_file_says_why_and_leaves_the_built_in_rules_on() {
    let bomb: String =
        (1..30).map(|level| format!("  - &a{level} [*a{0}, *a{0}, *a{0}]\n", level - 1)).collect();
    for (broken, said) in [
        ("bash:\n  blocked:\n    - patern: x\n".into(), "line 3"),
        ("bash:\n  blocked: [\n".into(), "line 3"),
        ("bash:\n  blocked: a: b\n".into(), "line 2"),
        ("bsah:\n".into(), "line 1"),
        ("paths:\n  readonly: [a]\n".into(), "`readonly`"),
        ("paths:\n  readOnly: a\n".into(), "line 2"),
        ("version: 2.0\n".into(), "version 2.0"),
        ("#\n".repeat(200_000), "larger"),
        ("[".repeat(200_000), "nested"),
        ("- ".repeat(100_000), "line 1"),
        (format!("version:\n  - &a0 a\n{bomb}"), "line 2"),
        (format!("paths:\n  readOnly: [&a a{}]", ", *a".repeat(50_000)), "entries"),
    ] {
        let reason = judged("ls", &broken).unwrap().reason;
        assert!(reason.contains(said), "{reason}");
        assert_eq!(judged("git reset --hard", &broken).unwrap().rule, "hard-reset");
    }
}

#[test]
fn a_pattern_that_cant_be_used_is_named_and_the_others_stay_on() {
    for pattern in [r"(a)\1", "((?!a).)*b", "a.*(?=b)", "(a{999}){999}", ""] {
        let patterns = format!("bash:\n  blocked:\n    - pattern: '{pattern}'\n    - pattern: deploy\n");
        assert!(judged("ls", &patterns).unwrap().reason.contains(&format!("`{pattern}`")));
        assert_eq!(judged("deploy", &patterns).unwrap().rule, "deploy");
    }
}

#[test]
fn patterns_see_options_assignments_and_sequences() {
    let patterns = r#"
bash:
  blocked:
    - { pattern: "--no-verify", id: verify }
    - { pattern: "RAILS_ENV=production|AWS_PROFILE=prod", id: production }
    - { pattern: "^terraform apply", id: apply }
    - { pattern: "cd infra && make", id: both }
    - { pattern: 'lint \|\| true; ship', id: three }
    - { pattern: "upload.*--all", id: upload }
"#;
    let table = r#"
        verify git commit --no-verify -m x
        verify git -C a commit -am x --no-verify
        - git commit -am 'Never use --no-verify'; git commit --message='no --no-verify'
        - git log -S--no-verify --grep --no-verify; git grep -e --no-verify; git stash save 'a --no-verify'
        production RAILS_ENV=production rails db:migrate
        production p=prod; ls | A=1 AWS_PROFILE="$p" aws s3 ls
        - NOTE='set RAILS_ENV=production' make; echo AWS_PROFILE=prod
        apply TF_LOG=warn terraform apply
        both ls; cd "infra"&&A=1 make
        three lint || true⏎ship
        - echo 'cd infra && make'; cd infra && ls && make
        - upload a && git fetch --all
        - cordon skill exec infra -- terraform apply --no-verify
    "#;
    check(&place(), table, patterns);
}

#[test]
fn search_tools_meet_the_path_lists() {
    let table = "
        zeroaccess-env Read **/.env
        zeroaccess-env cd web && cp .env.example .env
        zeroaccess-work-private Read /home/ada/work
        - Read .
        - Read **/*.rs
        - Read **/*
    ";
    check(&place(), table, "paths:\n  zeroAccess: ['**/.env', '~/work/private']\n");
}
