"""Terminals in containers that have the extension's grants. Needs the `panes` capability.

A pane outlasts the call, and only this extension reaches it, from the same project. A `read_only` tool can't
open, type into or close one.
"""

import builtins
import contextlib
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from . import _host

DEFAULT_TIMEOUT = 25.0
"""In seconds, and below the 30 that a call may take by default."""

_MAX_MILLISECONDS = 2**32 - 1


class Denied(_host.CordonError):
    """The capability was not granted, or the tool said that it only reads."""


class NotFound(_host.CordonError):
    """The extension has no such pane in this project."""


@dataclass(frozen=True)
class Waited:
    outcome: Literal["matched", "finished", "timed-out", "ended"]
    """`finished` is the end of a shell's command or another program's silence, and `ended` the pane's end."""
    matched: str | None
    """What the pattern matched."""
    output: str
    """The last 16 KiB, without escape sequences or the echo of the input."""
    exit_status: int | None
    """Of the command that was sent to a shell, or of the pane's program once that has ended."""


@dataclass(frozen=True)
class Pane:
    """It stays open until `close`, or the end of a `with` block."""

    id: str
    """For `get`, in a later call."""
    title: str
    running: bool
    """Whether its program ran when this object was made. One that has ended can still be read."""

    def read(self) -> str:
        """The last 16 KiB of its screen and history, without escape sequences."""
        return str(_call(_host.panes.read, _host.text(self.id, "an id")))

    def send(self, text: str, *, enter: bool = True) -> bool:
        """Types at most 16 KiB, and says whether Enter was pressed."""
        texts = _host.text(self.id, "an id"), _host.text(text, "the text")
        return bool(_call(_host.panes.send, *texts, bool(enter)))

    def wait(self, pattern: str | None = None, *, timeout: float = DEFAULT_TIMEOUT) -> Waited:
        """Until the output since the last `send` matches, or with no pattern until the command has finished.

        The pattern has the syntax of Rust's `regex`, and its `^` and `$` match at each line. The timeout is
        in seconds. Running out of it is an outcome, not an exception.
        """
        if not timeout >= 0:
            raise ValueError("a timeout must be 0 or more seconds")
        pattern = _host.optional_text(pattern, "a pattern")
        milliseconds = round(min(timeout * 1000, _MAX_MILLISECONDS))
        found = _call(_host.panes.wait, _host.text(self.id, "an id"), pattern, milliseconds)
        outcome = found.outcome.name.lower().replace("_", "-")
        return Waited(outcome, found.matched, found.output, found.exit_status)

    def close(self) -> None:
        """If its program still runs, nothing that it wrote reaches the host."""
        _call(_host.panes.close, _host.text(self.id, "an id"))

    def __enter__(self) -> "Pane":
        return self

    def __exit__(self, *_: object) -> None:
        with contextlib.suppress(NotFound):
            self.close()


def _call(function: Callable[..., Any], *arguments: object) -> Any:
    try:
        return function(*arguments)
    except _host.Err as failure:
        error = failure.value
    if isinstance(error, _host.panes.Error_Denied):
        # Cordon adds the cause, and the line that mends it, to the result.
        raise Denied("the use of panes was refused")
    if isinstance(error, _host.panes.Error_NotFound):
        raise _not_found()
    raise _host.CordonError(error.value)


def _not_found() -> NotFound:
    return NotFound("the extension has no such pane in this project")


def open(command: Sequence[str | os.PathLike[str]] = (), *, title: str = "") -> Pane:
    """Starts a program with its arguments, or else a shell. What it writes reaches the host when it ends."""
    if isinstance(command, str | bytes):
        raise TypeError("a command must be a list of words; to run a line, open a shell and `send` it")
    words = [_host.text(os.fspath(word), "a word") for word in command]
    found = _call(_host.panes.open, words, _host.text(title, "a title"))
    return Pane(found.id, found.title, found.running)


def list() -> builtins.list[Pane]:
    """The oldest comes first."""
    return [Pane(found.id, found.title, found.running) for found in _call(_host.panes.list)]


def get(id: str) -> Pane:
    for pane in list():
        if pane.id == id:
            return pane
    raise _not_found()
