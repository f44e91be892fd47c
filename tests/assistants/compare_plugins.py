"""Public plugins in Claude Code, natively and under Cordon. `tests/plugins/run` starts this.

Each test plays one scene in both set-ups, and both must show what the plugin's own documents promise.
"""

import itertools
import json
import re
import tempfile
from pathlib import Path

import pytest

from support.model import Call, Model, text_in
from support.world import PROMPT, World, required

pytestmark = pytest.mark.only("claude")

RULES = {
    "no-deploys": ("bash", "block", r"pattern: touch\s+deployed"),
    "risky": ("bash", "warn", r"pattern: touch\s+risky"),
    "no-secrets": (
        "file",
        "block",
        "conditions:\n  - field: file_path\n    operator: contains\n    pattern: vault",
    ),
    "run-tests": (
        "stop",
        "block",
        "conditions:\n  - field: transcript\n    operator: not_contains\n    pattern: touch tested",
    ),
}


class SetUp:
    """A user of Claude Code who has one plugin."""

    def __init__(self, world, folder, is_native):
        self.world, self.flags = world, []
        world.commit({"README.md": "An app.\n"})
        if is_native:
            self.flags += ["--plugin-dir", folder]
            self.name = lambda member: f"{folder.name}:{member}"
            return
        world.init()
        world.cordon("plugin", "install", folder, "--yes")
        members = json.loads(world.cordon("ext", "inspect", folder.name, "--json"))["plugin"]["members"]
        self.name = {member["own_name"]: member["name"] for member in members}.get

    def play(self, *calls, prompt=PROMPT, seen_as=PROMPT, flags=None):
        """Gives the text of each request that the model got."""
        flags = self.world.assistant.unprompted if flags is None else flags
        # Claude Code runs no shell block on arguments that were piped in.
        status, printed = self.world.attempt({seen_as: calls}, "", [prompt, *self.flags, *flags])
        assert status == 0, printed
        return [text_in(request) for request in self.world.model.script.requests[seen_as]]

    def shown_to_user(self):
        """Hooks' messages, which a run without a screen keeps only in its transcript."""
        lines = [line for file in self.world.user.glob(".claude/projects/*/*.jsonl") for line in file.open()]
        attached = [json.loads(line).get("attachment", {}) for line in lines]
        return "\n".join(each["content"] for each in attached if each.get("type") == "hook_system_message")


@pytest.fixture
def compare(fresh, assistant, proxy):
    """Gives what a scene shows, once that is the same in both set-ups."""

    def run(folder, scene):
        with tempfile.TemporaryDirectory(prefix="native-") as root, Model() as model:
            natively = scene(SetUp(World(assistant, Path(root).resolve(), model, proxy), folder, True))
        assert scene(SetUp(fresh, folder, False)) == natively
        return natively

    return run


def official(name):
    return required("CORDON_OFFICIAL_PLUGINS") / "plugins" / name


def share_of(text, seen):
    """How much of a text's prose the model has seen. Cordon may respell lines with tags or names."""
    body = text.split("\n---\n", 1)[-1]
    lines = [line.strip() for line in body.splitlines() if line.strip()]
    prose = [line for line in lines if not re.search(r"</|\w:\w|\$|@|/", line)]
    return sum(line in seen for line in prose) / len(prose)


def test_superpowers_introduces_itself_and_its_skills_load(compare):
    folder = required("CORDON_SUPERPOWERS")
    skills = sorted(path.parent.name for path in folder.glob("skills/*/SKILL.md"))

    def text(skill):
        return (folder / "skills" / skill / "SKILL.md").read_text()

    def scene(user):
        requests = user.play(*(Call("Skill", {"skill": user.name(skill)}) for skill in skills))
        resumed = user.play(prompt="Go on.", seen_as="Go on.", flags=["--continue"])
        return {
            "introduction": share_of(text("using-superpowers"), requests[0]),
            "names a skill that is offered": f"{user.name('brainstorming')} first" in requests[0],
            "offered": [skill for skill in skills if f"- {user.name(skill)}" in requests[0]],
            "loaded": [skill for skill in skills if share_of(text(skill), requests[-1]) == 1],
            "introductions after resuming": resumed[0].count("You have superpowers."),
        }

    shown = compare(folder, scene)
    assert shown["introduction"] == 1 and shown["introductions after resuming"] == 1
    assert shown["offered"] == shown["loaded"] == skills


def test_hookify_blocks_warns_and_holds_the_end(compare, assistant):
    def scene(user):
        project = user.world.project
        for name, (event, action, condition) in RULES.items():
            head = f"name: {name}\nenabled: true\nevent: {event}\naction: {action}\n{condition}"
            user.world.write(
                project / f".claude/hookify.{name}.local.md", f"---\n{head}\n---\nMind {name}.\n"
            )

        def finish(said):
            return assistant.shell("touch tested") if "Mind run-tests." in said else "Finished."

        calls = [assistant.shell(f"touch {name}") for name in ["deployed", "risky", "plain"]]
        requests = user.play(*calls, assistant.write(project / "vault.txt"), finish)
        return {
            "files": user.world.files() - {".git", ".claude", "README.md"},
            "requests": len(requests),
            "told the model": [name for name in RULES if f"Mind {name}." in requests[-1]],
            "told the user": [name for name in RULES if f"Mind {name}." in user.shown_to_user()],
        }

    shown = compare(official("hookify"), scene)
    assert shown["files"] == {"risky", "plain", "tested"}
    assert "run-tests" in shown["told the model"] and "risky" in shown["told the user"]


def test_hookifys_command_and_agent_work(compare):
    folder = official("hookify")

    def scene(user):
        [request] = user.play(prompt=f"/{user.name('list')}", seen_as="List Hookify Rules")
        task = {
            "subagent_type": user.name("conversation-analyzer"),
            "description": "Look",
            "prompt": "Look back.",
        }
        user.play(Call("Agent", {**task, "run_in_background": False}))
        agent = (folder / "agents/conversation-analyzer.md").read_text()
        return {
            "command": share_of((folder / "commands/list.md").read_text(), request),
            "agent": share_of(agent, text_in(user.world.model.requests)),
        }

    assert compare(folder, scene) == {"command": 1, "agent": 1}


@pytest.mark.parametrize(
    ("options", "rounds", "goes_on"),
    [
        ("--completion-promise DONE", 4, False),
        ("--max-iterations 3", 3, False),
        ("--max-iterations 20", 9, True),
    ],
)
def test_ralph_loops_until_its_promise_or_its_limit(compare, assistant, options, rounds, goes_on):
    def work(said):
        return "<promise>DONE</promise>" if said.count("Still at it.") == 3 else "Still at it."

    def scene(user):
        state = user.world.project / ".claude/ralph-loop.local.md"
        prompt = f"/{user.name('ralph-loop')} Build the bridge {options}"
        requests = user.play(work, prompt=prompt, seen_as="Build the bridge", flags=assistant.prompted)
        return {
            "activated": "Ralph loop activated" in requests[0],
            "rounds": len(requests),
            "task repeated": requests[1].count("Build the bridge") > requests[0].count("Build the bridge"),
            "told the user": "Ralph iteration 2" in user.shown_to_user(),
            "state": state.exists() and re.search(r"^iteration: .*", state.read_text(), re.MULTILINE)[0],
            "leftovers": [path.name for path in state.parent.glob("*.tmp.*")],
        }

    shown = compare(official("ralph-loop"), scene)
    assert shown["activated"] and shown["task repeated"] and shown["told the user"]
    assert (shown["rounds"], bool(shown["state"])) == (rounds, goes_on)


def test_ralphs_loop_belongs_to_the_session_that_began_it(compare, assistant):
    def scene(user):
        user.play(prompt=f"/{user.name('ralph-loop')} Build the bridge", seen_as="Build the bridge")
        is_looping = (user.world.project / ".claude/ralph-loop.local.md").exists()
        return {"is looping": is_looping, "rounds of another session": len(user.play())}

    assert compare(official("ralph-loop"), scene) == {"is looping": True, "rounds of another session": 1}


def test_ralph_goes_on_past_eight_rounds_in_which_the_model_works(compare, assistant):
    def scene(user):
        replies = itertools.cycle([assistant.shell("true"), "Still at it."])
        prompt = f"/{user.name('ralph-loop')} Build the bridge --max-iterations 12"
        requests = user.play(*[lambda _: next(replies)] * 30, prompt=prompt, seen_as="Build the bridge")
        return {"rounds": requests[-1].count("Still at it.") + 1}

    assert compare(official("ralph-loop"), scene) == {"rounds": 12}
