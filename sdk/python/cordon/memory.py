"""What the user's assistants have learned. Needs `memory:read`, `memory:read-all` or `memory:write`.

What an extension writes is marked with its name. A `read_only` tool can't write.
"""

import operator
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal

from . import _host

Category = Literal["correction", "preference", "pattern", "fact"]

_MAX_LIMIT = 2**32 - 1


class Denied(_host.CordonError):
    """The capability was not granted, or the tool said that it only reads."""


@dataclass(frozen=True)
class Note:
    kind: str
    """`session`, `learning`, `archived`, `knowledge` or `rollup`. More may be added."""
    title: str
    text: str
    """From `search`, the part around the match."""
    date: str
    """As in `2026-03-04`, or empty."""
    category: str | None
    """Of a learning."""
    directories: list[str]
    """The folders that it is about. `*` is all of them."""
    file: str
    """The file that holds it."""
    source: str | None
    """The third-party extension that wrote it."""


def _call(function: Callable[..., Any], *arguments: object) -> Any:
    try:
        return function(*arguments)
    except _host.Err as failure:
        error = failure.value
    if isinstance(error, _host.memory.Error_Denied):
        # Cordon adds the cause, and the line that mends it, to the result.
        raise Denied("the use of memory was refused")
    raise _host.CordonError(error.value)


def search(
    text: str,
    *,
    all_projects: bool = False,
    kind: Literal["session", "learning", "archived", "knowledge"] | None = None,
    category: Category | None = None,
    directory: str | os.PathLike[str] | None = None,
    limit: int | None = None,
) -> list[Note]:
    """The best match comes first.

    Args:
        text: Any text. Words in double quotes must stand together.
        all_projects: Needs `memory:read-all`.
        kind: `learning` finds archived ones too.
        category: Only learnings of this category.
        directory: Only notes about a folder whose path holds this text.
        limit: At most 100. The default is the user's setting.
    """
    if limit is not None and operator.index(limit) < 0:
        raise ValueError("a limit must be 0 or more")
    query = _host.memory.Query(
        text=_host.text(text, "a query"),
        all_projects=bool(all_projects),
        kind=_host.optional_text(kind, "a kind"),
        category=_host.optional_text(category, "a category"),
        directory=None if directory is None else _host.text(os.fspath(directory), "a directory"),
        limit=None if limit is None else min(operator.index(limit), _MAX_LIMIT),
    )
    return [Note(**vars(found)) for found in _call(_host.memory.search, query)]


def recall() -> list[Note]:
    """What a new conversation in the project should know, within the user's budgets."""
    return [Note(**vars(found)) for found in _call(_host.memory.recall)]


def learn(category: Category, title: str, body: str) -> None:
    """Adds a learning to the project, or reinforces the extension's own of that title."""
    texts = _host.text(category, "a category"), _host.text(title, "a title"), _host.text(body, "a body")
    _call(_host.memory.learn, *texts)


def save_summary(title: str, body: str, *, tags: Iterable[str] = (), plain: bool = False) -> None:
    """Keeps a summary of the conversation that is ending. It fails outside a `session.end` hook.

    Args:
        body: Markdown, with sections that start with `##`.
        plain: It was made without a model, and so never takes the place of one that was made with one.
    """
    if isinstance(tags, str):
        raise TypeError("tags must be a list of str")
    summary = _host.memory.Summary(
        title=_host.text(title, "a title"),
        tags=[_host.text(tag, "a tag") for tag in tags],
        body=_host.text(body, "a body"),
        plain=bool(plain),
    )
    _call(_host.memory.save_summary, summary)
