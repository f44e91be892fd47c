"""Having the journal keep what a tool call is about to destroy. Needs the `undo` capability."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, get_args

from . import _host

Effect = Literal[
    "remove-file",
    "remove-tree",
    "overwrite-file",
    "overwrite-tree",
    "discard-edits",
    "remove-untracked",
    "remove-untracked-and-ignored",
]
"""What the call does at a path. Those with `-file` leave a folder alone, and the last three are git's."""


@dataclass(frozen=True)
class Loss:
    path: str | os.PathLike[str]
    """Absolute. It may have `*`, `?`, `[…]` and `**`."""
    effect: Effect


@dataclass(frozen=True)
class Outcome:
    kept: int
    """How many files and links the journal now holds for these losses."""
    missed: str | None
    """If it could not keep them all: which would be lost, and why."""
    worktrees: list[str]
    """The linked git worktrees that would be removed, and that have uncommitted work."""


def keep(losses: Iterable[Loss], *, max_bytes: int | None = None) -> Outcome:
    """Keeps all but build output, the smallest files first. It fails outside a `tool.before` hook."""
    if max_bytes is not None and not (isinstance(max_bytes, int) and 0 <= max_bytes < 2**64):
        raise ValueError("max_bytes must be a whole number of 0 or more")
    return Outcome(**vars(_host.call(_host.undo.keep, [_for_host(loss) for loss in losses], max_bytes)))


def _for_host(loss: Loss) -> object:
    if loss.effect not in get_args(Effect):
        raise ValueError(f"an effect is one of {', '.join(get_args(Effect))}, not {loss.effect!r}")
    effect = _host.undo.Effect[loss.effect.upper().replace("-", "_")]
    return _host.undo.Loss(_host.valid(os.fsdecode(loss.path)), effect)
