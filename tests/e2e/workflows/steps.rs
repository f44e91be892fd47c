//! Variables, loops, groups and references.

use super::record;
use crate::support::*;

#[test]
fn values_pass_between_steps() {
    let world = World::new();
    let steps = r#"
- name: first
  run: printf '%s|%s|%s' {input} "{previous.output}" {previous.exitCode}
- name: test
  allow-failure: true
  run: echo out; echo err >&2; exit 3
- name: last
  run: printf '%s,' {steps.first.output} {steps.first.exitCode} {previous.output} {previous.exitCode} {loop.iteration} {loop.total}
"#;
    world.steps(steps, "two words").gives("two words||,0,out\n\n[stderr]\nerr\n,3,1,1,");
    let record = record(&world);
    assert_eq!(
        ["workflow", "input", "branch", "totalIterations", "completedIterations", "status"]
            .map(|key| &record[key]),
        [&json!("w"), &json!("two words"), &Value::Null, &json!(1), &json!(1), &json!("completed")]
    );
    let step = &record["steps"][1];
    assert_eq!(
        ["name", "type", "exitCode", "output", "iteration"].map(|key| &step[key]),
        [&json!("test"), &json!("run"), &json!(3), &json!("out\n\n[stderr]\nerr\n"), &json!(1)]
    );
    assert!(step["durationMs"].is_u64() && record["startedAt"].as_str() <= record["completedAt"].as_str());
    assert_eq!(world.read(world.runs()[0].join("first.out")), "two words||");
}

#[test]
fn a_value_is_never_run_or_expanded_again() {
    let world = World::new();
    let value = "$(touch made) `touch made`; touch made '\" {previous.output} {input} \\n *\nEOF\n";
    world.workflow(
        "w",
        r#"
state: none
steps:
- name: bare
  run: printf %s {input}
- name: quoted
  run: |
    printf %s "{previous.output}" '{previous.output}'
    cat <<'EOF'
    {input}
    EOF
"#,
    );
    assert_eq!(Ran::of(world.command(&["run", "w", value]), "").ok().out, value.repeat(3) + "\n");
    assert!(!world.has("made"));
}

#[test]
fn output_larger_than_an_argument_passes() {
    let world = World::new();
    let steps = r#"
- name: large
  run: yes "it's \$x" | head -c 5000000
- name: compare
  run: printf %s {previous.output} | cmp - {previous.file} && wc -c <{steps.large.file}
"#;
    assert_eq!(world.steps(steps, "").ok().out.trim(), "5000000");
    let large = &record(&world)["steps"][0];
    assert_eq!((large["output"].as_str().unwrap().len(), &large["outputIsCut"]), (64 << 10, &json!(true)));
    world
        .steps("\n- {name: a, run: printf 'a\\0b'}\n- name: b\n  run: echo {previous.output}", "")
        .fails("NUL byte");
}

#[test]
fn a_failure_ends_the_run_and_shows_the_output() {
    let world = World::new();
    let failed = world
        .steps("\n- {name: build, run: echo no such target >&2; exit 7}\n- {name: b, run: touch made}", "");
    assert_has(failed.fails("build failed: it exited with 7").err, "| no such target");
    assert!(!world.has("made"));
    assert_eq!(
        (&record(&world)["status"], &record(&world)["completedIterations"]),
        (&json!("failed"), &json!(0))
    );
}

#[test]
fn a_loop_carries_the_previous_step_over() {
    let world = World::new();
    let steps =
        "\n- name: add\n  run: printf '%s %s/%s' {previous.output} {loop.iteration} {loop.total}\nloop: 2";
    world.steps(steps, "").gives(" 1/2 2/2");
    world.steps(steps, "--loop 3").gives(" 1/3 2/3 3/3");
    assert_eq!(world.read(world.runs()[1].join("iter-2/add.out")), " 1/3 2/3");
    assert_eq!(record(&world)["completedIterations"], 3);
    world.run("run w --loop 0").misuses("--loop");
}

#[test]
fn until_ends_a_loop() {
    let world = World::new();
    let steps = "\n- name: count\n  run: echo {loop.iteration}\nloop: 5\nuntil:\n  run: test {loop.iteration} = {input}";
    world.steps(steps, "3").gives("3");
    assert_eq!(
        (&record(&world)["satisfiedAt"], world.runs()[0].join("iter-3/until.out").exists()),
        (&json!(3), true)
    );
    assert_has(world.steps(steps, "9").ok().err, "`until` didn't hold in 5 passes");
    assert_eq!(record(&world)["satisfiedAt"], Value::Null);
}

#[test]
fn groups_and_references_have_their_own_scope() {
    let world = World::new();
    world.workflow(
        "inner",
        "loop: 2\nsteps:\n- name: a\n  run: printf %s {previous.output} {input}{loop.iteration}",
    );
    let steps = r#"
- {name: a, run: printf outer}
- name: refine
  loop: 2
  steps:
  - name: a
    run: printf inner{loop.iteration}
  - name: b
    run: printf %s {steps.a.output}
- {name: other, workflow: inner}
- name: end
  run: echo {steps.a.output} {steps.refine.output} {steps.other.output} {loop.total}
"#;
    world.steps(steps, "x").gives("outer inner2 inner2x1x2 1");
    assert_eq!(world.read(world.runs()[0].join("refine/iter-1/b.out")), "inner1");
}

#[test]
fn a_group_may_fail_as_a_whole() {
    let world = World::new();
    let steps = r#"
- name: group
  allow-failure: true
  steps: [{name: a, run: exit 4}, {name: b, run: touch made}]
- name: end
  run: echo {steps.group.exitCode}
"#;
    world.steps(steps, "").gives("4");
    assert!(!world.has("made"));
}

#[test]
fn a_timeout_ends_the_step_with_its_children() {
    let world = World::new();
    let steps = "\n- name: slow\n  timeout: 2s\n  run: sleep 600 & echo $! >pid; wait";
    world.steps(steps, "").fails("slow failed: it ran out of time; give it more with `timeout`");
    assert!(!is_running(world.read("pid").trim().parse().unwrap()));
    assert_eq!(record(&world)["steps"][0]["exitCode"], 124);
    world
        .steps("\n- {name: all, timeout: 100ms, steps: [{name: a, allow-failure: true, run: sleep 600}]}", "")
        .fails("ran out of time");
}

#[test]
fn a_server_lasts_for_later_steps_and_ends_with_the_run() {
    let world = World::new();
    world
        .steps(
            "\n- {name: a, run: timeout 600 sleep 600 & echo $! >pid}\n- {name: b, run: kill -0 $(cat pid)}",
            "",
        )
        .ok();
    assert!(!is_running(world.read("pid").trim().parse().unwrap()));
}

#[test]
fn a_tool_step_calls_a_sandboxed_tool() {
    let world = World::with_probe("");
    let steps = |op| format!("\n- name: a\n  tool: probe_act\n  input: {{op: {op}, a: '<{{input}}>', n: 2}}");
    world.steps(&steps("repeat"), "\"}").gives("<\"}><\"}>");
    world.steps(&steps("fail"), "x").fails("<x>");
    world.write("a.txt", "private");
    let reading = format!(
        "\n- {{name: a, tool: probe_file, input: {{op: read, a: {}/a.txt}}}}",
        world.project.display()
    );
    world.steps(&reading, "").fails("which it was not granted");
    world
        .steps("\n- {name: a, tool: probe_akt}", "")
        .fails("w.yaml:3: there is no tool `probe_akt` (did you mean");
}

#[test]
fn a_dry_run_runs_nothing() {
    let world = World::new();
    let steps = "\n- {name: a, run: touch made, timeout: 90}\n- {name: g, loop: 2, steps: [{name: b, prompt: Think}]}";
    world.steps(steps, "--dry-run").gives(
        "w would run once, in this folder:\n  a (run, within 1m 30s)\n    | touch made\n  g (group, 2 times)\n    b (prompt)\n      | Think",
    );
    assert_eq!(world.json("run w --dry-run")["steps"][1]["steps"][0]["type"], "prompt");
    assert!(!world.has("made") && world.runs().is_empty());
}

#[test]
fn the_users_workflow_overrides_a_shipped_one() {
    let world = World::new();
    let listed = || -> Vec<_> {
        let all = world.json("run --list");
        all.as_array().unwrap().iter().map(|own| json!([own["name"], own["source"], own["fault"]])).collect()
    };
    assert_eq!(
        listed(),
        [json!(["plan-feature", "system", null]), json!(["review-and-fix", "system", null])]
    );
    world.workflow("review-and-fix", "state: none\nsteps: [{name: a, run: echo mine}]");
    assert_eq!(listed()[1], json!(["review-and-fix", "customizations", null]));
    world.run("run review-and-fix").gives("mine");
}

#[test]
fn a_terminal_shows_what_a_step_is_doing() {
    let world = World::new();
    world.workflow("w", "state: none\nsteps: [{name: build, run: echo linking; sleep 2; echo done}]");
    let (code, shown) = terminal::converse(world.command(&["run", "w"]), &[]);
    assert_eq!(code, 0);
    assert_has(&shown, "s)  linking");
    assert_has(&shown, "ok      build");
}

#[test]
fn writing_to_the_streams_by_name_loses_nothing() {
    let steps = "\n- name: 'all: of it'\n  run: echo 1; echo 2 >/dev/stdout; echo 3 >&2; echo 4 >/dev/stderr\n- name: b\n  run: 'printf %s {steps.all: of it.output}'";
    World::new().steps(steps, "").gives("1\n2\n\n[stderr]\n3\n4");
}
