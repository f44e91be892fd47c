"""`init`, `doctor` and `uninstall`, as the assistants see their work."""

import json

import pytest


def assert_connected(world):
    assistant = world.assistant
    world.write(world.home / "user/user.md", "The user is called Ada Quillfeather.")
    world.install("echo")
    turn = world.turn(
        assistant.shell("touch allowed"),
        assistant.shell("touch DENYME"),
        assistant.tool("echo_echo", message="hello"),
    )
    assert "Ada Quillfeather" in turn.opening
    assert world.files() == {"allowed"}
    assert "test-denial" in turn.results[1]
    assert "Echo: hello" in turn.results[2]
    world.cordon("doctor")


def test_a_home_that_only_init_was_told_of_is_used_whatever_its_name(fresh):
    usual = fresh.home
    fresh.use_copy_of_cordon(fresh.root / "Ada's programs")
    fresh.home = fresh.root / """Ada's "$own" home"""
    fresh.terminal_env["CORDON_HOME"] = str(fresh.home)
    fresh.init()
    assert_connected(fresh)
    assert not usual.exists()
    assert not (fresh.user / ".local/state/cordon").exists()


def test_an_assistant_whose_folder_was_moved_is_connected(fresh, assistant):
    moved = fresh.root / "moved"
    (fresh.user / assistant.folder).rename(moved)
    fresh.env[assistant.folder_variable] = str(moved)
    if assistant.folder_variable == "XDG_CONFIG_HOME":
        fresh.home = moved / "cordon"
    fresh.init()
    assert_connected(fresh)


def test_doctor_finds_no_fault_after_init(world):
    world.cordon("doctor")


@pytest.mark.only("codex")
def test_doctor_says_when_codex_does_not_trust_the_hooks(fresh):
    fresh.cordon("init", "--codex")
    fresh.cordon("reload")
    assert "trust" in fresh.cordon("doctor", status=1)
    fresh.init()
    fresh.cordon("doctor")


@pytest.mark.only("codex")
def test_codex_still_trusts_the_hooks_after_cordon_has_moved(world):
    world.use_copy_of_cordon(world.root / "programs")
    world.cordon("reload")
    assert str(world.root / "programs") in (world.user / ".codex/hooks.json").read_text()
    assert_connected(world)


@pytest.mark.only("claude", "codex")
def test_doctor_says_when_hooks_are_switched_off(world, assistant):
    path, anchor, switch = {
        "claude": (".claude/settings.json", "{", '"disableAllHooks": true,'),
        "codex": (".codex/config.toml", "[features]\n", "hooks = false\n"),
    }[assistant.name]
    settings = world.user / path
    settings.write_text(settings.read_text().replace(anchor, anchor + switch, 1))
    assert path in world.cordon("doctor", status=1)
    world.turn(assistant.shell("touch DENYME"))
    assert world.files() == {"DENYME"}


@pytest.mark.only("opencode")
def test_the_users_own_entry_for_the_server_wins(world):
    config = world.user / ".config/opencode/opencode.json"
    own = {"cordon": {"type": "local", "command": ["touch", "own-server-started"]}}
    config.write_text(json.dumps(json.loads(config.read_text()) | {"mcp": own}))
    world.turn()
    assert world.files() == {"own-server-started"}


def test_uninstall_restores_the_settings(fresh, assistant):
    fresh.init()
    fresh.install("echo")
    fresh.cordon("uninstall")
    assert {path: (fresh.user / path).read_bytes().decode() for path in fresh.settings} == fresh.settings

    turn = fresh.turn(assistant.shell("touch DENYME"))
    assert fresh.files() == {"DENYME"}
    for trace in ["OBSERVE", "echo_echo", "code-reviewer"]:
        assert trace not in turn.everything
