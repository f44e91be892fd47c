"""Where a script's imports are found, and where their bytecode is kept."""

import contextlib
import os
import sys
from importlib.machinery import FileFinder, SourceFileLoader, SourcelessFileLoader
from typing import Any
from zipimport import zipimporter

from ..shadowing import shadowed
from . import sources


def prepare(folder: str, search: list[str], bytecode: str) -> None:
    sys.path[:] = [folder, *search]
    sys.pycache_prefix = bytecode
    # With no loader for native code, importing some raises the ImportError that packages fall back on.
    sys.path_hooks[:] = [
        zipimporter,
        FileFinder.path_hook((_Loader, [".py"]), (SourcelessFileLoader, [".pyc"])),
    ]
    sys.path_importer_cache.clear()
    hidden = {"runner", "cordon_runner", "wit_world", *shadowed(folder, search)}
    for name in [name for name in sys.modules if name.partition(".")[0] in hidden]:
        del sys.modules[name]
    sources.serve(hidden)


class _Loader(SourceFileLoader):
    """The cache mirrors a source's path, as in `~/.cache`, and Cordon lets no dot-named folder be made."""

    def get_data(self, path: str) -> bytes:
        return super().get_data(_without_dots(path))

    def set_data(self, path: str, data: Any, *, _mode: int = 0o666) -> None:
        path = _without_dots(path)
        # Python names the draft by an address, which is the same in instances that run side by side.
        draft = f"{path}.{os.urandom(8).hex()}"
        with contextlib.suppress(OSError):
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(draft, "wb") as file:
                file.write(data)
            os.replace(draft, path)


def _without_dots(path: str) -> str:
    cache = (sys.pycache_prefix or "").rstrip("/")
    if cache and path.startswith(f"{cache}/") and path.endswith(".pyc"):
        return cache + path.removeprefix(cache).replace("/.", "/%2E")
    return path
