"""Follows a script through everything that it imports."""

import os
import sys
from collections.abc import Iterator, Mapping
from types import ModuleType

from ..shadowing import shadowed
from . import rules
from .faults import Fault, Kind, Place, missing_package
from .files import Files
from .finder import Module
from .steps import Attempt, Import, Obstacle, Perhaps, Step, Use

Faults = Iterator[Fault]

LACKING = "WASM's Python lacks it"


class Judge:
    def __init__(self, search: list[str], library: Mapping[str, ModuleType]) -> None:
        """`library` has the standard modules that exist in WASM."""
        self._files = Files(search)
        self._library = library

    def fault(self, script: str) -> Fault | None:
        """Why the script can't run. An absent package is named only if nothing else is in the way."""
        script, missing = os.path.normpath(script), None
        try:
            for fault in _Walk(self._files, self._library, os.path.dirname(script)).file(script, None, None):
                if fault.kind is not Kind.ABSENT:
                    return fault
                missing = missing or fault
        except RecursionError:
            return Fault(Kind.OTHER, "has imports that are nested too deeply to follow")
        return missing


class _Walk:
    def __init__(self, files: Files, library: Mapping[str, ModuleType], folder: str) -> None:
        self._files, self._library = files, library
        self._path = [folder, *files.search]
        self._standard = sys.stdlib_module_names - shadowed(folder, files.search)
        self._seen: set[str] = set()

    def file(self, file: str, package: str | None, through: str | None) -> Faults:
        """The script itself is in no package, not even the nameless one."""
        outline = self._files.outline(file, is_main=package is None)
        if isinstance(outline, str):
            yield Fault(Kind.OTHER, outline)
            return
        self._path[:0] = [folder for folder in reversed(outline.folders) if folder not in self._path]
        yield from self._steps(outline.steps, Place(self._files.label(file), package or "", through))

    def _steps(self, steps: list[Step], place: Place) -> Faults:
        for step in steps:
            match step:
                case Import():
                    yield from self._import(step, place)
                case Use():
                    yield from self._use(step, place)
                case Obstacle():
                    yield place.cannot(step.doing, step.line, step.why)
                case Attempt():
                    yield from self._attempt(step, place)
                case Perhaps():
                    # A package chooses its own native code by system, and another's by whether it loads.
                    own = place.package.partition(".")[0]
                    yield from (fault for fault in self._try(step.body, place) if fault.native == own)

    def _try(self, steps: list[Step], place: Place) -> list[Fault]:
        """Forgets the files that it reached if it fails, since they fail again where nothing catches it."""
        seen = set(self._seen)
        faults = list(self._steps(steps, place))
        if faults:
            self._seen = seen
        return faults

    def _attempt(self, attempt: Attempt, place: Place) -> Faults:
        if place.through and not attempt.then and not attempt.fallback:
            return
        faults = self._try(attempt.body, place)
        yield from self._steps(attempt.fallback if faults else attempt.then, place)
        if not place.through:
            if attempt.catches_more and not faults:
                faults = self._try(attempt.fallback, place)
            yield from (fault for fault in faults if fault.kind not in (Kind.ABSENT, Kind.DISPENSABLE))

    def _use(self, use: Use, place: Place) -> Faults:
        top = use.name.partition(".")[0]
        if speedup := rules.SPEEDUPS.match(use.name):
            yield place.cannot(f"uses {speedup[0]}", use.line, rules.NATIVE, Kind.DISPENSABLE)
        elif top in self._standard or top == "exec":
            if entry := rules.find(rules.STANDARD, use.name):
                yield place.cannot(f"uses {entry[0]}", use.line, entry[1])
            elif use.must_exist and top in self._library and (name := self._lacking(use.name)):
                yield place.cannot(f"uses {name}", use.line, LACKING)

    def _lacking(self, name: str) -> str | None:
        """The first part of a dotted name that its standard module doesn't have."""
        module, *parts = name.split(".")
        for part in parts:
            if f"{module}.{part}" not in self._library:
                return None if hasattr(self._library[module], part) else f"{module}.{part}"
            module = f"{module}.{part}"
        return None

    def _import(self, step: Import, place: Place) -> Faults:
        name = step.module
        if step.level:
            if not place.package or step.level > place.package.count(".") + 1:
                yield place.cannot("has a relative import", step.line, "that works only inside a package")
                return
            name = ".".join(filter(None, [place.package.rsplit(".", step.level - 1)[0], name]))
        members = [f"{name}.{member}" for member in step.names if member != "*"]
        if name.partition(".")[0] in self._standard:
            yield from self._import_standard(name, members, step.line, place)
        elif name != "__main__":
            yield from self._import_files(name, step, place)
            for member in members if not place.through else ():
                yield from self._use(Use(member, step.line, must_exist=False), place)

    def _import_standard(self, name: str, members: list[str], line: int, place: Place) -> Faults:
        table = rules.CLIENTS if place.through else rules.STANDARD
        top = name.partition(".")[0]
        if entry := next(filter(None, (rules.find(table, each) for each in (name, *members))), None):
            yield place.cannot_import(entry[0], line, entry[1])
        elif name not in self._library:
            kind = Kind.DISPENSABLE if top in rules.DISPENSABLE else Kind.OTHER
            yield place.cannot_import(name, line, LACKING, kind)
        elif lacking := next(filter(None, map(self._lacking, members)), None):
            yield place.cannot_import(lacking, line, LACKING)
        elif top == "zoneinfo" and not place.through and not self._files.finder.find("tzdata", self._path):
            # A container has the system's zones, so a guard around this import doesn't settle it.
            yield missing_package("tzdata", Kind.OTHER)

    def _import_files(self, name: str, step: Import, place: Place) -> Faults:
        top, *parts = name.split(".")
        module = self._files.finder.find(top, self._path)
        is_own = module and module.source and not self._files.is_installed(module.source)
        if top in rules.PACKAGES and not is_own:
            yield place.cannot_import(top, step.line, rules.PACKAGES[top])
            return
        name = top
        # A plain module may still have submodules, made as it runs, as `six.moves` is.
        while module and parts and module.folders:
            yield from self._load(name, module, place)
            module, name = self._files.finder.find(parts[0], module.folders), f"{name}.{parts.pop(0)}"
        if module is None:
            yield missing_package(name)
            return
        yield from self._load(name, module, place)
        for member in step.names:
            if submodule := self._files.finder.find(member, module.folders):
                yield from self._load(f"{name}.{member}", submodule, place)

    def _load(self, name: str, module: Module, place: Place) -> Faults:
        top = name.partition(".")[0]
        if module.is_native:
            yield place.native(top)
        elif module.source and module.source not in self._seen:
            self._seen.add(module.source)
            through = (place.through or top) if self._files.is_installed(module.source) else None
            yield from self.file(module.source, name if module.folders else name.rpartition(".")[0], through)
