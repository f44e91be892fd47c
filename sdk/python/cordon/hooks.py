"""The events that a hook is given, and its answers. Mark the function with `cordon.hook`."""

from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class Session:
    """The conversation in which an event happened."""

    assistant: str
    id: str
    directory: str
    """The assistant's working folder."""
    project: str | None
    """The checkout that holds it, if it is in a project."""
    home: str
    """The user's home folder, for reading `~` in a command."""
    context_limit: int
    """How much context the assistant takes for one event, from all hooks together, in UTF-16 units."""


@dataclass(frozen=True)
class Shell:
    command: str
    directory: str


@dataclass(frozen=True)
class Read:
    path: str


@dataclass(frozen=True)
class Write:
    path: str


@dataclass(frozen=True)
class Delete:
    path: str


@dataclass(frozen=True)
class Other:
    """An action that has no class of its own."""

    kind: str
    fields: Any


Action = Shell | Read | Write | Delete | Other
"""What a tool call does. Paths are absolute."""


@dataclass(frozen=True)
class SessionStart:
    session: Session
    reason: str
    """Such as `startup` or `resume`."""


@dataclass(frozen=True)
class SessionEnd:
    session: Session
    reason: str


@dataclass(frozen=True)
class PromptSubmit:
    session: Session
    prompt: str


@dataclass(frozen=True)
class ToolBefore:
    session: Session
    name: str
    """The assistant's name for the tool."""
    action: Action


@dataclass(frozen=True)
class ToolAfter:
    session: Session
    name: str
    """The assistant's name for the tool."""
    action: Action
    output: str
    failed: bool


@dataclass(frozen=True)
class TurnEnd:
    """The assistant is about to stop. `deny` has it go on, at most 8 times in a row."""

    session: Session
    message: str
    """The last thing that it said."""
    continued: int
    """How many times hooks have had it go on since the prompt."""


Event = SessionStart | SessionEnd | PromptSubmit | ToolBefore | ToolAfter | TurnEnd


@dataclass(frozen=True)
class Answer:
    """Made by `context`, `ask` or `deny`. To pass, return `None`. The strictest of all answers wins."""

    kind: Literal["context", "ask", "deny"]
    text: str


def context(text: str) -> Answer:
    """Gives the model this text."""
    return Answer("context", str(text))


def ask(reason: str) -> Answer:
    """Holds the call for the user. A reason may start with `[rule-name] `, which Cordon shows as the rule."""
    return Answer("ask", str(reason))


def deny(reason: str) -> Answer:
    """Stops the call, or keeps the prompt from the model. At `turn.end` it has the assistant go on.

    A reason may start with `[rule-name] `, which Cordon shows as the rule.
    """
    return Answer("deny", str(reason))
