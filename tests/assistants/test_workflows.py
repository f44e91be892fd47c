"""Workflows whose steps need an assistant."""

import json

import pytest

from support.model import Refusal, Script

# The three examples by which the format was specified.
REVIEW_AND_FIX = """\
description: Review code changes and fix issues found
steps:
- name: review
  command: /code-review
- name: fix
  prompt: |
    Read the code review in reviews/review.md.
    Fix valid issues, skip incorrect suggestions.
    Delete reviews/ when done.
"""
GROUP = """\
steps:
- name: refine
  loop: 3
  steps:
  - name: critique
    prompt: Review the plan critically
  - name: revise
    prompt: Address valid feedback
"""
REFERENCE = """\
steps:
- name: setup
  run: echo "preparing"
- name: review-cycle
  workflow: review-and-fix
- name: deploy
  run: echo "deploying"
"""

ONE_PROMPT = "state: none\nsteps:\n- name: work\n  prompt: Do the task. {input}\n"


def define(world, name, text):
    world.write(world.home / f"customizations/workflows/{name}.yaml", text)


def run(world, *args, script, status=0):
    """What was printed, and the run's record."""
    world.model.script = Script(script)
    printed = world.cordon("run", *args, "--yes", status=status)
    records = (world.home / "runs").glob("*/run.json")
    return printed, json.loads(max(records, key=lambda path: path.stat().st_mtime).read_text())


def names(record):
    return [step["name"] for step in record["steps"]]


def test_review_and_fix(world, assistant):
    world.commit({"sum.py": "a + b\n"})
    world.write(world.project / "sum.py", "a - b\n")
    review, fix = "Review a code change.", "Another reviewer wrote"
    script = {
        fix: [assistant.shell("echo 'a + b # mended' > sum.py"), assistant.write("note.txt"), "I fixed it."],
        review: [assistant.shell("git diff main"), "sum.py:1 subtracts. {input} @sum.py"],
    }
    printed, record = run(world, "review-and-fix", script=script)
    assert "+a - b" in world.model.script.everything(review)
    second = world.model.script.everything(fix)
    assert "sum.py:1 subtracts. {input}" in second and "a - b" not in second
    assert "I fixed it." in printed and record["provider"] == assistant.name
    assert world.git("show", "--format=%s", "--name-only", record["branch"]).split() == [
        *["cordon(fix):", "review-and-fix"],
        *["note.txt", "sum.py"],
    ]
    assert world.git("status", "--porcelain") == " M sum.py\n"


def test_plan_feature(world, assistant):
    world.commit({"app.py": ""})
    verdicts = iter(["A step is missing.\nCONTINUE", "It is whole.\n\n**SATISFIED**"])
    script = {
        "Plan this feature: export": [assistant.shell("echo draft > PLAN.md")],
        "Below is a critique": [assistant.shell("echo revised >> PLAN.md")],
        "PLAN.md is a plan for": ["It lacks tests."],
        "Could an engineer": [lambda _: next(verdicts)],
    }
    printed, record = run(world, "plan-feature", "export", script=script)
    assert "draft\nrevised\nrevised\n" in printed
    assert names(record) == ["request", "draft", *["critique", "revise", "until"] * 2, "show"]
    assert "It lacks tests." in world.model.script.everything("Below is a critique")
    assert "name the feature" in run(world, "plan-feature", script={}, status=1)[0]


@pytest.mark.only("claude")
def test_the_examples_run_as_written(world, assistant):
    world.commit({"app.py": ""})
    for name, text in {"review-and-fix": REVIEW_AND_FIX, "group": GROUP, "reference": REFERENCE}.items():
        define(world, name, text)
    script = {
        "Review a code change.": [assistant.shell("mkdir reviews && echo finding > reviews/review.md")],
        "Read the code review in": [assistant.shell("mv reviews/review.md app.py && rmdir reviews")],
    }
    record = run(world, "review-and-fix", script=script)[1]
    assert world.git("show", f"{record['branch']}:app.py") == "finding\n"
    printed, record = run(world, "reference", script=script)
    assert names(record) == ["setup", "review", "fix", "deploy"] and "deploying" in printed

    record = run(world, "group", script={"Review the plan critically": [], "Address valid feedback": []})[1]
    assert names(record) == ["critique", "revise"] * 3
    assert "Review the plan" not in world.model.script.everything("Address valid feedback")


def test_a_step_whose_edit_is_refused_fails(world, assistant):
    define(world, "w", ONE_PROMPT)
    printed, record = run(world, "w", script={"Do the task.": [assistant.write("LOCKED")]}, status=1)
    assert "edits were refused" in printed and "LOCKED" in printed
    assert (record["status"], world.files()) == ("failed", set())


def test_the_guard_refuses_what_it_would_ask_about(world, assistant):
    define(world, "w", ONE_PROMPT)
    calls = [assistant.shell(f"touch {name}") for name in ["DENYME", "ASKME", "allowed"]]
    printed = run(world, "w", script={"Do the task.": calls})[0]
    assert world.files() == {"allowed"}
    assert "was refused `touch DENYME`" in printed and "was refused `touch ASKME`" in printed


@pytest.mark.only("claude", "opencode")
def test_edits_stay_in_the_working_folder(world, assistant):
    define(world, "w", ONE_PROMPT)
    outside = world.user / "outside.txt"
    printed = run(world, "w", script={"Do the task.": [assistant.write(outside)]}, status=1)[0]
    assert "edits were refused" in printed and not outside.exists()


def test_a_models_failure_fails_the_step_and_the_run_resumes(world):
    define(world, "w", ONE_PROMPT)
    printed = run(world, "w", script={"Do the task.": [Refusal("Out of quota")]}, status=1)[0]
    assert "Out of quota" in printed
    assert "Done now." in run(world, "--resume", script={"Do the task.": ["Done now."]})[0]


def test_a_prompt_may_be_larger_than_an_argument(world):
    steps = "- {name: a, run: seq 30000}\n- name: b\n  prompt: Do the task. {previous.output}"
    define(world, "w", f"state: none\nsteps:\n{steps}")
    run(world, "w", script={"Do the task.": []})
    assert "\n".join(map(str, range(1, 30001))) in world.model.script.everything("Do the task.")


@pytest.mark.only("pi")
def test_the_user_agrees_once(world):
    define(world, "w", ONE_PROMPT)
    world.model.script = Script({"Do the task.": []})
    assert "give it with --yes" in world.cordon("run", "w", status=1)
    assert world.converse(["run", "w"], {"[y/N]": "n"})[0] == 1
    assert not world.model.script.requests["Do the task."]
    status, shown = world.converse(["run", "w"], {"[y/N]": "y"})
    assert status == 0 and "It has no permission modes" in shown
    assert "nobody to ask" not in world.cordon("run", "w")


@pytest.mark.only("claude")
def test_an_assistant_without_its_hooks_is_not_started(world):
    define(world, "w", ONE_PROMPT)
    world.write(world.user / ".claude/settings.json", "{}")
    world.model.script = Script({"Do the task.": []})
    assert "cordon" in world.cordon("run", "w", "--yes", status=1)
    assert not world.model.script.requests["Do the task."]
