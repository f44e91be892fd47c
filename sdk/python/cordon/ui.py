"""Arranges the user's window, in the caller's project. Needs the `ui` capability.

No step may add, close or touch a terminal or a chat. A `read_only` tool can only look.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal, TypedDict

from . import _host

Op = Literal[
    "select_channel",
    "set_tab",
    "create_tab",
    "rename_tab",
    "remove_tab",
    "add_pane",
    "replace_pane",
    "remove_pane",
    "maximize_pane",
    "restore_pane",
    "open_file",
]

Panel = Literal["editor", "file-tree", "git", "audit", "extensions", "memory"]
"""Those that an extension may add."""


class _HasOp(TypedDict):
    op: Op


class Step(_HasOp, total=False):
    """`pane` and `next_to` are an id, a panel for the first such pane, or `$n` for step n's pane, from 1."""

    channel_id: str
    tab: str
    name: str
    canvas: bool
    pane: str
    panel: Panel
    next_to: str
    direction: Literal["horizontal", "vertical"]
    side: Literal["before", "after"]
    path: str
    line: int


@dataclass(frozen=True)
class Pane:
    id: str
    panel: str
    open_mode: str | None = None
    status: str | None = None
    """Of a terminal: `connecting`, `running`, `completed` or `failed`."""
    busy: bool = False
    """Whether a terminal has just printed."""


@dataclass(frozen=True)
class Shown:
    """It has only the channel while that loads."""

    channel_id: str
    tab: str = ""
    """The open one."""
    tabs: list[str] = field(default_factory=list)
    canvas: bool = False
    panes: list[Pane] = field(default_factory=list)
    """Those of the open tab."""
    maximized: str | None = None
    side: str | None = None
    """`learn`, `explain` or `shell`."""


@dataclass(frozen=True)
class Window:
    client_id: str
    focused: bool
    connected_at: str
    """As in `2026-03-04T08:30:00Z`."""
    focused_at: str | None = None
    state: Shown | None = None
    """None unless it shows a channel of this project."""


@dataclass(frozen=True)
class State:
    version: int
    """Rises whenever a window connects, leaves or changes."""
    clients: list[Window]
    """The first is the one that steps go to."""


@dataclass(frozen=True)
class StepResult:
    op: str
    ok: bool
    error: str | None = None
    pane: str | None = None
    tab: str | None = None


@dataclass(frozen=True)
class Ran:
    client_id: str
    results: list[StepResult]
    """The first is a `select_channel`'s, whether or not the steps began with one."""


class Denied(_host.CordonError):
    """The capability was not granted, the tool said that it only reads, or a step is out of bounds."""


class Unavailable(_host.CordonError):
    """No window is open, or the project has no channel."""


class Invalid(_host.CordonError):
    """A step is malformed, and none has run."""


class Failed(_host.CordonError):
    """A step failed or the window closed. What was done until then stays done, and is in `results`."""

    def __init__(self, message: str, results: list[StepResult]) -> None:
        super().__init__(message)
        self.results = results


def state() -> State:
    found = _call(_host.ui.state)
    return State(found["version"], [_window(client) for client in found["clients"]])


def run(steps: Sequence[Step]) -> Ran:
    """They run in the project's channel, unless the first selects another."""
    if not isinstance(steps, Sequence) or isinstance(steps, str | bytes):
        raise TypeError('run takes a list of steps, as in [{"op": "restore_pane"}]')
    reply = _call(_host.ui.run, json.dumps(list(steps)))
    results = [StepResult(**_known(StepResult, result)) for result in reply["results"]]
    failures = (f"{result.op} failed: {result.error or ''}" for result in results if not result.ok)
    if why := reply.get("error") or next(failures, None):
        raise Failed(why, results)
    return Ran(reply["client_id"], results)


def _call(function: Callable[..., str], *arguments: str) -> Any:
    try:
        return json.loads(function(*arguments))
    except _host.Err as failure:
        error = failure.value
    if isinstance(error, _host.ui.Error_Denied):
        # Cordon adds the cause, and the line that mends it, to the result.
        raise Denied("the use of the window was refused")
    raise (Unavailable if isinstance(error, _host.ui.Error_Unavailable) else Invalid)(error.value)


def _known(kind: type, found: dict[str, Any]) -> dict[str, Any]:
    """A later window may report more."""
    return {each.name: found[each.name] for each in fields(kind) if found.get(each.name) is not None}


def _window(found: dict[str, Any]) -> Window:
    window = _known(Window, found)
    if "state" in window:
        shown = _known(Shown, window["state"])
        shown["panes"] = [Pane(**_known(Pane, pane)) for pane in shown.get("panes", [])]
        window["state"] = Shown(**shown)
    return Window(**window)
