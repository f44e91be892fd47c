"""Which standard modules give way to a file of the skill."""

import os
import sys
from importlib.machinery import FrozenImporter


def shadowed(folder: str, search: list[str]) -> set[str]:
    """As in a container, the script's folder and the skill's come first, except for built-in modules."""
    return {name for each in (folder, *search[:1]) for name in _standard_names(each)}


def _standard_names(folder: str) -> set[str]:
    try:
        entries = os.listdir(folder)
    except OSError:
        return set()
    return {
        name
        for entry in entries
        if (name := entry.removesuffix(".py")) in sys.stdlib_module_names
        and name not in (*sys.builtin_module_names, "encodings")
        and FrozenImporter.find_spec(name) is None
        and (name != entry or os.path.isfile(f"{folder}/{entry}/__init__.py"))
    }
