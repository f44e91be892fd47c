"""Uses each part of the SDK, for the table of cases that every language passes."""

import itertools
import json
import os
import random
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from cordon import (
    Image,
    hook,
    http,
    inference,
    kv,
    log,
    memory,
    panes,
    paths,
    profile,
    progress,
    settings,
    tool,
    transcript,
    ui,
    undo,
)
from cordon.hooks import (
    Answer,
    PromptSubmit,
    SessionEnd,
    SessionStart,
    Shell,
    ToolAfter,
    ToolBefore,
    TurnEnd,
    Write,
    ask,
    context,
    deny,
)

calls = itertools.count(1)


def compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def or_none(text: str | None) -> str:
    return "(none)" if text is None else text


@tool
def echo(message: str) -> str:
    """Says it back."""
    return f"Echo: {message}"


@tool
def file(op: Literal["read", "write", "list", "remove"], path: Path, text: str = "") -> str | None:
    """Works on a file or folder."""
    match op:
        case "read":
            return path.read_text()
        case "list":
            return " ".join(sorted(os.listdir(path)))
        case "write":
            path.write_text(text)
        case "remove":
            path.unlink()
    return None


@tool
def fetch(url: str, method: str = "GET", body: str | None = None) -> str:
    """Sends a request."""
    response = http.request(method, url, body=body)
    return f"{response.status} {response.text}"


@tool
def store(
    op: Literal["get", "set", "delete", "keys", "swap"],
    key: str,
    value: str | None = None,
    expected: str | None = None,
) -> str | None:
    """Works on the key-value store."""
    match op:
        case "get":
            return or_none(kv.get_text(key))
        case "keys":
            return " ".join(kv.keys(key))
        case "swap":
            return compact(kv.swap(key, expected, value))
        case "set":
            kv.set(key, value or "")
        case "delete":
            kv.delete(key)
    return None


@tool
def env(name: str) -> str:
    """Reads a variable."""
    return os.environ.get(name, "(unset)")


@tool
def setting(key: str) -> str:
    """Reads a setting."""
    return compact(settings.get(key))


@tool(name="profile")
def read_profile(op: Literal["read", "list", "config", "time", "home"], path: str = "") -> str:
    """Reads the user's context."""
    match op:
        case "read":
            return or_none(profile.read(path))
        case "list":
            return " ".join(profile.list_files(path))
        case "config":
            return compact(profile.config())
        case "time":
            return profile.local_time()
        case "home":
            return profile.folders().home


@tool(name="paths")
def follow(op: Literal["resolve", "exists", "new"], path: str) -> str:
    """Says where a path leads."""
    if op == "new":
        return compact(paths.is_new_to_git(path))
    return paths.resolve(path) if op == "resolve" else compact(paths.exists(path))


@tool(name="pane")
def take_steps(steps: list[str]) -> str | None:
    """Works on panes."""
    pane, lines = panes.Pane("unknown", "", True), []
    for op, _, text in (step.partition(" ") for step in steps):
        match op:
            case "shell":
                pane = panes.open(title=text)
            case "run":
                pane = panes.open(["sh", "-c", text], title="program")
            case "get":
                pane = panes.get(text)
            case "id":
                lines.append(pane.id)
            case "send":
                pane.send(text)
            case "type":
                pane.send(text, enter=False)
            case "match" | "glance":
                waited = pane.wait(text) if op == "match" else pane.wait(text, timeout=0.1)
                lines.append(f"{waited.outcome} [{waited.matched or ''}]")
            case "wait":
                waited = pane.wait()
                lines.append(f"{waited.outcome} {waited.exit_status} [{waited.output}]")
            case "read":
                lines.append(pane.read())
            case "list":
                lines.append("panes:" + "".join(f" {p.title}={compact(p.running)}" for p in panes.list()))
            case _:
                pane.close()
    return "\n".join(lines) or None


@tool(read_only=True)
def watch(steps: list[str]) -> str | None:
    """Works on panes, though it is read-only."""
    return take_steps(steps)


def describe(window: ui.Window) -> str:
    if not (state := window.state):
        return f" {window.client_id}"
    return f" {window.client_id}={state.channel_id}/{state.tab}[{','.join(pane.id for pane in state.panes)}]"


def show_results(results: list[ui.StepResult]) -> str:
    return "".join(f" {each.op}={(each.pane or 'ok') if each.ok else 'failed'}" for each in results)


def use_window(step: str) -> str:
    if step == "state":
        return "windows:" + "".join(map(describe, ui.state().clients))
    try:
        ran = ui.run(json.loads(step))
    except ui.Unavailable as error:
        return f"({error})"
    except ui.Failed as error:
        return f"{error}:{show_results(error.results)}"
    return f"{ran.client_id}:{show_results(ran.results)}"


@tool
def arrange(steps: list[str]) -> str:
    """Works on the window."""
    return "\n".join(map(use_window, steps))


@tool(read_only=True)
def survey(steps: list[str]) -> str:
    """Works on the window, though it is read-only."""
    return arrange(steps)


@dataclass
class Reply:
    answer: int


def show(notes: list[memory.Note]) -> str:
    each = (f" [{n.kind}|{n.category or ''}|{n.source or ''}|{n.title}|{n.text}]" for n in notes)
    return "notes:" + "".join(each)


def conversation() -> str:
    read = transcript.read()
    return f"{read.omitted} omitted" + "".join(f", {entry.kind}: {entry.text}" for entry in read.entries)


def use_memory(op: str, a: str = "", b: str = "", c: str = "", d: str = "", e: str = "") -> str:
    match op:
        case "ask":
            try:
                return inference.ask(a, system=b or None)
            except inference.Unavailable:
                return "(no model)"
        case "json":
            return str(inference.ask_json(a, Reply).answer)
        case "recall":
            return show(memory.recall())
        case "transcript":
            return conversation()
        case "search" | "everywhere":
            narrowed = {"kind": b or None, "category": c or None, "directory": d or None}
            limit = int(e) if e else None
            return show(memory.search(a, all_projects=op == "everywhere", limit=limit, **narrowed))
        case "where":
            return "".join(f"{n.date}|{','.join(n.directories)}|{n.file}" for n in memory.search(a))
        case "learn":
            memory.learn(a, b, c)
        case _:
            memory.save_summary(a, b or conversation(), tags=["one", "twö"], plain=c == "plain")
    return "kept"


@tool
def remember(steps: list[str]) -> str:
    """Uses memory."""
    return "\n".join(use_memory(*step.split("|")) for step in steps)


@tool(read_only=True)
def consult(steps: list[str]) -> str:
    """Uses memory, though it is read-only."""
    return remember(steps)


@tool
def report() -> None:
    """Logs, and reports progress."""
    log.warn("noted")
    progress(1, 2, "half")


@tool(name="random")
def draw() -> str:
    """Draws a number."""
    return str(random.random())


@tool
def fail(message: str) -> None:
    """Raises an exception."""
    raise RuntimeError(message)


@tool
def mixed() -> tuple[str, Image, dict[str, int]]:
    """Returns each kind of content."""
    return "words", Image(bytes([1, 2, 3]), "image/png"), {"answer": 42}


@tool
def count() -> str:
    """Counts the calls to this instance."""
    return str(next(calls))


@tool(read_only=True)
def look(path: Path) -> None:
    """Tries to write, though it is read-only."""
    path.write_text("x")


@hook("tool.before", matcher="shell|write")
def before(event: ToolBefore) -> Answer | None:
    match event.action:
        case Shell(command) if "forbidden" in command:
            return deny(f"no: {command}")
        case Shell(command) if "careful" in command:
            return ask("sure?")
        case Shell(command) if "crash" in command:
            raise RuntimeError("crashed")
        case Shell("keep", directory):
            done = undo.keep([undo.Loss(f"{directory}/*.txt", "remove-tree")], max_bytes=4)
            return context(f"kept {done.kept}, {len(done.worktrees)} worktrees, missed {done.missed}")
        case Write(path):
            return context(f"writes {path}")
    return None


@hook("tool.after")
def after(event: ToolAfter) -> Answer:
    return context(f"saw {event.output}")


@hook("prompt.submit")
def prompted(event: PromptSubmit) -> Answer:
    return context(f"heard {event.prompt}")


@hook("turn.end")
def stopping(event: TurnEnd) -> Answer:
    return deny(f"go on from {event.message}, after {event.continued}")


@hook("session.start")
def started(event: SessionStart) -> Answer:
    return context(f"started {event.reason}")


@hook("session.end")
def ended(event: SessionEnd) -> Answer:
    return context(remember(event.reason.split(";")))
