"""The source of what was imported at build time, kept in memory.

Tracebacks quote it, and packages such as Markdown and defusedxml load a standard module again to change it.
"""

import sys
import zlib
from importlib.abc import SourceLoader
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import spec_from_loader


class _Kept(SourceLoader):
    def __init__(self, original: SourceFileLoader) -> None:
        self._path = original.path
        self._packed = zlib.compress(original.get_data(original.path))

    def get_filename(self, fullname: str) -> str:
        return self._path

    def get_data(self, path: str) -> bytes:
        if path != self._path:
            raise FileNotFoundError(path)
        return zlib.decompress(self._packed)


class _Finder:
    def __init__(self, loaders: dict[str, _Kept]) -> None:
        self._loaders = loaders

    def find_spec(self, fullname: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if (
            fullname not in self._loaders
            or (spec := spec_from_loader(fullname, self._loaders[fullname])) is None
        ):
            return None
        if spec.submodule_search_locations:
            spec.submodule_search_locations.clear()
        return spec


_standard: dict[str, _Kept] = {}


def keep() -> None:
    for module in list(sys.modules.values()):
        spec = getattr(module, "__spec__", None)
        if spec is not None and isinstance(spec.loader, SourceFileLoader):
            module.__loader__ = spec.loader = loader = _Kept(spec.loader)
            if spec.name.partition(".")[0] in sys.stdlib_module_names:
                _standard[spec.name] = loader


def serve(hidden: set[str]) -> None:
    """Lets each standard module be found again, unless its top-level name is hidden."""
    loaders = {name: loader for name, loader in _standard.items() if name.partition(".")[0] not in hidden}
    sys.meta_path.insert(-1, _Finder(loaders))
