"""Finds modules as Python's path finder does, from listings of folders."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

NATIVE_ENDINGS = (".so", ".pyd", ".dylib")


@dataclass(frozen=True)
class Module:
    source: str | None = None
    # Where its submodules are, if it is a package.
    folders: tuple[str, ...] = ()
    is_native: bool = False


class Finder:
    def __init__(self) -> None:
        self._listings: dict[str, frozenset[str]] = {}

    def find(self, name: str, folders: Sequence[str]) -> Module | None:
        """`name` has no dots. Source wins over native code beside it, which WASM doesn't see."""
        portions = []
        for folder in folders:
            entries, inside = self._list(folder), os.path.join(folder, name)
            contents = self._list(inside) if name in entries else frozenset()
            if "__init__.py" in contents:
                return Module(f"{inside}/__init__.py", (inside,))
            if f"{name}.py" in entries:
                return Module(f"{inside}.py")
            if f"{name}.so" in entries or "__init__.so" in contents:
                return Module(is_native=True)
            if contents:
                portions.append(inside)
        return Module(folders=tuple(portions)) if portions else None

    def _list(self, folder: str) -> frozenset[str]:
        if folder not in self._listings:
            try:
                entries = os.listdir(folder)
            except OSError:
                entries = []
            self._listings[folder] = frozenset(map(_without_platform, entries))
        return self._listings[folder]


def _without_platform(entry: str) -> str:
    return f"{entry.partition('.')[0]}.so" if entry.endswith(NATIVE_ENDINGS) else entry
