"""Tools, commands and agents, each written once, work in every assistant."""

import re
from pathlib import Path

import pytest

from support.world import PROMPT

AGENTS = Path(__file__).parents[2] / "guests/content/system/agents"
BODY = "Greet first=[$1] second=[$2] all=[$ARGUMENTS]"


def front_matter_and_body(agent):
    _, front, body = (AGENTS / f"{agent}.md").read_text().split("---\n", 2)
    return front, body.strip()


def visible_agents():
    names = sorted(path.stem for path in AGENTS.glob("*.md"))
    assert names
    return [name for name in names if "hidden: true" not in front_matter_and_body(name)[0]]


def test_a_sandboxed_tool_needs_no_approval(world, assistant):
    world.install("echo")
    turn = world.turn(assistant.tool("echo_echo", message="hello"), flags=assistant.prompted)
    assert "Echo: hello" in turn.results[0]


@pytest.mark.only("claude", "codex", "opencode")
def test_the_shell_is_not_pre_approved(fresh, assistant):
    if assistant.name == "opencode":
        # It asks only if told to.
        config = fresh.user / ".config/opencode/opencode.json"
        config.write_text('{"permission": {"bash": "ask"}, ' + config.read_text()[1:])
    fresh.install("echo")
    fresh.init()
    calls = [assistant.tool("echo_echo", message="hello"), assistant.shell("touch unapproved")]
    fresh.attempt({PROMPT: calls}, flags=assistant.prompted)
    assert "Echo: hello" in fresh.model.script.everything(PROMPT)
    assert fresh.files() == set()


def run_command(world, name, cwd=None):
    prompt, flags = world.assistant.command(name, "one two")
    flags = [*world.assistant.unprompted, *flags]
    opening = world.turn(prompt=prompt, seen_as="Greet first=", flags=flags, cwd=cwd).opening
    if world.assistant.name == "codex":
        # It substitutes nothing in a skill, so the model gets the arguments and the skill side by side.
        assert prompt in opening
    else:
        assert "Greet first=[one] second=[two] all=[one two]" in opening


def test_a_command_expands(world):
    world.write(world.home / "customizations/commands/greet.md", f"---\ndescription: Greets\n---\n{BODY}\n")
    world.cordon("reload")
    run_command(world, "greet")


@pytest.mark.only("claude")
def test_claude_keeps_a_literal_dollar_zero_and_the_placeholder_of_a_missing_argument(world):
    world.write(
        world.home / "customizations/commands/greet.md", f"---\ndescription: Greets\n---\n{BODY} $0\n"
    )
    world.cordon("reload")
    opening = world.turn(prompt="/greet one", seen_as="Greet first=").opening
    assert "Greet first=[one] second=[$1] all=[one] $0" in opening


def test_a_scoped_command_expands_only_in_its_project(world, assistant):
    scoped = world.root / "scoped"
    scoped.mkdir()
    command = f"---\ndescription: Greets\ncwd:\n  - {scoped}\n---\n{BODY}\n"
    world.write(world.home / "customizations/commands/greet.md", command)
    world.cordon("reload")
    run_command(world, "greet", cwd=scoped)

    prompt, flags = assistant.command("greet", "one two")
    world.attempt({"Greet first=": []}, prompt, [*assistant.unprompted, *flags])
    assert not world.model.script.requests["Greet first="]


@pytest.mark.only("claude", "codex", "opencode")
def test_the_shipped_agents_load_and_a_denial_holds_in_one(world, assistant):
    task = "Do the subtask."
    calls = [assistant.shell("touch allowed"), assistant.shell("touch DENYME")]
    turn = world.turn(*assistant.delegate("engineer", task), subagents={task: calls})
    subagent = turn.subagent(task)
    assert front_matter_and_body("engineer")[1] in subagent.opening
    assert world.files() == {"allowed"}
    assert "test-denial" in subagent.results[1]

    if assistant.name == "codex":
        # With the other model, they are listed only once it searches for tools.
        turn = world.turn(flags=assistant.code_mode)
    for agent in visible_agents():
        assert re.search(rf"^\W*{agent}:", turn.opening, re.MULTILINE), agent


@pytest.mark.only("pi")
def test_in_pi_the_shipped_agents_are_skills(world):
    body = front_matter_and_body("engineer")[1]
    opening = world.turn(prompt="/skill:cordon-agent-engineer Go.", seen_as=body).opening
    for agent in visible_agents():
        assert f"<name>cordon-agent-{agent}</name>" in opening


def test_the_model_hears_of_a_refusal_in_a_structured_result(world, assistant):
    world.install("plain")
    world.write(world.project / "notes.txt", "private")
    turn = world.turn(assistant.tool("plain_read_file", path=str(world.project / "notes.txt")))
    assert "cordon ext grant plain read:project" in turn.results[0]
