"""Where a path leads. Needs the `paths` capability."""

import os

from . import _host


def resolve(path: str | os.PathLike[str]) -> str:
    """An absolute path with its links followed. Its end need not exist."""
    return str(_host.call(_host.paths.resolve, _host.valid(os.fsdecode(path))))


def exists(path: str | os.PathLike[str]) -> bool:
    """Whether anything is at an absolute path."""
    return bool(_host.call(_host.paths.exists, _host.valid(os.fsdecode(path))))


def is_new_to_git(path: str | os.PathLike[str]) -> bool:
    """Whether a file is in a git checkout that neither tracks nor ignores it."""
    return bool(_host.call(_host.paths.is_new_to_git, _host.valid(os.fsdecode(path))))
