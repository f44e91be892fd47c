"""Exceptions in the author's terms."""

import os
import sys
import traceback

from cordon import CordonError
from cordon._functions import DefinitionError

from .bundle import PROJECT, ROOT, STAGE

_MACHINERY = (f"{ROOT}/sdk/", f"{STAGE}/", "/world/", "<frozen importlib")


def _shorten(text: str) -> str:
    return text.replace(f"{PROJECT}/", "").replace(f"{ROOT}/", "")


def message(error: BaseException) -> str:
    """What the caller of a tool is told."""
    while isinstance(error, BaseExceptionGroup) and len(error.exceptions) == 1:
        error = error.exceptions[0]
    if isinstance(error, SystemExit) and not isinstance(error.code, str):
        return f"the tool exited with status {error.code or 0}"
    try:
        return str(error) or type(error).__name__
    except Exception:
        return type(error).__name__


def trace(error: BaseException) -> str:
    """The stack trace, from the author's first frame on and without the SDK's."""
    whole = traceback.TracebackException.from_exception(error)
    pending = [whole]
    while pending:
        part = pending.pop()
        frames = [frame for frame in part.stack if not frame.filename.startswith(_MACHINERY)]
        first = next((i for i, frame in enumerate(frames) if frame.filename.startswith(PROJECT)), 0)
        part.stack[:] = frames[first:]
        pending += filter(None, [part.__cause__, part.__context__, *(part.exceptions or [])])
    return _shorten("".join(whole.format()).rstrip())


def build_failure(error: BaseException) -> str:
    """It starts with the author's `file:line:` if there is one."""
    if isinstance(error, DefinitionError):
        return _shorten(str(error))
    if isinstance(error, SyntaxError) and (error.filename or "").startswith(PROJECT):
        quoted = f"\n    {error.text.strip()}" if error.text else ""
        return _shorten(f"{error.filename}:{error.lineno or 1}: {type(error).__name__}: {error.msg}{quoted}")
    frames = traceback.extract_tb(error.__traceback__)
    frames[:] = [frame for frame in frames if not frame.filename.startswith(_MACHINERY)]
    own = [frame for frame in frames if frame.filename.startswith(PROJECT)]
    what = str(error) if isinstance(error, CordonError) else f"{type(error).__name__}: {error}"
    lines = [f"{own[-1].filename}:{own[-1].lineno}: {what}" if own else what]
    if own and own[-1].line:
        lines.append(f"    {own[-1].line}")
    if own and frames[-1] is not own[-1] and not isinstance(error, CordonError):
        lines.append(f"  raised in {frames[-1].filename}:{frames[-1].lineno}")
    if remedy := _remedy(error):
        lines.append(f"  {remedy}")
    return _shorten("\n".join(lines))


def _remedy(error: BaseException) -> str | None:
    if isinstance(error, ModuleNotFoundError) and error.name:
        top = error.name.partition(".")[0]
        if top in sys.stdlib_module_names and top == error.name:
            return f"Python has no `{top.lstrip('_')}` in WebAssembly. Use code that does without it."
        if not any(os.path.isdir(f"{folder}/{top}") for folder in sys.path):
            return (
                "If a package provides it, list that in requirements.txt or in pyproject.toml's dependencies."
            )
    if isinstance(error, OSError):
        return "Top-level code runs in the build, which has only your packages' files. Move this into a tool."
    if isinstance(error, SystemExit):
        return "Top-level code runs in the build, and must not exit."
    return None
