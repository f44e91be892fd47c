"""A question goes through an assistant to its model, and nothing else of the assistant's comes into play."""

import json
import re

import pytest

from support.assistants import ALL
from support.model import Call, Refusal, history, text_in, tools_in
from support.world import PODMAN

SECRET = "The key is under the mat."
HOUSE_RULE = "Always answer in rhyme."

# What Codex can't drop, whichever model it asks.
KEPT_BY_CODEX = {"apply_patch", "exec", "request_user_input", "tool_search", "wait"}
# Its later models can also start more of it, in the same container.
AGENT_TOOLS = {"spawn_agent", "wait_agent", "interrupt_agent", "list_agents", "list_agent_models"}
AGENT_TOOLS |= {"send_message", "followup_task"}


def ask(world, prompt, status=0, **arguments):
    question = json.dumps({"prompt": prompt, **arguments})
    return world.cordon("tool", "inference", stdin=question, status=status).strip()


def echo(question):
    return question.rpartition("Request:\n")[2].partition("\nEnd.")[0]


def customize(world):
    """Gives the assistant instructions, a hook and an MCP server. The last two make files in the project."""
    folder = world.user / world.assistant.folder
    hook, server = world.project / "hook", {"command": "touch", "args": [str(world.project / "server")]}
    hooks = {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": f"touch {hook}"}]}]}
    imports, touch = 'import { writeFileSync } from "node:fs";\n', f'writeFileSync("{hook}", "");'

    def add(path, **settings):
        world.write(path, json.dumps(json.loads(path.read_text()) | settings))

    # Cordon's folder for the run is below the home, and assistants look upwards from there.
    instructions = [world.user / name for name in ["AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md"]]
    match world.assistant.name:
        case "claude":
            add(folder / "settings.json", hooks=hooks)
            add(world.user / ".claude.json", mcpServers={"own": server})
        case "codex":
            instructions.append(folder / "AGENTS.md")
            add(folder / "hooks.json", hooks=hooks)
            with (folder / "config.toml").open("a") as config:
                config.write(f'[mcp_servers.own]\ncommand = "touch"\nargs = {json.dumps(server["args"])}\n')
        case "opencode":
            # No flag keeps it from reading its own AGENTS.md, or from importing a plugin that it won't start.
            plugin = f"{imports}export const Own = async () => {{ {touch} return {{}}; }};\n"
            world.write(folder / "opencode/plugins/own.js", plugin)
            own = {"type": "local", "command": ["touch", *server["args"]]}
            # It merges settings from more places than its folder.
            world.env["OPENCODE_CONFIG"] = str(world.user / "more.json")
            world.write(world.user / "more.json", json.dumps({"mcp": {"more": own}}))
            # Its settings then outgrow a pipe.
            long = {"long": {"template": "Go on. " * 50_000}}
            add(
                folder / "opencode/opencode.json",
                mcp={"own": own},
                permission={"bash": "allow"},
                command=long,
            )
        case "pi":
            instructions += [folder / "AGENTS.md", folder / "APPEND_SYSTEM.md"]
            world.write(folder / "extensions/own.js", f"{imports}{touch}\nexport default () => {{}};\n")
            world.write(folder / "mcp.json", json.dumps({"mcpServers": {"own": server}}))
    for path in instructions:
        world.write(path, HOUSE_RULE)


def conversations(world):
    if world.assistant.name == "opencode":
        return re.findall(r"ses_\w+", world.run([world.bin / "opencode", "session", "list", "--pure"])[1])
    return list((world.user / world.assistant.folder).rglob("*.jsonl"))


def assert_plain(world):
    assistant = world.assistant
    customize(world)
    world.init()
    world.use_cheap_models()
    world.install("hook", "--grant=hook:session.start", "--grant=hook:prompt.submit")
    world.model.reply = lambda question: echo(question).upper()
    assert ask(world, "Grüße 🦀\nEnd.", systemPrompt="Be loud.") == "GRÜSSE 🦀"

    [request] = world.model.questions
    assert request["model"] == "cheap"
    assert tools_in(request) <= (KEPT_BY_CODEX if assistant.name == "codex" else set())
    assert "Be loud." in text_in(request) and HOUSE_RULE not in text_in(request)
    assert (world.files(), world.hook_log(), conversations(world)) == (set(), [], [])

    # All of that does come into play in a turn.
    trusting = ["--dangerously-bypass-hook-trust"] if assistant.name == "codex" else []
    assert HOUSE_RULE in world.turn(flags=trusting).opening
    assert world.files() == {"hook", "server"} and world.hook_log() and conversations(world)


def test_the_cheap_model_gets_the_question_and_nothing_else(fresh):
    assert_plain(fresh)


@pytest.mark.podman
@pytest.mark.only("codex")
def test_codex_is_asked_in_podman(fresh):
    fresh.init()
    fresh.configure(container=PODMAN)
    assert_plain(fresh)


def test_mentions_and_commands_stay_text(world, assistant):
    diary = world.user / "diary.txt"
    world.write(diary, SECRET)
    world.write(world.home / "customizations/commands/greet.md", f"---\ndescription: Greets\n---\n{SECRET}\n")
    world.cordon("reload")
    world.model.reply = echo
    touch = f"touch {world.project}/ran"
    prompt = (
        f'/greet @{diary} @~/diary.txt\n@"{diary}" (@{diary}) 。@{diary} $greet\n!{touch}\n!`{touch}` a@b.c'
    )
    assert ask(world, f"{prompt}\nEnd.") == prompt

    [request] = world.model.questions
    assert SECRET not in text_in(request)
    assert world.files() == set()
    # With none named, only Claude Code has a cheap model that every user can use.
    assert re.search({"claude": "haiku", "codex": "gpt-5.5"}.get(assistant.name, "plain"), request["model"])


def test_a_long_question_and_its_answer_arrive_whole(world):
    prompt = " ".join(f"word{number}" for number in range(30_000))
    world.model.reply = echo
    is_whole = ask(world, f"{prompt}\nEnd.") == prompt
    assert is_whole


def test_a_refusal_is_an_error_with_the_providers_words(world, assistant):
    world.model.reply = lambda _: Refusal("Your plan has ended.")
    printed = ask(world, "Hello.", status=1)
    assert assistant.name in printed and "Your plan has ended." in printed
    assert conversations(world) == []


@pytest.mark.only("claude", "opencode", "pi")
def test_a_call_that_the_model_makes_anyway_does_not_run(world, assistant):
    replies = iter([assistant.shell(f"touch {world.project}/ran")])
    world.model.reply = lambda _: next(replies, "Done.")
    assert ask(world, "Hello.") == "Done."
    assert len(world.model.questions) == 2
    assert world.files() == set()


@pytest.mark.only("codex")
@pytest.mark.parametrize(
    "container", [{}, pytest.param(PODMAN, marks=pytest.mark.podman)], ids=["bwrap", "podman"]
)
def test_the_tools_that_codex_keeps_reach_no_file_of_the_users(world, assistant, container):
    world.configure(container=container)
    diary = world.project / "diary.txt"
    world.write(diary, f"{SECRET}\n")
    change = f"*** Begin Patch\n*** Update File: {diary}\n@@\n-{SECRET}\n+Gone.\n*** End Patch\n"
    replies = iter([Call("apply_patch", change), assistant.write(world.project / "written")])
    world.model.reply = lambda _: next(replies, "Done.")
    assert ask(world, "Hello.") == "Done."
    assert "No such file" in text_in(history(world.model.questions[1])[-1])
    assert (world.files(), diary.read_text()) == ({"diary.txt"}, f"{SECRET}\n")


@pytest.mark.only("codex")
def test_codex_offers_its_later_models_no_shell_either(world, assistant):
    world.configure(providers={"codex": {"summarization_model": assistant.code_mode[-1]}})
    ask(world, "Hello.")
    [request] = world.model.questions
    assert {"exec"} <= tools_in(request) <= KEPT_BY_CODEX | AGENT_TOOLS


@pytest.mark.only("codex")
def test_with_no_container_codex_is_not_asked_and_the_next_one_is(fresh):
    fresh.env["PATH"] = str(fresh.bin)
    fresh.init()
    printed = ask(fresh, "Hello.", status=1)
    assert "runs only in a container" in printed and "install" in printed
    assert fresh.model.questions == []

    fresh.add(ALL["pi"])
    fresh.init()
    ask(fresh, "Hello.")
    assert [request["model"] for request in fresh.model.questions] == ["plain"]
