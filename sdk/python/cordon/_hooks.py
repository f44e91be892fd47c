"""The `hook` decorator, and the hooks that it has marked."""

import re
import warnings
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeVar, overload

from ._functions import DefinitionError, Function, finish, require_function, signature
from .hooks import Answer, Event, PromptSubmit, SessionEnd, SessionStart, ToolAfter, ToolBefore, TurnEnd

Reply = Answer | None | Awaitable[Answer | None]
Start = TypeVar("Start", bound=Callable[[SessionStart], Reply])
End = TypeVar("End", bound=Callable[[SessionEnd], Reply])
Submit = TypeVar("Submit", bound=Callable[[PromptSubmit], Reply])
Before = TypeVar("Before", bound=Callable[[ToolBefore], Reply])
After = TypeVar("After", bound=Callable[[ToolAfter], Reply])
Turn = TypeVar("Turn", bound=Callable[[TurnEnd], Reply])

EVENTS: dict[str, type] = {
    "session.start": SessionStart,
    "session.end": SessionEnd,
    "prompt.submit": PromptSubmit,
    "tool.before": ToolBefore,
    "tool.after": ToolAfter,
    "turn.end": TurnEnd,
}


@dataclass(frozen=True)
class Hook:
    function: Function
    event: str
    matcher: re.Pattern[str] | None

    def wants(self, event: Event) -> bool:
        """Cordon says only that some subscription matched."""
        if type(event) is not EVENTS[self.event]:
            return False
        if self.matcher is None or not isinstance(event, ToolBefore | ToolAfter):
            return True
        return any(map(self.matcher.fullmatch, (type(event.action).__name__.lower(), event.name)))


marked: list[Hook] = []


@overload
def hook(event: Literal["session.start"]) -> Callable[[Start], Start]: ...
@overload
def hook(event: Literal["session.end"]) -> Callable[[End], End]: ...
@overload
def hook(event: Literal["prompt.submit"]) -> Callable[[Submit], Submit]: ...
@overload
def hook(event: Literal["tool.before"], *, matcher: str | None = None) -> Callable[[Before], Before]: ...
@overload
def hook(event: Literal["tool.after"], *, matcher: str | None = None) -> Callable[[After], After]: ...
@overload
def hook(event: Literal["turn.end"]) -> Callable[[Turn], Turn]: ...
def hook(event: str, *, matcher: str | None = None) -> Callable[[Any], Any]:
    """Marks a plain or async function that takes an event, and returns an answer or `None`.

    Args:
        event: It needs the capability `hook:EVENT`.
        matcher: A regular expression for the whole of the action's kind (`shell`, `read`, `write`, `delete`,
            `other`), or of the assistant's name for the tool.
    """
    if not isinstance(event, str) or event not in EVENTS:
        raise ValueError(f'@hook takes an event, as in @hook("tool.before"): one of {", ".join(EVENTS)}')
    if matcher is not None and not event.startswith("tool."):
        raise ValueError(f"only tool.before and tool.after take a matcher; remove it from {event}")
    try:
        # Python only warns of `[[:alpha:]]`, which Cordon would match and the hook then would not.
        with warnings.catch_warnings(action="error"):
            pattern = None if matcher is None else re.compile(matcher)
    except (re.error, FutureWarning) as error:
        raise ValueError(f"the matcher `{matcher}` is not a regular expression: {error}") from None

    def mark(function: Function) -> Function:
        require_function(function, "@hook goes above a function")
        try:
            signature(function).bind(event)
        except TypeError:
            wanted = f"event: {EVENTS[event].__name__}"
            raise DefinitionError(function, f"`{function.__name__}` must take just `{wanted}`") from None
        marked.append(Hook(function, event, pattern))
        return function

    return mark


def handle(event: Event) -> Answer | None:
    """The strictest answer of the hooks that want the event. Their contexts are joined."""
    answers = []
    for each in marked:
        if each.wants(event) and (answer := finish(each.function(event))) is not None:
            if not isinstance(answer, Answer):
                wanted = "None, or what context, ask or deny of cordon.hooks gives"
                raise DefinitionError(each.function, f"the hook returned {answer!r}; return {wanted}")
            if answer.kind == "deny":
                return answer
            answers.append(answer)
    if not answers:
        return None
    joined = Answer("context", "\n\n".join(answer.text for answer in answers))
    return next((answer for answer in answers if answer.kind == "ask"), joined)
