"""What tools and hooks have in common: they are the author's functions."""

import ast
import inspect
import sys
import textwrap
from collections.abc import Callable
from contextlib import suppress
from types import CoroutineType
from typing import Any

Function = Callable[..., Any]


class DefinitionError(Exception):
    """A mistake in a tool or hook, which fails the build. It reads `file:line: what is wrong`."""

    def __init__(self, function: Function, message: str, parameter: str | None = None) -> None:
        super().__init__(f"{locate(function, parameter)}: {message}")


def locate(function: Function, parameter: str | None = None) -> str:
    """The file and line of a function's `def`, or of one of its parameters."""
    code = inspect.unwrap(function).__code__
    line = code.co_firstlineno
    with suppress(OSError, SyntaxError):
        node = ast.parse(textwrap.dedent(inspect.getsource(code))).body[0]
        named = (each for each in ast.walk(node) if isinstance(each, ast.arg) and each.arg == parameter)
        line += next(named, node).lineno - 1
    return f"{code.co_filename}:{line}"


def require_function(function: object, usage: str) -> None:
    if not callable(function) or not inspect.isroutine(inspect.unwrap(function)):
        raise TypeError(f"{usage}, and was given {function!r}")
    if not hasattr(inspect.unwrap(function), "__code__"):
        raise TypeError(f"{function!r} is not written in Python; wrap it in a function that is")


def signature(function: Function) -> inspect.Signature:
    if sys.version_info >= (3, 14):
        import annotationlib

        # The return type may be imported for type checkers only.
        return inspect.signature(function, annotation_format=annotationlib.Format.FORWARDREF)
    return inspect.signature(function)


def finish(result: object) -> object:
    """Runs what an async function returned."""
    if type(result) is not CoroutineType:
        return result
    # The build has imported it if there is an async function.
    import asyncio

    return asyncio.run(result)
