"""A script's life, from `__main__` to its exit code."""

import atexit
import builtins
import contextlib
import gc
import io
import os
import sys
from importlib.machinery import SourceFileLoader
from types import ModuleType, TracebackType

from . import clock, importing

OWN_FOLDER = os.path.dirname(__file__)

# As Python's own.
CANNOT_OPEN, CANNOT_FLUSH, INTERRUPTED = 2, 120, 130


def run_script(path: str, arguments: list[str], search: list[str], bytecode: str) -> int:
    try:
        with open(path, "rb") as file:
            source = file.read()
    except OSError as error:
        print(f"python: can't open file {path!r}: {error.strerror}", file=sys.stderr)
        return CANNOT_OPEN
    importing.prepare(os.path.dirname(os.path.realpath(path)), search, bytecode)
    clock.start()
    sys.argv[:] = [path, *arguments]
    sys.orig_argv[:] = ["python", *sys.argv]
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main).update(
        __file__=path, __cached__=None, __builtins__=builtins, __loader__=SourceFileLoader("__main__", path)
    )
    code = _execute(source, path, main)
    atexit._run_exitfuncs()
    _release(main)
    return code if _flush_streams() else CANNOT_FLUSH


def _execute(source: bytes, path: str, main: ModuleType) -> int:
    try:
        exec(compile(source, path, "exec", dont_inherit=True), vars(main))
    except SystemExit as request:
        return _exit_code(request)
    except BaseException as error:
        uncaught = error
    else:
        return 0
    _flush_streams()
    try:
        _report(uncaught)
    except SystemExit as request:
        return _exit_code(request)
    return INTERRUPTED if isinstance(uncaught, KeyboardInterrupt) else 1


def _exit_code(request: SystemExit) -> int:
    if request.code is None or isinstance(request.code, int):
        return (request.code or 0) & 0xFF
    _flush_streams()
    with contextlib.suppress(Exception):
        print(request.code, file=sys.stderr)
    return 1


def _report(error: BaseException) -> None:
    _hide_own_frames(error, set())
    try:
        sys.excepthook(type(error), error, error.__traceback__)
    except Exception as failure:
        _hide_own_frames(failure, set())
        for shown in (failure, error):
            sys.__excepthook__(type(shown), shown, shown.__traceback__)


def _hide_own_frames(error: BaseException | None, seen: set[int]) -> None:
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        entries, entry = [], error.__traceback__
        while entry is not None:
            if os.path.dirname(entry.tb_frame.f_code.co_filename) != OWN_FOLDER:
                entries.append(entry)
            entry = entry.tb_next
        for kept in reversed(entries):
            entry = TracebackType(entry, kept.tb_frame, kept.tb_lasti, kept.tb_lineno)
        error.__traceback__ = entry
        for member in error.exceptions if isinstance(error, BaseExceptionGroup) else ():
            _hide_own_frames(member, seen)
        error = error.__cause__ or error.__context__


def _release(main: ModuleType) -> None:
    """Scripts leave files and archives open, and count on Python to finish them as it ends."""
    _flush_files()
    names = vars(main)
    # Newest first, and data only, so that a finalizer still finds what it was written to use.
    for name in reversed(list(names)):
        if not (name.startswith("__") or callable(names.get(name)) or type(names.get(name)) is ModuleType):
            names[name] = None
    gc.collect()
    _flush_files()


def _flush_files() -> None:
    buffered = (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)
    for file in [thing for thing in gc.get_objects() if type(thing) in buffered]:
        with contextlib.suppress(Exception):
            file.flush()


def _flush_streams() -> bool:
    flushed = True
    for stream in (sys.stdout, sys.stderr):
        try:
            if stream is not None and not getattr(stream, "closed", False):
                stream.flush()
        except Exception:
            flushed = False
    return flushed
