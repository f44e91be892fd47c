"""What is said to one assistant, the next one knows."""

import json
import re

import pytest

from support.assistants import ALL
from support.model import ANSWER, history, text_in
from support.world import PODMAN, eventually

SAID = "Remember that our staging server is called quillfeather."


def steps_in(question):
    return [
        step for line in re.findall(r'^\{"\w+":".*\}$', question, re.M) for step in json.loads(line).items()
    ]


def summarize(question):
    """It knows only what the question holds, and shouts it, so that its words are told from the user's."""
    heard = " ".join(text for kind, text in steps_in(question) if kind == "user").upper()
    lesson = {"category": "fact", "title": "What the user said", "body": f"Learned: {heard}"}
    return json.dumps({"title": "A talk", "summary": f"Heard: {heard}", "learnings": [lesson]})


def following(assistant):
    order = list(ALL.values())
    return order[(order.index(assistant) + 1) % len(order)]


def begin(world, *others):
    for other in others:
        world.add(other)
    world.init(memory=True)
    world.use_cheap_models()
    world.model.reply = summarize


def summaries(world):
    """Once the daemon has no conversation left to work on."""
    eventually(lambda: json.loads(world.cordon("memory", "stats", "--json"))["waiting"] == 0)
    print(*world.hook_log(), sep="\n")
    return [path.read_text() for path in world.home.glob("memory/sessions/*.md")]


def assert_the_next_one_knows(world, first):
    world.install("hook", "--grant=hook:session.start", "--grant=hook:session.end")
    world.turn(first.write(world.project / "notes.txt"), first.shell("cat missing.txt"), prompt=SAID)
    [summary] = summaries(world)
    assert f"provider: {first.name}" in summary and "notes.txt" in summary

    [question] = world.model.questions
    steps = steps_in(text_in(history(question)))
    assert [kind for kind, _ in steps] == ["user", "write", "shell", "failure", "assistant"]
    said, written, command, failure, answer = (text for _, text in steps)
    assert (said, written, command, answer) == (SAID, f"{world.project}/notes.txt", "cat missing.txt", ANSWER)
    assert "No such file" in failure
    assert f"{first.name} ({first.cheap}): ok" in world.cordon("audit", "--kind", "inference")
    # The run that made the summary was no conversation.
    assert sorted(re.findall(r"Event::(\w+)", "\n".join(world.hook_log()))) == ["SessionEnd", "SessionStart"]

    world.assistant = following(first)
    opening = world.turn().opening
    assert f"Heard: {SAID.upper()}" in opening and f"Learned: {SAID.upper()}" in opening


def test_what_one_was_told_reaches_the_next_ones_model(fresh, assistant):
    begin(fresh, following(assistant))
    assert_the_next_one_knows(fresh, assistant)


@pytest.mark.podman
@pytest.mark.only("codex")
def test_codex_summarizes_in_podman(fresh, assistant):
    begin(fresh, following(assistant))
    fresh.configure(container=PODMAN)
    assert_the_next_one_knows(fresh, assistant)


def test_a_resumed_conversation_keeps_one_summary(fresh, assistant):
    begin(fresh)
    fresh.turn(prompt=SAID)
    summaries(fresh)
    fresh.turn(prompt="Go on.", flags=assistant.resume)
    [summary] = summaries(fresh)
    assert f"Heard: {SAID.upper()} GO ON.\n" in summary
    assert len(fresh.model.questions) == 2


@pytest.mark.only("codex")
def test_with_no_container_codex_leaves_a_plain_summary(fresh):
    fresh.env["PATH"] = str(fresh.bin)
    begin(fresh)
    fresh.turn(prompt=SAID)
    [summary] = summaries(fresh)
    assert "plain: true" in summary
    assert SAID in fresh.turn().opening
    assert fresh.model.questions == []
