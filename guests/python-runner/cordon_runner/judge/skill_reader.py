"""Reads one of the skill's own files: all of it, and what it uses as well as what it imports."""

import ast
import os
from collections.abc import Iterator

from . import rules
from .expressions import dotted, path, text
from .reader import ANY_ERROR, IMPORT_ERRORS, Reader
from .steps import Import, Obstacle, Outline, Step, Use

IMPORTERS = frozenset({"__import__", "importlib.__import__", "importlib.import_module"})
EXITS = frozenset({"exit", "quit", "sys.exit", "os._exit"})


def read_skill_file(source: bytes, file: str, is_main: bool) -> Outline:
    tree = ast.parse(source, file)
    # Some mistakes, such as a stray `return`, show only when the tree is compiled.
    compile(tree, file, "exec", dont_inherit=True)
    reader = _SkillReader(tree, file, is_main)
    return Outline(reader.read(tree.body) + reader.obstacles, reader.folders)


class _SkillReader(Reader):
    def __init__(self, tree: ast.Module, file: str, is_main: bool) -> None:
        super().__init__(is_main)
        self.folders: list[str] = []
        self.obstacles: list[Step] = []
        self._paths = {"__file__": file}
        # Scopes are not told apart, so a name stands for all that is imported under it anywhere.
        self._imported: dict[str, set[str]] = {}
        self._starred: list[str] = []
        self._assigned: set[str] = set()
        self._probed: set[str | None] = set()
        for node in ast.walk(tree):
            self._survey(node)

    def _survey(self, node: ast.AST) -> None:
        match node:
            case ast.Import(names=names):
                for alias in names:
                    module = alias.name if alias.asname else alias.name.partition(".")[0]
                    self._imported.setdefault(alias.asname or module, set()).add(module)
            case ast.ImportFrom(module=str(module), names=[ast.alias(name="*")], level=0):
                self._starred.append(module)
            case ast.ImportFrom(module=source, names=names, level=level):
                for alias in names:
                    meaning = f"{'.' * level}{source}.{alias.name}"
                    self._imported.setdefault(alias.asname or alias.name, set()).add(meaning)
            case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name):
                self._assigned.add(name)
            case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
                self._assigned.add(name)
            case ast.Call(func=ast.Name(id="hasattr" | "getattr"), args=[_, attribute, *_]):
                self._probed.add(text(attribute))
            case ast.Compare() | ast.Call(func=ast.Attribute(attr="startswith")):
                parts = list(ast.walk(node))
                asks = any(dotted(part) in ("sys.platform", "platform.system") for part in parts)
                if asks and any((text(part) or "").lower().startswith("linux") for part in parts):
                    self.obstacles.append(Obstacle("checks for Linux", node.lineno, "WASM is not Linux"))

    def _meanings(self, node: ast.AST) -> list[str]:
        first, dot, rest = dotted(node).partition(".")
        if first in self._imported:
            return [meaning + dot + rest for meaning in sorted(self._imported[first])]
        if not first or first in self._assigned:
            return []
        return [first + dot + rest, *(f"{module}.{first}{dot}{rest}" for module in self._starred)]

    def other(self, node: ast.AST) -> Iterator[Step]:
        match node:
            case ast.Attribute(attr=method) if method in rules.METHODS:
                yield Obstacle(f"uses {method}", node.lineno, rules.METHODS[method])
            case ast.Name(ctx=ast.Load()) | ast.Attribute(ctx=ast.Load()) if dotted(node):
                yield from self._use(node)
                return
            case ast.Constant(value=str(mode)) if rules.ARCHIVE_MODES.fullmatch(mode):
                yield Obstacle(f"uses {mode}", node.lineno, rules.COMPRESSION)
            case ast.Call():
                yield from self._call(node)
            case (
                ast.Assign(targets=[ast.Name(id=name)], value=value)
                | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value)
            ):
                if found := path(value, self._paths):
                    self._paths[name] = found
        yield from self.read(ast.iter_child_nodes(node))

    def _use(self, node: ast.Name | ast.Attribute) -> Iterator[Step]:
        first, *rest = dotted(node).split(".")
        is_certain = len(self._imported.get(first, ())) == 1 and first not in self._assigned
        for name in self._meanings(node):
            yield Use(name, node.lineno, must_exist=is_certain and self._probed.isdisjoint(rest))

    def _call(self, call: ast.Call) -> Iterator[Step]:
        functions = set(self._meanings(call.func))
        if functions & {"sys.path.insert", "sys.path.append"} and call.args:
            if (folder := path(call.args[-1], self._paths)) and os.path.isabs(folder):
                self.folders.append(folder)
        elif functions & IMPORTERS:
            module = text(call.args[0]) if call.args else None
            if module and not module.startswith("."):
                yield Import(module, call.lineno)
            else:
                yield Obstacle("imports a module by a computed name", call.lineno, rules.UNREADABLE)
        elif "getattr" in functions and len(call.args) == 2 and (attribute := text(call.args[1])):
            for owner in self._meanings(call.args[0]):
                yield Use(f"{owner}.{attribute}", call.lineno, must_exist=False)

    def is_guard(self, caught: set[str], body: list[ast.stmt]) -> bool:
        # A catch-all around real work is there to report errors, not to do without a package.
        only_imports = all(isinstance(each, ast.Import | ast.ImportFrom | ast.Assign) for each in body)
        return bool(caught & IMPORT_ERRORS or only_imports and caught & ANY_ERROR)

    def gives_up(self, handler: ast.ExceptHandler) -> bool:
        for node in ast.walk(handler):
            match node:
                case ast.Raise() | ast.Return(value=ast.Constant(value=int())):
                    return True
                case ast.Call(func=function) if not EXITS.isdisjoint(self._meanings(function)):
                    return True
        return False

    def unexpected(self, handlers: list[ast.ExceptHandler]) -> list[Step]:
        return self.read(handlers)
