"""What scripts expect of files and WASI lacks: permission bits, and the devices with a name."""

import builtins
import errno
import functools
import io
import os
import stat
import sys
from collections.abc import Callable
from typing import Any

STREAMS = {"/dev/stdin": 0, "/dev/stdout": 1, "/dev/stderr": 2}

_open = io.open
_umask = 0o022
_gone: tuple[str, ...] = ()


def adapt() -> None:
    vars(builtins)["open"] = vars(io)["open"] = _Builtin(_open, _open_file)
    for name in ("stat", "lstat", "fstat"):
        original = getattr(os, name)
        adapted = _Builtin(original, functools.partial(_stat, original))
        setattr(os, name, adapted)
        for supported in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
            if original in supported:
                supported.add(adapted)
    vars(os).update(umask=_set_umask)


def forget_build_folders() -> None:
    """Tracebacks and `inspect` look for the source of built-in modules, which the host would refuse."""
    global _gone
    _gone = tuple(f"{folder}/" for folder in sys.path)


class _Builtin:
    """Unlike a function, and like what it replaces, it doesn't become a method when a class holds it."""

    def __init__(self, original: Callable[..., Any], replacement: Callable[..., Any]) -> None:
        functools.update_wrapper(self, original)
        self._replacement = replacement

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self._replacement(*arguments, **options)


class _Null(io.RawIOBase):
    name = os.devnull

    def readable(self) -> bool:
        return True

    def writable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return 0

    def write(self, data: Any) -> int:
        return memoryview(data).nbytes


def _open_file(file: Any, mode: str = "r", *arguments: Any, **options: Any) -> Any:
    path = os.fspath(file) if isinstance(file, str | os.PathLike) else None
    if path == os.devnull:
        return _Null() if "b" in mode else io.TextIOWrapper(_Null(), "utf-8", "replace")
    if path in STREAMS:
        file, mode, options["closefd"] = STREAMS[path], mode.replace("a", "w"), False
    return _open(file, mode, *arguments, **options)


def _stat(original: Callable[..., Any], path: Any, **options: Any) -> os.stat_result:
    """Without permission bits, what a script puts in a zip or tar file would unpack as unreadable."""
    if isinstance(path, str) and f"{path}/".startswith(_gone):
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)
    found = original(path, **options)
    (mode, *fields), named = found.__reduce__()[1]
    return os.stat_result((mode | (0o755 if stat.S_ISDIR(mode) else 0o644), *fields), named)


def _set_umask(mask: int, /) -> int:
    """Only remembered, since the host chooses the mode of a new file."""
    global _umask
    previous, _umask = _umask, mask & 0o777
    return previous
