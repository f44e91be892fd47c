"""The user's context files. Needs the `profile` capability."""

import json
import os
from dataclasses import dataclass
from typing import Any, cast

from . import _host


@dataclass(frozen=True)
class Folders:
    home: str
    """Cordon's home."""
    state: str
    """Where its tokens and secrets are. No capability opens it."""


def read(path: str | os.PathLike[str]) -> str | None:
    """A file in `user/`, `customizations/` or `system/`, by its path in Cordon's home."""
    return cast("str | None", _host.call(_host.profile.read, _host.valid(os.fsdecode(path))))


def read_customized(path: str | os.PathLike[str]) -> str | None:
    """The user's copy of a file in `system/`, else that file."""
    own = read(f"customizations/{os.fsdecode(path)}")
    return read(f"system/{os.fsdecode(path)}") if own is None else own


def list_files(folder: str | os.PathLike[str]) -> list[str]:
    """The names of the files directly in a folder, in order."""
    return cast("list[str]", _host.call(_host.profile.list_files, _host.valid(os.fsdecode(folder))))


def config() -> dict[str, Any]:
    """The settings of `config.json` that are in force, defaults too."""
    return cast("dict[str, Any]", json.loads(_host.call(_host.profile.get_config)))


def local_time() -> str:
    """The time on the user's clock, as in `2026-03-04T09:30:00+01:00`."""
    return str(_host.call(_host.profile.local_time))


def folders() -> Folders:
    found = _host.call(_host.profile.get_folders)
    return Folders(found.home, found.state)
