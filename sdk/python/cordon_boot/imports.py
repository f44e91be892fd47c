"""Imports from the bundle, during the build and after it."""

import os
import sys
import warnings
from importlib import import_module
from importlib.machinery import FileFinder, SourceFileLoader
from types import CodeType, ModuleType

from . import bundle, overlay

# The module of `adapters` that fits each of these to the sandbox, right after it is imported.
_ADAPTERS = {
    "asyncio": "standard",
    "mimetypes": "standard",
    "zoneinfo": "standard",
    "http.client": "http_client",
    "urllib.request": "http_client",
    "urllib3": "urllib3",
    "requests": "urllib3",
    "httpx": "httpx",
    "httpx2": "httpx",
}


class _Loader(SourceFileLoader):
    def get_data(self, path: str) -> bytes:
        with open(path, "rb") as file:
            return file.read()

    def get_code(self, fullname: str) -> CodeType:
        return bundle.code(self.path) or compile(
            self.get_data(self.path), self.path, "exec", dont_inherit=True
        )

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        if adapter := _ADAPTERS.get(self.name):
            adapters = import_module(f"{__package__}.adapters.{adapter}")
            getattr(adapters, f"adapt_{self.name.replace('.', '_')}")(module)


def start() -> None:
    sys.dont_write_bytecode = True
    with warnings.catch_warnings(action="ignore"):
        bundle.load()
    overlay.install()
    sys.path_hooks[:] = [FileFinder.path_hook((_Loader, [".py"]))]
    sys.path_importer_cache.clear()
    # The last two hold the generated bindings, and are dropped once those are imported.
    sys.path[:] = [f"{bundle.ROOT}/{part}" for part in ("sdk", "python", "packages")] + ["/world", "/bundled"]
    moved = {bundle.LIBRARY: f"{bundle.ROOT}/python", bundle.STAGE: f"{bundle.ROOT}/sdk"}
    for module in list(sys.modules.values()):
        folders = vars(module).get("__path__", [])
        for index, folder in enumerate(folders):
            for old, new in moved.items():
                if folder.startswith(f"{old}/"):
                    folders[index] = new + folder.removeprefix(old)


def bindings() -> dict[str, object]:
    """Each imported interface by its name, each exported one too, and `Err`."""
    found: dict[str, object] = {"Err": import_module("componentize_py_types").Err}
    for side in ("imports", "exports"):
        for file in os.listdir(f"/world/wit_world/{side}"):
            if not file.startswith("_"):
                name = file.removesuffix(".py")
                found[name] = import_module(f"wit_world.{side}.{name}")
    sys.path[:] = [folder for folder in sys.path if folder.startswith(bundle.ROOT)]
    return found
