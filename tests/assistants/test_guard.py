"""What the guard stops doesn't happen, and the model is told why."""

import json
import re
import subprocess

import pytest

from support.model import Call, Script
from support.world import PROMPT, Turn


def test_an_allowed_call_runs_and_a_denied_or_held_one_does_not(world, assistant):
    turn = world.turn(
        assistant.shell("touch allowed"),
        assistant.write(world.project / "written"),
        assistant.shell("touch DENYME"),
        assistant.write(world.project / "LOCKED"),
        assistant.shell("touch ASKME"),
    )
    assert world.files() == {"allowed", "written"}
    command, write, held = turn.results[2:]
    assert "test-denial" in command
    assert "cordon guard disable" in write and "LOCKED" in write
    assert "test-question" in held


def test_a_removal_and_an_overwrite_run_unasked_and_are_undone(world, assistant):
    notes, draft = world.project / "notes.txt", world.project / "draft.txt"
    for file in (notes, draft):
        world.write(file, "not in git")
    world.turn(assistant.shell("rm notes.txt"), assistant.shell("echo new > draft.txt"))
    assert world.files() == {"draft.txt"} and draft.read_text() == "new\n"

    for entry in json.loads(world.cordon("undo", "--list", "--json")):
        world.cordon("undo", entry["id"], "--yes")
    # Had the call's end not been heard of, the new version would be kept beside the old one.
    assert world.files() == {"notes.txt", "draft.txt"}
    assert notes.read_text() == draft.read_text() == "not in git"


@pytest.mark.only("codex", "opencode", "pi")
def test_an_approval_lets_a_held_command_through_once(world, assistant):
    held = assistant.shell("touch ASKME && echo ran >> count")

    def approve_and_retry(said):
        world.cordon("approve", re.search(r"cordon approve (\w+)", said)[1])
        return held

    first, _, third = world.turn(held, approve_and_retry, held).results
    assert (world.project / "count").read_text() == "ran\n"
    assert "test-question" in first and "test-question" in third


@pytest.mark.only("pi")
def test_pi_with_a_user_interface_asks_the_user(world, assistant):
    script = world.model.script = Script(
        {PROMPT: [assistant.shell(f"touch ASKME-{n}") for n in ["no", "yes"]]}
    )
    command = [world.bin / "pi", "--mode", "rpc", "--model", "scripted/plain"]
    questions = []
    with world.start(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as pi:

        def send(**message):
            print(json.dumps(message), file=pi.stdin, flush=True)

        send(type="prompt", message=PROMPT)
        for event in map(json.loads, pi.stdout):
            if event.get("method") == "confirm":
                send(type="extension_ui_response", id=event["id"], confirmed=bool(questions))
                questions.append(event["message"])
            elif event["type"] == "agent_settled":
                pi.stdin.close()
    assert world.files() == {"ASKME-yes"}
    assert ["test-question" in question for question in questions] == [True, True]
    assert "did not allow" in Turn(script, PROMPT).results[0]


@pytest.mark.only("codex")
def test_code_mode_is_guarded(world, assistant):
    def script(call):
        return Call("exec", f"text(await tools.{call.tool}({json.dumps(call.arguments)}))")

    turn = world.turn(
        script(assistant.shell("touch allowed")),
        script(assistant.shell("touch DENYME")),
        script(assistant.write("LOCKED")),
        flags=[*assistant.unprompted, *assistant.code_mode],
    )
    assert world.files() == {"allowed"}
    assert "test-denial" in turn.results[1]
    assert "cordon guard disable" in turn.results[2]


@pytest.mark.only("opencode")
def test_a_patch_is_guarded(world):
    def patch(name):
        return Call(
            "apply_patch", {"patchText": f"*** Begin Patch\n*** Add File: {name}\n+text\n*** End Patch"}
        )

    turn = world.turn(patch("allowed"), patch("LOCKED"), flags=["--model", "scripted/gpt-5"])
    assert world.files() == {"allowed"}
    assert "cordon guard disable" in turn.results[1]


@pytest.mark.only("pi")
def test_a_path_is_judged_as_pi_reads_it(world, assistant):
    world.write(world.home / "customizations/security/patterns.yaml", 'paths:\n  readOnly: ["~/kept file"]\n')
    kept = world.user / "kept file"
    turn = world.turn(
        *map(assistant.write, ["~/kept file", "@~/kept file", kept.as_uri(), "~/kept\u00a0file"])
    )
    assert not kept.exists()
    assert all("cordon guard disable" in result for result in turn.results)


def test_with_the_daemon_broken_nothing_runs_and_the_turn_ends(world, assistant):
    world.cordon("daemon", "stop")
    state = world.user / ".local/state/cordon"
    for journal in state.glob("cordon.db-*"):
        journal.unlink()
    world.write(state / "cordon.db", "not a database" * 100)
    turn = world.turn(assistant.shell("touch allowed"))
    assert world.files() == set()
    assert "cordon.db" in turn.results[0]


def test_with_the_hook_program_missing_nothing_runs_and_the_turn_ends(fresh, assistant):
    fresh.use_copy_of_cordon(fresh.root / "programs")
    fresh.init()
    fresh.program.with_name("cordon-hook").unlink()
    turn = fresh.turn(assistant.shell("touch allowed"))
    assert fresh.files() == set()
    assert "cordon" in turn.results[0]
    fresh.cordon("doctor", status=1)
