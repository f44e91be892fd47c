"""The standard library. Its files are gone after the build, so only what is imported here exists."""

import importlib
import mimetypes
import pkgutil
import shutil
import sys
import sysconfig
import uuid
import warnings
from types import ModuleType

from . import files, sources

# These act on import, need a screen, or serve only to develop and install Python.
LEFT_OUT = frozenset(
    "__main__ _pyrepl antigravity ensurepip idlelib pydoc_data test this "
    "tkinter turtle turtledemo venv".split()
)


def load() -> dict[str, ModuleType]:
    """Imports and adapts every standard module that works, and gives them by name."""
    files.adapt()
    with warnings.catch_warnings(action="ignore"):
        for name in sorted(sys.stdlib_module_names):
            _import_tree(name)
    sysconfig.get_config_vars()
    # These would search the host's system folders, and the user would be shown each refusal.
    mimetypes.knownfiles.clear()
    mimetypes.init()
    vars(uuid)["_GETTERS"].clear()
    vars(shutil)["which"] = _find_no_program
    sources.keep()

    library = {
        name: module
        for name, module in sys.modules.items()
        if module is not None and name.partition(".")[0] in sys.stdlib_module_names
    }
    for module in library.values():
        vars(module).get("__path__", []).clear()
    return library


def _find_no_program(cmd: object, mode: int = 0, path: object = None) -> None:
    """None could be started."""


def _import_tree(name: str) -> None:
    if not LEFT_OUT.isdisjoint(name.split(".")):
        return
    try:
        module = importlib.import_module(name)
    except (ImportError, AttributeError):
        return
    for child in pkgutil.iter_modules(vars(module).get("__path__", [])):
        _import_tree(f"{name}.{child.name}")
