use super::*;

/// Between them they are `/bin/sh` on Linux and macOS.
const SHELLS: [&str; 2] = ["dash", "bash"];

/// Each script prints `[`, the value and `]`, and perhaps a newline.
const CONTEXTS: [&str; 19] = [
    "printf '[%s]' {input}",
    r#"printf %s "[{input}]""#,
    "printf %s '[{input}]'",
    r#"printf %s '['{input}"]""#,
    "echo [{input}]",
    r#"echo -n "[{input}]""#,
    "v={input}; printf '[%s]' \"$v\"",
    "cat <<EOF\n[{input}]\nEOF",
    "cat <<'EOF'\n[{input}]\nEOF\n",
    "cat <<-\"THE END\"\n\t[{input}]\n\tTHE END",
    "cat <<A >/dev/null; cat <<\\B | cat\nit's {input}\nA\n[{input}]\nB",
    r#"printf %s "$(printf '[%s]' '{input}')""#,
    "printf %s \"$(cat <<'EOF'\n[{input}]\nEOF\n)\"",
    "cat <<EOF\n$(printf '[%s]' {input})\nEOF",
    "printf %s \"`printf '[%s]' {input}`\"",
    "# it's {a} comment\nfor v in {input}; do printf '[%s]' \"$v\"; done",
    r#"printf %s "$(case {input} in (x) ;; {input}|y) printf '[%s]' {input};; esac)""#,
    r#"f() { printf '[%s]' "$@"; }; : \" "${x:-a}" $((1 << 2)); f {input}"#,
    r#"if true; then set -- '{input}'; fi; [ $# = 1 ] && printf '[%s]' "$1""#,
];

const PIECES: [&[u8]; 40] = [
    b"'",
    b"\"",
    b"`",
    b"\\",
    b"$",
    b"\n",
    b"\t",
    b" ",
    b"  ",
    b"\r",
    b";",
    b"&",
    b"|",
    b"<",
    b">",
    b"(",
    b")",
    b"*",
    b"~",
    b"#",
    b"$(echo run)",
    b"`echo run`",
    b"${HOME}",
    b"$((1+1))",
    b"${cordon_0}",
    b"{input}",
    b"{previous.output}",
    b"\nEOF\n",
    b"\nZ_END_0\n",
    b"\\n",
    b"\\c",
    b"\\\n",
    b"%s",
    b"-n",
    b"!",
    b".",
    b"a",
    "é€😀".as_bytes(),
    b"\x01\x7f",
    b"\x81\x82\x88\xff",
];

/// SplitMix64.
fn random(state: &mut u64) -> usize {
    *state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let mixed = (*state ^ *state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    (mixed ^ mixed >> 31) as usize >> 1
}

fn parse(source: &str) -> Result<Script, String> {
    let mut faults = Vec::new();
    let script = Script::parse(source, &Earlier::new(), &mut faults);
    faults.pop().map_or(Ok(script), |(_, why)| Err(why))
}

fn printed(shell: &str, source: &str, value: &[u8]) -> Vec<u8> {
    let (mut command, _files) = parse(source).unwrap().command(shell, |_| Ok(value.into())).unwrap();
    let output = command.env("LC_ALL", "C.UTF-8").output().expect("the tests need dash and bash");
    assert!(output.status.success(), "{shell}: {source}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

#[test]
fn any_value_arrives_unchanged_in_each_context() {
    for seed in 0..60 {
        let mut state = seed;
        let piece = |state: &mut u64| match random(state) % 8 {
            0 => vec![(random(state) % 255 + 1) as u8],
            _ => PIECES[random(state) % PIECES.len()].to_vec(),
        };
        // Some are too large for the environment, and for an argument.
        let count = if seed % 30 == 29 { 50_000 } else { seed as usize % 15 };
        let value: Vec<u8> = (0..count).flat_map(|_| piece(&mut state)).collect();
        for (shell, source) in SHELLS.into_iter().flat_map(|shell| CONTEXTS.map(|source| (shell, source))) {
            let printed = printed(shell, source, &value);
            let is_whole =
                printed.strip_suffix(b"\n").unwrap_or(&printed) == [b"[", &value[..], b"]"].concat();
            assert!(
                is_whole,
                "seed {seed} in {shell}: {source}\n{:.300}",
                printed.escape_ascii().to_string()
            );
        }
    }
}

#[test]
fn the_rest_of_the_script_keeps_its_meaning() {
    for (source, expected) in [
        (
            "cat <<'EOF'\n$HOME `a` \\ \\$ \\\n{input} \\{input} ${x} {x}\nEOF\necho $0",
            "$HOME `a` \\ \\$ \\\nV {input} ${x} {x}\nsh\n",
        ),
        ("echo 'a b' | awk '{print}'; echo {input} {input}", "a b\nV V\n"),
        ("input=own; echo ${input} \\{input} '\\{input}'", "own {input} {input}\n"),
        ("cat <<'EOF'\nCómo {input}\nZä\nEOF", "Cómo V\nZä\n"),
        ("cat <<E\na\\\nE\n'{input}'\nE", "aE\n'V'\n"),
        ("{ echo } {input}; }", "} V\n"),
        ("echo {input}; echo $#", "V\n0\n"),
        ("sh -c 'echo \"$1\"' sh {input}", "V\n"),
    ] {
        for shell in SHELLS {
            assert_eq!(String::from_utf8_lossy(&printed(shell, source, b"V")), expected, "{shell}: {source}");
        }
    }
}

#[test]
fn places_that_would_run_a_value_are_refused() {
    let cases: [(&str, &[&str]); 7] = [
        (
            "command position",
            &[
                "{input}",
                "'{input}' a",
                "a; ./{input}",
                "a && \"{input}\"",
                "a | {input}",
                "A=1 {input}",
                "2>&1 {input}",
                "if {input}; then :; fi",
                "echo $({input})",
                "echo \"`{input}`\"",
                "$(echo {input})",
                "({input})",
                "{ {input}; }",
                "f() { {input}; }",
                "{input}=1",
                "case a in a) {input};; esac",
                "for a do {input}; done",
                "! {input}",
                "env -u A B=1 {input}",
                "sudo -u a timeout 5 {input}",
                "exec {input}",
                "xargs -n 1 {input}",
                "find . -exec {input} \\;",
                "sh {input}",
                "python3 {input}",
                ". {input}",
                "cat <<E\n$({input})\nE",
                "cat <<E\nE\n{input}",
                "a \\\n b\n{input}",
            ],
        ),
        (
            "arithmetic",
            &[
                "echo $(({input} + 1))",
                "echo \"$(( (1) + {loop.total} ))\"",
                "(( {input} ))",
                "let a={input}",
                "echo $[{input}]",
                "[[ a && {input} -eq 1 ]]",
                "declare -i a={input}",
                "for ((i = {input};;)); do :; done",
                "cat <<E\n$(({input}))\nE",
                "echo $(( $(echo {input}) ))",
            ],
        ),
        (
            "read as code",
            &[
                "eval {input}",
                "eval 'echo {input}'",
                "eval \"$(echo {input})\"",
                "command eval {input}",
                "\\eval {input}",
                "sh -c {input}",
                "/bin/bash -euo pipefail -c 'echo {input}'",
                "bash -lc \"a {input}\"",
                "docker exec a sh -c 'b {input}'",
                "trap 'rm {input}' EXIT",
                "sh <<E\necho {input}\nE",
                "bash -s a <<'E'\n{input}\nE",
                "echo {input} | sh",
                "echo {input} |\n cat | sudo bash -",
                "cat <<E | sh\n{input}\nE",
                "{ echo {input}; } | sh",
                "(echo {input}) | sh",
                "for a in 1; do echo {input}; done | sh",
                "bash <<< {input}",
                "ssh a ls {input}",
                "su -c {input}",
                "echo {input} | xargs -I% sh -c 'a %'",
                "$SHELL -c \"echo {input}\"",
                "bash -O extglob -c \"echo {input}\"",
                "echo {input} | (cd . && sh)",
                "ssh -T box <<E\n{input}\nE",
                "docker exec -i box sh <<E\n{input}\nE",
                "python3 - <<E\nprint('{input}')\nE",
                "eval \"$(cat <<E\n{input}\nE\n)\"",
            ],
        ),
        (
            "program's source",
            &[
                "python3 -c 'print(\"{input}\")'",
                "uv run python -c {input}",
                "node -e {input}",
                "python3 -W ignore -c {input}",
                "perl -ne {input}",
                "awk -F : '{ print {input} }'",
            ],
        ),
        ("printf's format", &["printf {input}", "printf -- \"a {input}\""]),
        (
            "shells differ",
            &["echo ${a:-{input}}", "echo $'{input}'", "echo \"`echo \\\"{input}\\\"`\"", "a=({input})"],
        ),
        ("drop the `$`", &["echo ${input}", "echo input: inputs/${input}", "echo \"${previous.output}\""]),
    ];
    let others = [
        ("command position", "timeout $T {input}"),
        ("command position", "timeout --signal KILL 5 {input}"),
        ("command position", "time -f %e {input}"),
        ("command position", "a &>b {input}"),
        ("arithmetic", "echo $(( $(grep -c ')' a) + {input} ))"),
        ("read as code", "echo {input} | { cd a; sh; }"),
        ("doesn't parse", "if a; then echo {input}"),
        ("name a variable", "export {input}"),
        ("delimiter", "cat <<{input}"),
        ("not a variable", "echo {nope}"),
        ("not a variable", "echo '{previus.output}'"),
    ];
    for (why, source) in
        cases.iter().flat_map(|(why, all)| all.iter().map(move |source| (*why, *source))).chain(others)
    {
        let said = parse(source).err().unwrap_or_default();
        assert!(said.contains(why), "{source}: {said}");
    }
}

#[test]
fn places_that_take_a_value_as_data_are_not() {
    for source in [
        "A={input} make",
        "env A={input} make {input}",
        "export A={input}",
        "cat < {input} > {input}.out",
        "[ {previous.exitCode} -eq 0 ]",
        "[[ a && {input} == b ]]",
        "bash ./deploy {input}",
        "echo {input} | sh ./deploy",
        "echo {input}; echo a | sh",
        "echo eval sh {input}",
        "echo {input} | xargs sh -c 'ls \"$@\"' sh",
        "python3 -c 'import sys' {input}",
        "python3 - {input} <<'E'\nprint(f'{a.b}')\nE",
        "echo {input} | python3 -m json.tool",
        "awk -v a={input} '{print}' {input}",
        "printf 'pass {loop.iteration}'",
        "command -v {input}",
        "git commit -m {input} && git rev-parse HEAD^{tree} @{u}",
        "sh -c ls # {input}",
        "echo ${HOME} ${#a} {a,b} {1..3}",
        "grep -c {input} sh",
        "awk 'NR=={loop.iteration}' list",
        "timeout {input} true",
        "time (make {input})",
        "repeat 3 {input}",
        "echo {input} | while read -r a; do python3 - \"$a\" <<E\nprint(1)\nE\ndone",
        "bash -n {input}; node --check {input}",
        "python3 - <<'E'\nprint(f'{inputs} {init} {step.name}')\nE",
    ] {
        assert_eq!(parse(source).err(), None, "{source}");
    }
}

#[test]
fn no_script_makes_the_parser_fail() {
    let more: [&[u8]; 12] = [
        b"$(", b"${", b"$((", b"<<", b"<<'EOF'", b"case ", b" in ", b";;", b"[[ ", b"sh -c ", b"echo ", b"=",
    ];
    for mut state in 0..20_000 {
        let pieces = (0..state % 24)
            .flat_map(|_| *[&PIECES[..], &more].concat().get(random(&mut state) % 52).unwrap());
        let source = String::from_utf8_lossy(&pieces.copied().collect::<Vec<_>>()).into_owned();
        if let Ok(script) = parse(&source) {
            assert!(script.variables.is_empty() || script.code.contains("${cordon_0}"), "{source:?}");
        }
    }
    assert!(parse(&("$(\"".repeat(20_000) + "{input}")).is_err());
}
