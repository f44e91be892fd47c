"""The `tool` decorator, and the tools that it has marked."""

import dataclasses
import inspect
import json
import re
import typing
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, TypeVar, overload

from . import _docstring
from ._functions import DefinitionError, Function, finish, locate, require_function, signature
from ._limits import Field, HintError
from ._members import Member
from ._shapes import SUPPORTED, Shape, Shapes, record

F = TypeVar("F", bound=Function)

_decode = json.JSONDecoder().decode


@dataclasses.dataclass(frozen=True)
class Marked:
    function: Function
    name: str
    description: str | None
    hints: dict[str, object]


marked: dict[str, Marked] = {}


@overload
def tool(function: F, /) -> F: ...
@overload
def tool(
    *,
    name: str | None = None,
    description: str | None = None,
    title: str | None = None,
    read_only: bool | None = None,
    destructive: bool | None = None,
    idempotent: bool | None = None,
    open_world: bool | None = None,
) -> Callable[[F], F]: ...
def tool(
    function: F | None = None,
    /,
    *,
    name: str | None = None,
    description: str | None = None,
    title: str | None = None,
    read_only: bool | None = None,
    destructive: bool | None = None,
    idempotent: bool | None = None,
    open_world: bool | None = None,
) -> F | Callable[[F], F]:
    """Marks a plain or async function as a tool. Its type hints and docstring are what the model reads.

    The last five options are MCP's hints. Cordon refuses a `read_only` tool's writes to files.
    """
    flags = {
        "readOnlyHint": read_only,
        "destructiveHint": destructive,
        "idempotentHint": idempotent,
        "openWorldHint": open_world,
    }
    hints: dict[str, object] = {key: bool(value) for key, value in flags.items() if value is not None}
    if title is not None:
        hints["title"] = str(title)

    def mark(function: F) -> F:
        require_function(function, 'write @tool or @tool(name="…") above a function; it takes no other value')
        own = function.__name__ if name is None else name
        if not (isinstance(own, str) and re.fullmatch(r"[A-Za-z0-9_-]+", own)):
            message = f'`{own}` can\'t name a tool; give one of letters, digits, - and _ with @tool(name="…")'
            raise DefinitionError(function, message)
        if own in marked:
            message = f"there is already a tool `{own}`, at {locate(marked[own].function)}; rename one"
            raise DefinitionError(function, message)
        marked[own] = Marked(function, own, description, hints)
        return function

    return mark if function is None else mark(function)


class Tool:
    """It is made once all of the author's code has been imported, so that hints may look ahead."""

    def __init__(self, marked: Marked) -> None:
        self.function, self.name, self.hints = marked.function, marked.name, marked.hints
        if inspect.isgeneratorfunction(self.function) or inspect.isasyncgenfunction(self.function):
            message = f"the tool `{self.name}` yields; return its result, and report with `progress`"
            raise DefinitionError(self.function, message)
        docstring = _docstring.parse(self.function.__doc__)
        self.description = str(marked.description or docstring.description)
        shapes = Shapes()
        parameters = signature(self.function).parameters.values()
        fields = [self._field(each, shapes, docstring.arguments.get(each.name)) for each in parameters]
        self.schema, self._convert = record(dict(fields))
        if shapes.definitions:
            self.schema["$defs"] = shapes.definitions

    def call(self, arguments: str) -> object:
        try:
            converted = self._convert(_decode(arguments))
        except ValueError as error:
            raise ValueError(f"invalid arguments: {error}") from error
        return finish(self.function(**converted))

    def _field(self, parameter: inspect.Parameter, shapes: Shapes, about: str | None) -> tuple[Member, Shape]:
        def mistake(problem: str) -> DefinitionError:
            message = f"the parameter `{parameter.name}` of `{self.function.__name__}` {problem}"
            return DefinitionError(self.function, message, parameter.name)

        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise mistake("can't be passed by its name. A tool takes no *args, **kwargs or `/`.")
        if parameter.annotation is parameter.empty:
            raise mistake(f"has no type hint.\n  Supported: {SUPPORTED}.")
        if isinstance(parameter.default, Field):
            raise mistake("has a Field as its default. Put it in the hint: Annotated[int, Field(ge=1)].")
        required = parameter.default is parameter.empty
        default = dataclasses.MISSING if required else parameter.default
        try:
            member = Member(parameter.name, self._resolve(parameter.annotation), required, default, about)
            return member, shapes.field(member)
        except HintError as error:
            raise mistake(f"has a hint that can't be used: {error}.\n  Supported: {SUPPORTED}.") from None

    def _resolve(self, hint: object) -> Any:
        holder = SimpleNamespace(__annotations__={"hint": hint})
        scope = inspect.unwrap(self.function).__globals__
        try:
            return typing.get_type_hints(holder, scope, include_extras=True)["hint"]
        except Exception as error:
            raise HintError(str(error).rstrip(".")) from None
