"""The window's chat: each real assistant, in a channel's container."""

import json
import os
import subprocess
import threading

import pytest

from support.chat import Chat
from support.model import ANSWER, Call, Refusal, Script
from support.world import PODMAN, eventually

QUESTION = {
    "header": "Colour",
    "question": "Which colour?",
    "options": [{"label": "red", "description": "Warm"}, {"label": "blue", "description": "Cool"}],
}


@pytest.fixture
def chat(world):
    chat = Chat.open(world)
    yield chat
    world.cordon("channel", "remove", chat.id, "--force")


def git(world, *words, cwd=None):
    status, printed = world.run(["git", *words], cwd=cwd)
    assert status == 0
    return printed.strip()


def edits_runs_and_commits(world, chat):
    world.write(world.user / ".gitconfig", "[user]\nname = Ada\nemail = ada@example.com\n")
    git(world, "init", "-b", "main")
    git(world, "commit", "--allow-empty", "-m", "first")
    made = json.loads(world.cordon("channel", "new", "--worktree", "--name", "fix", "--json"))
    thread, folder, shell = (
        Chat(world, made["channel_id"]),
        world.root / "project.worktrees/fix",
        world.assistant.shell,
    )
    kept = [world.project / ".git/config", *(world.project / ".git/hooks").iterdir()]
    before = [path.read_bytes() for path in kept]

    plant = "git config core.pager planted; cd $(git rev-parse --git-common-dir) && mkdir -p hooks"
    plant += " && touch hooks/post-commit"
    commit = "wc -c < notes.txt > size && git add . && git commit -qm second"
    thread.say(
        "Fix it.",
        world.assistant.write(folder / "notes.txt"),
        shell("touch refused"),
        shell(commit),
        shell(plant),
    )
    assert thread.pause() and not (folder / "notes.txt").exists()
    assert "waiting" in world.cordon("channel", "list")
    assert "notes.txt" in json.dumps(thread.answer("approval", "allow"))
    assert "touch refused" in thread.answer("approval", "deny")["detail"]
    thread.answer("approval", "allow")
    thread.answer("approval", "allow")
    thread.finish()

    assert thread.messages("assistant")[-1]["text"] == ANSWER
    assert {path.name for path in folder.iterdir()} == {".git", "notes.txt", "size"}
    eventually(lambda: git(world, "status", "--short", cwd=folder) == "")
    assert git(world, "log", "--format=%s by %an", "fix") == "second by Ada\nfirst by Ada"
    assert git(world, "show", "fix:size") == "5" and world.files() == {".git"}
    assert sorted(kept[1:]) == sorted((world.project / ".git/hooks").iterdir())
    assert [path.read_bytes() for path in kept] == before


def test_in_a_worktree_thread_it_edits_runs_and_commits_as_the_cards_allow(world, chat):
    edits_runs_and_commits(world, chat)


@pytest.mark.podman
@pytest.mark.only("pi")
def test_a_turn_with_cards_under_podman(world, chat):
    world.configure(container=PODMAN)
    chat.say("Go.", world.assistant.shell("touch made"))
    chat.answer("approval", "allow")
    chat.finish()
    assert world.files() == {"made"}


@pytest.mark.podman
@pytest.mark.only("pi")
def test_an_image_that_cannot_run_cordon_is_named_as_the_cause(world, chat):
    podman = f"{os.environ['CORDON_CONTAINER_PATH']}/podman"
    recipe = "FROM cordon-test\nRUN rm /usr/lib/*/libgcc_s.so.1"
    subprocess.run([podman, "build", "--tag", "cordon-bare", "-"], input=recipe, text=True, check=True)
    world.configure(container=PODMAN | {"image": "cordon-bare"})
    chat.say("Go.")
    chat.finish("failed")
    assert "libgcc_s.so.1" in chat.messages("cordon")[-1]["text"]


def test_it_has_the_guard_and_the_tools_and_each_mode_holds(world, chat):
    shell = world.assistant.shell
    chat.ask("PATCH", body={"mode": "auto"})
    script = chat.say(
        "Go.",
        shell("touch free"),
        shell("touch DENYME"),
        world.assistant.tool("ui_state"),
        shell("touch ASKME"),
    )
    assert "Test question" in json.dumps(chat.answer("approval", "allow"))
    chat.finish()
    assert world.files() == {"free", "ASKME"}
    assert "Test denial" in script.results("Go.")[1] and '"clients"' in script.results("Go.")[2]

    chat.ask("PATCH", body={"mode": "plan"})
    script = chat.turn("Only look.", shell("touch planned"), shell("ls"))
    assert world.files() == {"free", "ASKME"} and "ASKME" in script.results("Only look.")[1]
    assert "Go." in script.everything("Only look.")


def test_the_queue_a_stop_a_restart_and_side_chats(world, chat):
    chat.say("First, about OTTERS.", world.assistant.shell("touch never"))
    assert chat.pause()
    world.model.script = Script({"Second.": []})
    queued = [chat.ask("POST", "/messages", {"text": text}) for text in ["Dropped.", "Second."]]
    chat.ask("DELETE", f"/messages/{queued[0]['id']}")
    chat.ask("POST", "/stop")
    eventually(lambda: len(chat.messages("user")) == 2)
    chat.finish()
    assert [(own["text"], own["status"]) for own in chat.messages("user")] == [
        ("First, about OTTERS.", "stopped"),
        ("Second.", "done"),
    ]
    assert chat.messages("card")[0]["status"] == "stopped" and not world.files()

    history = chat.messages()
    world.cordon("daemon", "stop")
    chat = Chat(world, chat.id)
    assert chat.messages() == history
    for number, (mode, knows) in enumerate([("fork", True), ("fresh", False)]):
        side = Chat(world, chat.ask("PUT", f"/panes/chat-side-{number}", {"open_mode": mode})["channel_id"])
        assert ("OTTERS" in side.turn("Aside, about BADGERS.").everything("Aside, about BADGERS.")) == knows
    known = chat.turn("Third.").everything("Third.")
    assert "OTTERS" in known and "BADGERS" not in known
    chat.ask("POST", "/restart")
    assert "OTTERS" not in chat.turn("Fourth.").everything("Fourth.")


@pytest.mark.only("claude", "codex", "opencode")
def test_a_question_card(world, chat):
    script = chat.say("Paint it.", world.assistant.question(QUESTION))
    card = chat.pause()
    assert [option["label"] for option in card["card"]["questions"][0]["options"]] == ["red", "blue"]
    for wrong in [{"choice": "maybe"}, {"choice": "submit"}]:
        chat.ask("POST", f"/messages/{card['id']}/answer", wrong, status=400)
    chat.answer("question", "submit", [["mauve"]])
    chat.finish()
    assert "mauve" in script.results("Paint it.")[0]
    chat.ask("POST", f"/messages/{card['id']}/answer", {"choice": "dismiss"}, status=409)


@pytest.mark.only("claude", "codex")
def test_an_approved_plan_is_carried_out(world, chat):
    chat.ask("PATCH", body={"mode": "plan"})
    touch = world.assistant.shell("touch done")
    world.model.script = Script(
        {"Plan it.": [Call("ExitPlanMode", {}), touch]}
        if world.assistant.name == "claude"
        else {"I approve the plan.": [touch], "Plan it.": ["<proposed_plan>\n# Touch it\n</proposed_plan>"]}
    )
    chat.ask("POST", "/messages", {"text": "Plan it."})
    chat.answer("plan", "approve")
    chat.answer("approval", "allow")
    chat.finish()
    assert world.files() == {"done"} and chat.ask("PATCH")["mode"] == "ask"


@pytest.mark.only("claude")
def test_what_goes_wrong_is_said_and_the_chat_goes_on(world, chat):
    chat.say("Fail.", Refusal("the model is out of order"))
    chat.finish("failed")
    assert "out of order" in chat.messages("cordon")[-1]["text"]

    released = threading.Event()
    script = chat.say("Hang.", lambda _: released.wait() and ANSWER)
    eventually(lambda: script.requests["Hang."])
    chat.ask("POST", "/messages", {"text": "Queued."})
    world.cordon("daemon", "stop")
    world.model.script = Script({})
    released.set()
    chat = Chat(world, chat.id)
    chat.finish()
    assert [own["status"] for own in chat.messages("user")] == ["failed", "stopped", "done"]

    chat.ask("DELETE", "/panes/side")
    [home] = world.user.glob(".local/state/cordon/workspaces/*")
    for session in home.glob(".claude/projects/*/*.jsonl"):
        session.unlink()
    chat.turn("Again.")
    assert "no longer has this conversation" in chat.messages("cordon")[-1]["text"]

    (home / ".claude/settings.json").write_text("{}")
    chat.ask("POST", "/restart")
    chat.say("Who is there?")
    chat.finish("failed")
    assert "docker-agent" in chat.messages("cordon")[-1]["text"]


def test_its_own_interface_starts_in_a_pane_with_the_chats_conversation(world, chat):
    chat.turn("About OTTERS.")
    chat.ask("PUT", "/panes/docker-agent-0", {"open_mode": "fork"})
    socket = world.user / ".local/state/cordon/panes.sock"

    def screens():
        panes = world.run(["tmux", "-S", socket, "list-panes", "-a", "-F", "#{pane_id}"])[1].split()
        return "".join(
            world.run(["tmux", "-S", socket, "capture-pane", "-p", "-t", pane])[1] for pane in panes
        )

    eventually(lambda: ANSWER in screens())


@pytest.mark.only("claude", "pi")
def test_a_chat_is_remembered(world, chat):
    world.configure(memory={"enabled": True}, inference={"daily_cap": 0})
    chat.turn("Tell me about OTTERS.")
    chat.ask("POST", "/restart")
    eventually(lambda: chat.ask("GET", "/memory?query=otters"))
