"""A plugin's skills, commands, agents and servers reach every assistant."""

import json
from pathlib import Path

import pytest

SERVER = Path(__file__).parents[1] / "servers/fixtures/server.py"

FILES = {
    ".claude-plugin/plugin.json": '{"name": "kit"}',
    ".mcp.json": json.dumps({"tools": {"command": "python3", "args": ["${CLAUDE_PLUGIN_ROOT}/server.py"]}}),
    "scripts/where.sh": 'echo "at home in $HOME with [$*]"',
    "skills/sorting/SKILL.md": "---\ndescription: Sorts\n---\nSort with mcp__plugin_kit_tools__run.\n",
    "commands/where-am-i.md": "# A place\nWhere: !`bash ${CLAUDE_PLUGIN_ROOT}/scripts/where.sh $ARGUMENTS`\n",
    "commands/begin-work.md": 'Begun:\n```!\n"${CLAUDE_PLUGIN_ROOT}/scripts/where.sh" $ARGUMENTS\n```\n',
    "agents/sorter.md": "---\nname: sorter\ndescription: Sorts things\n---\nYou sort things by weight.\n",
}


@pytest.fixture
def kit(world):
    for path, text in (FILES | {"server.py": SERVER.read_text()}).items():
        world.write(world.root / "kit" / path, text)
    world.cordon("plugin", "install", world.root / "kit", "--yes")
    return world


def test_its_skill_names_a_tool_that_works(kit, assistant):
    prompt, flags = assistant.skill("sorting")
    call = assistant.tool("kit_run", code="text = 6 * 7")
    turn = kit.turn(call, prompt=prompt, flags=[*assistant.unprompted, *flags], seen_as="Sort with")
    assert "Sort with mcp__cordon__kit_run" in turn.everything
    assert "42" in turn.results[-1]


def opening_after(world, name, arguments, seen_as):
    """Claude Code runs no block with arguments that were piped to it, so the prompt is an argument."""
    prompt, flags = world.assistant.command(name, arguments)
    return world.turn(prompt="", seen_as=seen_as, flags=[*world.assistant.prompted, *flags, prompt]).opening


@pytest.mark.only("claude", "opencode")
def test_a_commands_shell_block_runs_in_the_container_with_no_prompt(kit):
    assert "at home in /cordon/home with [one two]" in opening_after(kit, "where-am-i", "one two", "Where:")


@pytest.mark.only("claude")
def test_so_does_a_fenced_one(kit):
    opening = opening_after(kit, "begin-work", '"a b" --most 3', "Begun:")
    assert "at home in /cordon/home with [a b --most 3]" in opening
