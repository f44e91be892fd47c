"""An adopted server is called through Cordon, its original no longer starts, and `uninstall` restores it."""

import json
from pathlib import Path

import pytest

from support.model import Call

FIXTURE = Path(__file__).parents[1] / "servers/fixtures/server.py"
SCHEMA = {"type": "object", "properties": {"code": {"type": "string"}}}
TOOLS = [
    {"name": name, "description": "Runs code.", "inputSchema": SCHEMA} for name in ["run", "ask", "wipe"]
]
WHERE = "text = 'confined' if os.environ['HOME'] == '/cordon/home' else 'native'"

# Only a server outside the sandbox can write this.
NOTE_START = """
try:
    open({marker!r}, "a").close()
except OSError:
    pass
"""


def write_server(world):
    """Gives its script, and the file that it makes when it starts outside."""
    script, marker = world.root / "notes/notes.py", world.user / "started"
    offer = json.dumps({"tools": TOOLS, "instructions": "Run only short programs."})
    source = FIXTURE.read_text().replace('OFFER = "{}"', f"OFFER = {offer!r}")
    # The assistants refuse the fixture's bare answer to this, and fall back on `initialize` without one.
    source = source.replace('"server/discover"', '"none"')
    world.write(script, NOTE_START.format(marker=str(marker)) + source)
    return str(script), marker


def update_json(world, path, **members):
    world.write(path, json.dumps((json.loads(path.read_text()) if path.exists() else {}) | members))


def list_server(world, assistant, script):
    """Adds it to the user's own settings, with `run` allowed and `wipe` denied. Gives the files."""
    entry = {"command": "/usr/bin/python3", "args": [script]}
    match assistant.name:
        case "claude":
            files = [world.user / ".claude.json", world.user / ".claude/settings.json"]
            update_json(world, files[0], mcpServers={"notes": entry})
            update_json(
                world, files[1], permissions={"allow": ["mcp__notes__run"], "deny": ["mcp__notes__wipe"]}
            )
            return files[1:]
        case "codex":
            path = world.user / ".codex/config.toml"
            table = f'command = "/usr/bin/python3"\nargs = ["{script}"]\ndisabled_tools = ["wipe"]\n'
            table += 'tools.run.approval_mode = "approve"\n'
            world.write(path, f"{path.read_text()}\n[mcp_servers.notes]\n{table}")
        case "opencode":
            path = world.user / ".config/opencode/opencode.json"
            local = {"type": "local", "command": ["/usr/bin/python3", script]}
            permission = {"notes_*": "ask", "notes_run": "allow", "notes_wipe": "deny"}
            update_json(world, path, mcp={"notes": local}, permission=permission)
        case "pi":
            path = world.user / ".pi/agent/mcp.json"
            exposure = {"exposure": "direct", "toolExposure": {"wipe": "hidden"}}
            update_json(world, path, mcpServers={"notes": entry | exposure})
    return [path]


def native_call(assistant):
    if assistant.name == "codex":
        return Call("run", {"code": WHERE}, "mcp__notes")
    return Call("notes_run" if assistant.name == "opencode" else "mcp__notes__run", {"code": WHERE})


def test_an_adopted_server_runs_only_inside_until_uninstall(fresh, assistant):
    script, marker = write_server(fresh)
    files = list_server(fresh, assistant, script)
    before = [path.read_text() for path in files]
    fresh.init()
    fresh.cordon("adopt", "--yes")
    assert "notes_wipe" not in fresh.cordon("tool", "--list")

    turn = fresh.turn(assistant.tool("notes_run", code=WHERE), flags=assistant.prompted)
    assert "confined" in turn.results[0]
    if assistant.name in ["claude", "codex"]:
        turn = fresh.turn(assistant.tool("notes_ask", code=WHERE), flags=assistant.prompted)
        assert "confined" not in turn.results[0]
    assert not marker.exists()

    fresh.cordon("uninstall")
    assert [path.read_text() for path in files] == before
    assert "native" in fresh.turn(native_call(assistant), flags=assistant.prompted).results[0]
    assert marker.exists()


@pytest.mark.only("claude", "opencode")
def test_a_server_in_a_shared_file_is_switched_off_elsewhere(fresh, assistant):
    script, marker = write_server(fresh)
    if assistant.name == "claude":
        shared = {".mcp.json": {"mcpServers": {"notes": {"command": "/usr/bin/python3", "args": [script]}}}}
    else:
        shared = {"opencode.json": {"$schema": "https://opencode.ai/config.json"}}
        shared["opencode.json"]["mcp"] = {"notes": {"type": "local", "command": ["/usr/bin/python3", script]}}
    fresh.commit({name: json.dumps(content) for name, content in shared.items()})
    fresh.init()
    fresh.cordon("adopt", "notes", "--yes")
    flags = ["--allowedTools=mcp__cordon,mcp__notes"] if assistant.name == "claude" else None

    assert "confined" in fresh.turn(assistant.tool("notes_run", code=WHERE), flags=flags).results[0]
    assert not marker.exists()
    assert fresh.git("diff", "--name-only") == ""
    fresh.cordon("ext", "remove", "notes")
    assert "native" in fresh.turn(native_call(assistant), flags=flags).results[0]


@pytest.mark.only("claude", "codex")
def test_a_plugin_that_the_assistant_installed_is_adopted(fresh, assistant):
    script, marker = write_server(fresh)
    shop = fresh.root / "shop"
    server = {"command": "/usr/bin/python3", "args": ["${CLAUDE_PLUGIN_ROOT}/notes.py"]}
    listing = {"name": "shop", "owner": {"name": "Tests"}, "plugins": [{"name": "kit", "source": "./kit"}]}
    for path, content in {
        ".claude-plugin/marketplace.json": json.dumps(listing),
        "kit/.claude-plugin/plugin.json": json.dumps({"name": "kit", "version": "1.0.0"}),
        "kit/.mcp.json": json.dumps({"mcpServers": {"notes": server}}),
        "kit/notes.py": Path(script).read_text(),
    }.items():
        fresh.write(shop / path, content)
    config = fresh.user / ".codex/config.toml"
    if assistant.name == "codex":
        fresh.write(config, config.read_text().replace("plugins = false\n", ""))
    for words in [
        ["marketplace", "add", shop],
        ["install" if assistant.name == "claude" else "add", "kit@shop"],
    ]:
        status, printed = fresh.run([fresh.bin / assistant.name, "plugin", *words])
        assert status == 0, printed
    fresh.init()
    fresh.cordon("adopt", "--yes")

    flags = ["--allowedTools=mcp__cordon"] if assistant.name == "claude" else None
    assert "confined" in fresh.turn(assistant.tool("kit_run", code=WHERE), flags=flags).results[0]
    assert not marker.exists()
    assert json.loads(fresh.cordon("adopt", "--dry-run", "--json"))["items"] == []
    fresh.cordon("uninstall")
    assert "kit@shop" in fresh.cordon("adopt", "--dry-run")


@pytest.mark.only("claude")
@pytest.mark.parametrize("place", ["user", "project"])
def test_the_users_own_code_review_still_runs_after_init(fresh, assistant, place):
    fresh.write(getattr(fresh, place) / ".claude/commands/code-review.md", "Review it my own way.")
    fresh.init()
    fresh.turn(prompt="/code-review", seen_as="Review it my own way.")
