//! A workflow is checked whole before any step runs.

use crate::support::*;

#[test]
fn a_fault_is_reported_with_its_line() {
    let world = World::new();
    for (step, line, why) in [
        ("name: b\n  rn: ls", 5, "a step has no key `rn` (did you mean `run`?)"),
        ("run: ls", 4, "a step needs a `name`"),
        ("name: A\n  run: ls", 4, "an earlier step is also named `A`"),
        ("name: ../b\n  run: ls", 4, "no dot, slash or brace"),
        ("name: b\n  run: ls\n  prompt: x", 5, "has both `prompt` and `run`"),
        (
            "name: b\n  run: |\n    ls\n\n    ls {inptu}",
            8,
            "`{inptu}` is not a variable (did you mean `input`?)",
        ),
        ("name: b\n  prompt: Read {steps.c.output}", 5, "names no earlier step"),
        (
            "name: b\n  steps:\n  - name: c\n    run: echo {steps.a.output}",
            7,
            "only those before it in its own list",
        ),
        ("name: b\n  run: '{input} --help'", 5, "command position"),
        ("name: b\n  run: echo $(({input} + 1))", 5, "arithmetic"),
        ("name: b\n  run: eval \"{input}\"", 5, "read as code"),
        ("name: b\n  run: sh -c 'echo {input}'", 5, "read as code"),
        ("name: b\n  run: ls\n  loop: 2", 6, "`loop` goes with `steps` or `workflow`"),
        ("name: b\n  run: ls\n  timeout: soon", 6, "`soon` is not a valid timeout"),
        ("name: b\n  run: ls\n  allow-failure: maybe", 6, "true or false"),
        ("name: b\n  run: ls\n  run: ls", 6, "`run` is already on line 5"),
        ("name: b\n  run: echo a: b", 5, "not valid YAML"),
        ("name: b\n  command: /code-reveiw", 5, "did you mean `code-review`"),
        ("name: b\n  workflow: absent", 5, "there is no workflow `absent`"),
        ("name: b\n  workflow: w", 5, "without end: w → w"),
        ("name: b\n  run: ls\nuntil: {run: ls}", 6, "`until` needs `loop`"),
        ("name: b\n  run: ls\nloop: 0", 6, "a whole number from 1"),
        ("name: b\n  run: ls\nstat: none", 6, "did you mean `state`"),
        ("name: b\n  run: ls\ncwd: [/elsewhere]", 6, "`cwd` limits this workflow to other projects"),
    ] {
        let failed = world.steps(&format!("\n- {{name: a, run: touch made}}\n- {step}\n"), "").fails(why);
        let place = format!("~/.config/cordon/customizations/workflows/w.yaml:{line}: ");
        assert_has(failed.err.lines().find(|own| own.contains(why)).unwrap(), place);
    }
    assert!(!world.has("made") && world.runs().is_empty());
}

#[test]
fn faults_in_all_files_are_reported_at_once() {
    let world = World::new();
    world.workflow("b", "steps:\n- {name: x, workflow: c}");
    world.workflow("c", "steps:\n- {name: x, run: ls}\n- {name: y, workflow: b}");
    let failed = world.steps("\n- {name: x, workflow: b}\n- {name: y}", "").fails("w has 2 faults");
    assert_has(&failed.err, "c.yaml:3: these refer to each other without end: b → c → b");
    assert_has(&failed.err, "w.yaml:4: a step needs one of");
    assert_has(world.run("run --list").ok().err, "c.yaml:3:");
}

#[test]
fn a_file_that_multiplies_itself_is_refused() {
    let world = World::new();
    world.workflow("l0", "steps: [{name: a, run: ls}]");
    for level in 1..8 {
        let steps: String =
            (0..10).map(|step| format!("\n- {{name: s{step}, workflow: l{}}}", level - 1)).collect();
        world.workflow(&format!("l{level}"), &format!("steps:{steps}"));
    }
    world.run("run l7").fails("may have 100000 steps");
    let aliases: String = (1..30).map(|at| format!("\n- &a{at} [*a{0}, *a{0}, *a{0}]", at - 1)).collect();
    world.steps(&format!("\n- &a0 x{aliases}"), "").fails("larger than 8MiB");
    world.steps(&format!(" {}{}", "[".repeat(9000), "]".repeat(9000)), "").fails("nests more than 64 deep");
    world.steps(&"#".repeat(2 << 20), "").fails("1MiB");
}

#[test]
fn a_file_loads_as_editors_save_it() {
    let world = World::new();
    world.workflow("w", "\u{feff}---\r\nstate: none\r\nsteps:\r\n  - name: 1\r\n    run: |\r\n      echo a\r\n      echo b\r\n...\r\n");
    world.run("run w").gives("a\nb");
}

#[test]
fn what_a_run_lacks_is_named_before_it_starts() {
    let world = World::new();
    world.run("run reveiw-and-fix").fails("did you mean `review-and-fix`");
    world.run("run review-and-fix").fails("the line `state: none`");
    world.git("init -q");
    world.run("run review-and-fix").fails("commit");
    world.steps("\n- {name: a, run: touch made}\n- {name: b, prompt: Think}", "").fails("run: cordon init");
    world.run("run w --provider pi").fails("Pi is not on the PATH");
    world.run("run w --provider gemini").misuses("claude");
    world.run("run --resume").fails("this project has no run to resume");
    assert!(!world.has("made") && world.runs().is_empty());
}
