"""A plugin's hook scripts get Claude Code's payloads and transcript from every assistant, and are obeyed."""

import json

from support.model import ANSWER
from support.world import PROMPT, eventually

EVENTS = ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop", "SessionEnd"]

SCRIPT = """\
import json, sys

payload = json.load(sys.stdin)
event = payload["hook_event_name"]
payload["transcript"] = [json.loads(line) for line in open(payload["transcript_path"])]
print(json.dumps(payload), file=open("seen", "a"))
if event == "SessionStart":
    print("KIT-AT-START")
elif event == "PreToolUse" and "forbidden" in payload["tool_input"].get("command", ""):
    print("KIT-SAYS-NO", file=sys.stderr)
    sys.exit(2)
elif event == "PreToolUse" and "enough" in payload["tool_input"].get("command", ""):
    print(json.dumps({"continue": False, "stopReason": "KIT-HALTS"}))
elif event == "PostToolUse" and payload["tool_name"] == "Write":
    open(payload["tool_input"]["file_path"], "a").write("formatted\\n")
    own = {"hookEventName": event, "additionalContext": "KIT-FORMATTED"}
    print(json.dumps({"hookSpecificOutput": own, "systemMessage": "KIT-FOR-THE-USER"}))
elif event == "Stop" and not payload["stop_hook_active"]:
    print(json.dumps({"decision": "block", "reason": "KIT-GO-ON"}))
"""


def install(world):
    handler = {"type": "command", "command": 'python3 "${CLAUDE_PLUGIN_ROOT}/hooks/hook.py"'}
    hooks = {event: [{"hooks": [handler]}] for event in EVENTS}
    world.write(world.root / "kit/hooks/hooks.json", json.dumps({"hooks": hooks}))
    world.write(world.root / "kit/hooks/hook.py", SCRIPT)
    world.cordon("plugin", "install", world.root / "kit", "--yes", "--grant=write:project")


def seen(world, event):
    payloads = map(json.loads, (world.project / "seen").read_text().splitlines())
    return [payload for payload in payloads if payload["hook_event_name"] == event]


def test_a_script_sees_each_event_as_claude_code_gives_it(world, assistant):
    install(world)
    path = world.project / "made.txt"
    calls = assistant.shell("touch forbidden"), assistant.shell("echo $((6 * 7))"), assistant.write(path)
    turn = world.turn(*calls)
    eventually(lambda: "SessionEnd" in (world.project / "seen").read_text())

    assert "KIT-AT-START" in turn.opening
    assert "KIT-SAYS-NO" in turn.results[0] and "forbidden" not in world.files()
    assert path.read_text() == "text\nformatted\n"
    assert "KIT-FORMATTED" in turn.everything and "KIT-FOR-THE-USER" not in turn.everything
    # `opencode run` exits as soon as its turn has ended.
    assert ("KIT-GO-ON" in turn.everything) == (assistant.name != "opencode")

    assert [payload["prompt"].strip() for payload in seen(world, "UserPromptSubmit")] == [PROMPT]
    assert [payload["tool_name"] for payload in seen(world, "PreToolUse")] == ["Bash", "Bash", "Write"]
    ran, wrote = seen(world, "PostToolUse")
    assert ran["tool_response"]["stdout"].strip() == "42"
    assert wrote["tool_input"] == {"file_path": str(path), "content": "text\n"}
    stop = seen(world, "Stop")[0]
    assert stop["last_assistant_message"] == ANSWER
    messages = [record["message"] for record in stop["transcript"]]
    blocks = [block for message in messages if message["role"] == "assistant" for block in message["content"]]
    assert PROMPT in json.dumps(messages[0])
    assert [block["name"] for block in blocks if block["type"] == "tool_use"][-2:] == ["Bash", "Write"]
    assert blocks[-1]["text"] == ANSWER


def test_a_script_ends_the_turn(world, assistant):
    install(world)
    world.attempt({PROMPT: [assistant.shell("touch enough"), assistant.shell("touch later")]})
    assert "enough" not in world.files()
    # Before a call, Codex can only be told to leave that call out.
    assert ("later" in world.files()) == (assistant.name == "codex")
