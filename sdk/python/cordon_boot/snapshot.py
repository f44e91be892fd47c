"""Imports the author's code, and does all that can be done before the first call."""

import ast
import gc
import linecache
import os
import random
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from inspect import iscoroutinefunction
from typing import Any

from cordon import CordonError, _hooks, _host, _tools

from . import bundle, exports, imports, report

# Larger than the holes that imports leave in the heap.
_BEYOND_HOLES = 4 << 20

_filling: list[object] = []


def prepare() -> None:
    bindings = imports.bindings()
    try:
        with _quiet(), _no_variables(), _seeds_noted():
            _load()
    except BaseException as error:
        with open(f"{bundle.STAGE}/failure", "w", errors="replace") as file:
            file.write(report.build_failure(error))
        raise SystemError from None
    _host.connect(bindings)
    _forget_build_folders()
    gc.collect()
    # A collection writes to every object, and so would copy each page of the snapshot.
    gc.freeze()
    _fill_holes()


def _load() -> None:
    with open(f"{bundle.STAGE}/entry") as file:
        entry = file.read()
    sources = [
        path for path in bundle.files if path.startswith(f"{bundle.PROJECT}/") and path.endswith(".py")
    ]
    for path in sources:
        _check_name(path.removeprefix(f"{bundle.PROJECT}/"))
    trees = [ast.parse(bundle.read(path), path) for path in sources]
    sys.path.insert(0, bundle.PROJECT)
    import_module(entry.removesuffix(".py"))
    if not _tools.marked and not _hooks.marked:
        raise CordonError(f"{entry}: there is no tool or hook. Mark a function with cordon's @tool or @hook.")
    exports.tools.update({name: _tools.Tool(marked) for name, marked in _tools.marked.items()})
    functions = [each.function for each in _tools.marked.values()] + [each.function for each in _hooks.marked]
    if any(map(iscoroutinefunction, functions)):
        import_module("asyncio")
    for tree in trees:
        _import_ahead(tree)


def _check_name(file: str) -> None:
    name = file.removesuffix("/__init__.py").removesuffix(".py")
    if name in sys.stdlib_module_names or name in ("cordon", "cordon_boot", "wit_world"):
        raise CordonError(
            f"{file}:1: it would hide the module `{name}`, which Python or Cordon has. Rename it."
        )


def _import_ahead(tree: ast.AST) -> None:
    """A library that a function imports would otherwise be loaded again for every call."""
    names = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    own = {name.removesuffix(".py") for name in bundle.folders[bundle.PROJECT]}
    for name in names:
        if name.partition(".")[0] not in own:
            # It may be optional, or no module. If it is needed, the call reports the error.
            with suppress(Exception, SystemExit):
                import_module(name)


@contextmanager
def _quiet() -> Iterator[None]:
    """The toolchain fails past 10 kB of output. The streams stay the same, since handlers keep them."""
    for stream in (sys.stdout, sys.stderr):
        vars(stream)["write"] = len
    yield
    for stream in (sys.__stdout__, sys.__stderr__):
        del vars(stream)["write"]


@contextmanager
def _no_variables() -> Iterator[None]:
    """A variable that top-level code read would stay unset for good, with no sign of why."""
    usual: Any = type(os.environ)

    class Watched(usual):  # type: ignore[misc]
        def __getitem__(self, name: str) -> Any:
            frame = sys._getframe(1)
            while frame.f_back and frame.f_globals.get("__name__") in ("os", "collections.abc"):
                frame = frame.f_back
            if frame.f_code.co_filename.startswith(bundle.PROJECT):
                raise CordonError(
                    f"the variable `{name}` is read by top-level code, which runs in the build. "
                    "Read it inside a tool or hook."
                )
            return super().__getitem__(name)

    os.environ.__class__ = Watched
    try:
        yield
    finally:
        os.environ.__class__ = usual


@contextmanager
def _seeds_noted() -> Iterator[None]:
    usual = random.Random.seed

    def seed(generator: random.Random, a: Any = None, version: int = 2) -> None:
        exports.unseeded[:] = [each for each in exports.unseeded if each is not generator]
        if a is None:
            exports.unseeded.append(generator)
        usual(generator, a, version)

    random.Random.seed = seed  # type: ignore[method-assign, assignment]
    yield
    random.Random.seed = usual  # type: ignore[method-assign]


def _forget_build_folders() -> None:
    """Looking in one during a call, as a stack trace would, shows in the audit log as a refusal."""
    sysconfig.get_config_vars()
    linecache.clearcache()
    for module in list(sys.modules.values()):
        path = getattr(module, "__dict__", {}).get("__file__")
        if isinstance(path, str) and not path.startswith(bundle.ROOT):
            linecache.cache[path] = (0, None, [], path)


def _fill_holes() -> None:
    """A call then allocates from a few pages at the heap's end. Each hole that it used would copy a page."""
    end = id(bytes(_BEYOND_HOLES))
    chain: object = None
    for size in (4096, 512, 64):
        # With zeros the snapshot could become sparse, and Wasmtime maps only a dense one.
        while id(block := b"\1" * size) < end:
            chain = (chain, block)
    while id(chain := (chain,)) < end:
        pass
    _filling.append(chain)
