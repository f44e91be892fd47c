"""The conversation that is ending, in one form for every assistant. Needs the `transcript` capability."""

from dataclasses import dataclass

from . import _host


@dataclass(frozen=True)
class Entry:
    kind: str
    """`user` or `assistant` for what was said, `shell` for a command, `read`, `write` or `delete` for a path,
    `tool` for another call, and `failure` for why the call before it failed. More may be added."""
    text: str


@dataclass(frozen=True)
class Conversation:
    entries: list[Entry]
    """At most 100,000 bytes of it, from its start and its end. What looks like a secret is taken out."""
    omitted: int
    """How many entries are left out."""


def read() -> Conversation:
    """It fails outside a `session.end` hook. A missing transcript, or an unknown format, has no entries."""
    found = _host.call(_host.transcript.read)
    return Conversation([Entry(entry.kind, entry.text) for entry in found.entries], found.omitted)
