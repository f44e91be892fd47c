"""An assistant in a tmux pane says what it is doing, and drives another pane."""

import json
import subprocess

import pytest

from support.world import PROMPT, eventually


@pytest.fixture
def tmux(world):
    """A server with the panes `agent`, which the assistant is taken to run in, and `shell`."""

    def run(*arguments):
        command = ["tmux", "-f", "/dev/null", *arguments]
        return subprocess.check_output(command, env=world.env, cwd=world.project, text=True).strip()

    where = run("new-session", "-dP", "-F", "#{socket_path},#{pid},0", "-s", "agent", "cat")
    run("new-session", "-d", "-s", "shell", "exec bash --norc")
    world.cordon("daemon", "stop")
    world.env |= {"TMUX": where, "TMUX_PANE": "%0"}
    yield run
    run("kill-server")


def test_a_turn_is_working_and_then_done(world, assistant, tmux):
    def while_working(_):
        world.cordon("wait", "agent-status", "agent", "--status", "working")
        return assistant.shell("true")

    world.turn(assistant.shell("true"), while_working)
    world.cordon("wait", "agent-status", "agent", "--status", "done")


@pytest.mark.only("claude", "opencode")
def test_a_question_for_the_user_is_blocked(world, assistant, tmux):
    log = world.root / "states"
    tmux("set-hook", "-g", "after-set-option", f"run-shell 'echo #{{hook_argument_1}} >> {log}'")
    world.env["OPENCODE_PERMISSION"] = '{"bash": "ask"}'
    world.attempt({PROMPT: [assistant.shell("touch asked")]}, flags=assistant.prompted)
    eventually(lambda: log.exists() and "blocked:" in log.read_text())


def test_it_types_into_another_pane_as_itself_and_gets_the_output(world, assistant, tmux):
    world.cordon("automation", "servers", "add")
    found = json.loads(world.cordon("automation", "panes", "--json"))
    [target] = [pane["endpoint"] for pane in found["panes"] if pane["sessionName"] == "shell"]
    intent = {"kind": "send", "target": target, "text": "echo $((6 * 7))-done; (exit 3)", "enter": True}

    def result(said):
        return json.JSONDecoder().raw_decode(said[said.index('{"version"') :])[0]

    def execute(said):
        return assistant.tool("tmux_execute", handle=result(said)["handle"], intent=result(said)["intent"])

    def wait(said):
        return assistant.tool("tmux_wait", handle=result(said)["handle"])

    waited = world.turn(assistant.tool("tmux_prepare", intent=intent), execute, wait).results[-1]
    assert "42-done" in waited and '"exitStatus":3' in waited
    assert f"from {found['source']['semanticPaneId']}" in world.cordon("audit", "--kind", "pane")
