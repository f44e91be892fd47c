"""Finds the imports in a file, with the guards around them."""

import ast
import re
from collections.abc import Iterable, Iterator

from .expressions import dotted, holds
from .steps import Attempt, Import, Outline, Perhaps, Step

IMPORT_ERRORS = frozenset({"ImportError", "ModuleNotFoundError"})
ANY_ERROR = frozenset({"Exception", "BaseException"})

LANDMARKS = re.compile(rb"\n(?:(def |class |async def |@)|(?=[A-Za-z_]))|import\b")


def read_package(source: bytes, file: str) -> Outline:
    """What a file of an installed package imports as it loads."""
    try:
        tree = ast.parse(_head(source), file)
    except SyntaxError:
        tree = ast.parse(source, file)
    return Outline(Reader(is_main=False).read(tree.body), [])


def _head(source: bytes) -> bytes:
    """Up to the first definition after the last import outside one. Most of a package is below that."""
    end: int | None = 0
    in_definition = False
    for mark in LANDMARKS.finditer(source):
        if mark[0] != b"import":
            in_definition = mark[1] is not None
            if in_definition and end is None:
                end = mark.start()
        elif not in_definition:
            end = None
    return source[:end]


class Reader:
    """Reads the statements that run on import."""

    def __init__(self, is_main: bool) -> None:
        self.is_main = is_main

    def read(self, nodes: Iterable[ast.AST]) -> list[Step]:
        return [step for node in nodes for step in self.visit(node)]

    def visit(self, node: ast.AST) -> Iterator[Step]:
        match node:
            case ast.Import(names=names):
                yield from (Import(alias.name, node.lineno) for alias in names)
            case ast.ImportFrom(module=module, names=names, level=level):
                yield Import(module or "", node.lineno, tuple(alias.name for alias in names), level)
            case ast.If(test=test) if (outcome := holds(test, self.is_main)) is not None:
                yield from self.read(node.body if outcome else node.orelse)
            case ast.Try():
                yield from self._try(node)
            case ast.With(items=[ast.withitem(context_expr=ast.Call(func=function, args=caught))]) if dotted(
                function
            ).endswith("suppress") and self.is_guard(_names(caught), node.body):
                yield Attempt(self.read(node.body), [], [], catches_more=False)
            case _:
                yield from self.other(node)

    def other(self, node: ast.AST) -> Iterator[Step]:
        if isinstance(node, ast.If):
            yield from (Perhaps(self.read(branch)) for branch in (node.body, node.orelse))
        elif isinstance(node, ast.With):
            yield from self.read(node.body)

    def is_guard(self, caught: set[str], body: list[ast.stmt]) -> bool:
        return not caught.isdisjoint(IMPORT_ERRORS | ANY_ERROR)

    def gives_up(self, handler: ast.ExceptHandler) -> bool:
        return isinstance(handler.body[-1], ast.Raise)

    def unexpected(self, handlers: list[ast.ExceptHandler]) -> list[Step]:
        """The steps of handlers that are not a way around a failed import."""
        return []

    def _try(self, node: ast.Try) -> Iterator[Step]:
        guard = next((each for each in node.handlers if self.is_guard(_caught(each), node.body)), None)
        if guard is None or self.gives_up(guard):
            yield from self.read(node.body + node.orelse)
        else:
            body, then, fallback = self.read(node.body), self.read(node.orelse), self.read(guard.body)
            yield Attempt(body, then, fallback, catches_more=not _caught(guard) <= IMPORT_ERRORS)
        # One that gives up on a failed import runs only where the import is a fault already.
        others = [each for each in node.handlers if not _caught(each) <= IMPORT_ERRORS]
        yield from self.unexpected([each for each in others if each is not guard or self.gives_up(each)])
        yield from self.read(node.finalbody)


def _caught(handler: ast.ExceptHandler) -> set[str]:
    if handler.type is None:
        return {"BaseException"}
    return _names(handler.type.elts if isinstance(handler.type, ast.Tuple) else [handler.type])


def _names(nodes: list[ast.expr]) -> set[str]:
    return {dotted(node) for node in nodes}
