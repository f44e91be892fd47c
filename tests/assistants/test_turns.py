"""A hook keeps a prompt from the model, and has an assistant go on at the end of its turn."""

import socket
import subprocess

import pytest

from support.model import ANSWER, Script, text_in
from support.world import PROMPT, eventually

KEY = "sk-test-0123456789"


def test_a_denied_prompt_never_reaches_the_model(fresh, assistant):
    world = fresh
    world.init(memory=True)
    world.install("hook", "--grant=hook:prompt.submit")
    world.cordon("ext", "config", "hook", f"answer=stop-prompt:{KEY}")
    world.turn()
    resuming = [*assistant.unprompted, *assistant.resume]
    for flags in [resuming, None]:
        _, printed = world.attempt({KEY: []}, f"Deploy with {KEY}", flags)
        # Without its interactive screen, Codex says only that a hook has blocked the prompt.
        assert ("Blocked" if assistant.name == "codex" else "It holds a key.") in printed
        world.turn(prompt="Go on.", flags=resuming)
    assert KEY not in text_in(world.model.requests)


@pytest.mark.only("claude", "codex", "pi")
@pytest.mark.parametrize(("wanted", "rounds"), [(2, 2), (100, 8)])
def test_a_hook_has_the_assistant_go_on(world, wanted, rounds):
    world.install("hook", "--grant=hook:turn.end")
    world.cordon("ext", "config", "hook", f"answer=go-on:{wanted}")
    turn = world.turn()
    assert len(turn.script.requests[PROMPT]) == rounds + 1
    assert f"Round {rounds} follows {ANSWER}" in turn.everything


@pytest.mark.only("opencode")
def test_opencode_goes_on_in_a_session_that_stays_open(world, assistant):
    world.install("hook", "--grant=hook:turn.end")
    world.cordon("ext", "config", "hook", "answer=go-on:100")
    status, printed = world.attempt({PROMPT: []})
    assert status == 0 and "only in a session that stays open" in printed

    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    with world.start(
        [world.bin / "opencode", "serve", "--port", str(port)], stdout=subprocess.PIPE
    ) as server:
        assert any("listening" in line for line in server.stdout)
        world.model.script = Script({PROMPT: []})
        world.run(
            [world.bin / "opencode", *assistant.headless, "--attach", f"http://127.0.0.1:{port}"], PROMPT
        )
        eventually(lambda: f"Round 8 follows {ANSWER}" in world.model.script.everything(PROMPT))
    assert len(world.model.script.requests[PROMPT]) == 9
