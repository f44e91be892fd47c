"""The few expressions whose value shows without running them: names, conditions and paths."""

import ast
import operator
import os
import sys
from collections.abc import Callable
from typing import Any

COMPARISONS: dict[type[ast.cmpop], Callable[[Any, Any], object]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda part, whole: part in whole,
    ast.NotIn: lambda part, whole: part not in whole,
}

SAME_PATH = frozenset("str fspath Path PurePath abspath realpath normpath resolve absolute as_posix".split())


def dotted(node: ast.AST) -> str:
    """`a.b.c` as text, and nothing for another kind of expression."""
    if isinstance(node, ast.Attribute):
        return (owner := dotted(node.value)) and f"{owner}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def text(node: ast.AST) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def holds(test: ast.expr, is_main: bool) -> bool | None:
    """Whether a condition is true in WASM, if that can be told."""
    match test:
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return None if (inner := holds(operand, is_main)) is None else not inner
        case ast.BoolOp(op=op, values=values):
            parts, decisive = {holds(value, is_main) for value in values}, isinstance(op, ast.Or)
            return decisive if decisive in parts else None if None in parts else not decisive
    try:
        return bool(_value(test, is_main))
    except (ValueError, TypeError, LookupError):
        return None


def _value(node: ast.expr, is_main: bool) -> Any:
    match node:
        case ast.Compare(left=left, ops=[op], comparators=[right]):
            return COMPARISONS[type(op)](_value(left, is_main), _value(right, is_main))
        case ast.Call(func=ast.Attribute(value=owner, attr="startswith"), args=[prefix]):
            return str.startswith(_value(owner, is_main), _value(prefix, is_main))
        case ast.Call(func=function, args=[]) if dotted(function) == "platform.system":
            return "wasi"
        case ast.Subscript(value=whole, slice=ast.Slice(lower=None, upper=ast.Constant(int(end)), step=None)):
            return _value(whole, is_main)[:end]
        case ast.Subscript(value=whole, slice=index):
            return _value(whole, is_main)[_value(index, is_main)]
        case ast.Name(id="TYPE_CHECKING") | ast.Attribute(attr="TYPE_CHECKING"):
            return False
        case ast.Name() | ast.Attribute():
            return {
                "__name__": "__main__" if is_main else "",
                "os.name": "posix",
                "sys.platform": "wasi",
                "sys.version_info": tuple(sys.version_info),
                "sys.version_info.major": sys.version_info.major,
            }[dotted(node)]
    return ast.literal_eval(node)


def path(node: ast.expr, variables: dict[str, str]) -> str | None:
    """A path that is built from `__file__`, text and earlier such paths."""
    match node:
        case ast.Name(id=name):
            return variables.get(name)
        case ast.Attribute(value=child, attr="parent"):
            return _join([child, ast.Constant("..")], variables)
        case ast.Subscript(value=ast.Attribute(value=child, attr="parents"), slice=ast.Constant(int(index))):
            return _join([child, ast.Constant("../" * min(index + 1, 64))], variables)
        case ast.BinOp(left=left, op=ast.Div(), right=right):
            return _join([left, right], variables)
        case ast.BinOp(left=left, op=ast.Add(), right=right):
            start, end = path(left, variables), path(right, variables)
            return start and end and os.path.normpath(start + end)
        case ast.Call(func=ast.Name(id=name), args=arguments):
            return _call(name, arguments, variables)
        case ast.Call(func=ast.Attribute(value=owner, attr=name), args=arguments):
            is_method = name == "joinpath" or not arguments
            return _call(name, [owner, *arguments] if is_method else arguments, variables)
    return text(node)


def _call(name: str, arguments: list[ast.expr], variables: dict[str, str]) -> str | None:
    if name == "dirname":
        return _join([*arguments, ast.Constant("..")], variables)
    return _join(arguments, variables) if name in SAME_PATH or name in ("join", "joinpath") else None


def _join(nodes: list[ast.expr], variables: dict[str, str]) -> str | None:
    parts = [part for node in nodes if (part := path(node, variables)) is not None]
    return os.path.normpath(os.path.join(*parts)) if parts and len(parts) == len(nodes) else None
