"""Shows the bundle as a read-only folder.

Imports, `importlib.resources`, `importlib.metadata` and paths made from `__file__` then work as they are.
"""

import builtins
import errno
import io
import os
import posix
import stat
from collections.abc import Callable, Iterator
from typing import Any

from . import bundle


class _Diverted:
    """Stands in for a function that takes a path. Like a built-in function, it never becomes a method."""

    def __init__(self, real: Callable[..., Any], bundled: Callable[..., Any]) -> None:
        self.__wrapped__, self.__name__, self.__doc__ = real, real.__name__, real.__doc__
        self._bundled = bundled

    def __call__(self, /, *arguments: Any, **options: Any) -> Any:
        path = arguments[0] if arguments else options.get("file", options.get("path"))
        if isinstance(path, os.PathLike):
            path = os.fspath(path)
        if isinstance(path, str) and path.startswith(bundle.ROOT):
            path = os.path.normpath(path)
            if f"{path}/".startswith(f"{bundle.ROOT}/"):
                rest = {name: value for name, value in options.items() if name not in ("file", "path")}
                return self._bundled(path, *arguments[1:], **rest)
        return self.__wrapped__(*arguments, **options)


def _error(number: int, path: str) -> OSError:
    return OSError(number, os.strerror(number), path)


def _open(
    path: str,
    mode: str = "r",
    buffering: int = -1,
    encoding: str | None = None,
    errors: str | None = None,
    newline: str | None = None,
    **_: object,
) -> io.IOBase:
    if set(mode) - set("rbt"):
        raise _error(errno.EROFS, path)
    if path not in bundle.files:
        raise _error(errno.EISDIR if path in bundle.folders else errno.ENOENT, path)
    file = io.BytesIO(bundle.read(path))
    file.name = path
    return file if "b" in mode else io.TextIOWrapper(file, encoding, errors, newline)


def _stat(path: str, **_: object) -> os.stat_result:
    if path in bundle.folders:
        mode, size = stat.S_IFDIR | 0o555, 0
    elif path in bundle.files:
        mode, size = stat.S_IFREG | 0o444, len(bundle.read(path))
    else:
        raise _error(errno.ENOENT, path)
    return os.stat_result((mode, hash(path), 0, 1, 0, 0, size, 0, 0, 0))


def _access(path: str, mode: int, **_: object) -> bool:
    return (path in bundle.files or path in bundle.folders) and not mode & os.W_OK


def _listdir(path: str) -> list[str]:
    if path not in bundle.folders:
        raise _error(errno.ENOTDIR if path in bundle.files else errno.ENOENT, path)
    return list(bundle.folders[path])


class _Entry:
    def __init__(self, folder: str, name: str) -> None:
        self.name, self.path = name, f"{folder}/{name}"

    def __fspath__(self) -> str:
        return self.path

    def is_dir(self, *, follow_symlinks: bool = True) -> bool:
        return self.path in bundle.folders

    def is_file(self, *, follow_symlinks: bool = True) -> bool:
        return self.path in bundle.files

    def is_symlink(self) -> bool:
        return False

    is_junction = is_symlink

    def stat(self, *, follow_symlinks: bool = True) -> os.stat_result:
        return _stat(self.path)


class _Scan(Iterator[_Entry]):
    def __init__(self, path: str) -> None:
        self._entries = iter([_Entry(path, name) for name in _listdir(path)])

    def __next__(self) -> _Entry:
        return next(self._entries)

    def __enter__(self) -> "_Scan":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._entries = iter([])


def install() -> None:
    vars(builtins)["open"] = vars(io)["open"] = _Diverted(open, _open)
    functions: dict[str, Callable[..., Any]] = {
        "stat": _stat,
        "lstat": _stat,
        "access": _access,
        "listdir": _listdir,
        "scandir": _Scan,
    }
    for name, bundled in functions.items():
        real = getattr(os, name)
        # The import system calls `posix` directly.
        diverted = vars(os)[name] = vars(posix)[name] = _Diverted(real, bundled)
        for able in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks):
            if real in able:
                able.add(diverted)
