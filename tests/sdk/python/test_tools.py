"""Marking, describing and calling tools."""

import functools
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import pytest
from cordon import CordonError, Image, _docstring, _tools, kv, tool
from cordon._functions import DefinitionError
from cordon._output import Structured, to_pieces


def described(function, **options):
    tool(**options)(function)
    return _tools.Tool([*_tools.marked.values()][-1])


def test_a_marked_function_is_described_and_stays_callable():
    def find(folder: Path, limit: "int" = 5, *, after: date | None = None):
        """Finds files.

        Args:
            limit: At most.
        """
        return folder, limit

    found = described(find, name="search", read_only=True, open_world=False)
    assert (found.name, found.description) == ("search", "Finds files.")
    assert found.hints == {"readOnlyHint": True, "openWorldHint": False}
    assert found.schema["required"] == ["folder"]
    assert found.schema["properties"]["limit"] == {"type": "integer", "description": "At most.", "default": 5}
    assert found.call('{"folder": "a"}') == find(Path("a"))
    with pytest.raises(ValueError, match="invalid arguments: `after`"):
        found.call('{"folder": "a", "after": "soon"}')


def test_async_and_wrapped_functions():
    async def double(n: int):
        return n * 2

    assert described(functools.wraps(double)(lambda **given: double(**given))).call('{"n": 2}') == 4


def test_a_bad_hint_names_its_line_and_what_is_supported():
    def pack(
        name: str,
        raw: bytes,
    ): ...

    with pytest.raises(DefinitionError) as raised:
        described(pack)
    assert str(raised.value).startswith(f"{__file__}:{pack.__code__.co_firstlineno + 2}: the parameter `raw`")
    assert "Supported: str, int" in str(raised.value)


def unhinted(a): ...
def starred(*a: int): ...
def unknown(a: "Missing"): ...  # noqa: F821
def yielding():
    yield


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (unhinted, "`a` of `unhinted` has no type hint"),
        (starred, "takes no \\*args"),
        (unknown, "'Missing' is not defined"),
        (yielding, "yields"),
        (lambda: None, "can't name a tool"),
    ],
)
def test_mistakes(function, message):
    with pytest.raises(DefinitionError, match=message):
        described(function)


def test_misuses_of_the_decorator():
    tool(unhinted)
    with pytest.raises(DefinitionError, match="already a tool `unhinted`"):
        tool(name="unhinted")(starred)
    with pytest.raises(TypeError, match="name="):
        tool("greet")


def test_capabilities_need_a_call():
    with pytest.raises(CordonError, match="only during a call"):
        kv.get("key")


@pytest.mark.parametrize(
    "section",
    [
        "Args:\n    a (dict(str)): One\n        more: line.\n\n    b: Two.",
        "Args:\n  a:\n    One more: line.\n  b: Two.",
        ":param int a: One\n    more: line.\n:type a: int\n:param b: Two.",
        "Parameters\n----------\na : int\n    One\n    more: line.\nb\n    Two.",
    ],
)
def test_docstrings(section):
    parsed = _docstring.parse(f"Does it.\n\nWell.\n\n{section}\n\nNotes\n-----\nKept.")
    assert parsed == ("Does it.\n\nWell.\n\nNotes\n-----\nKept.", {"a": "One more: line.", "b": "Two."})


@dataclass
class Row:
    day: date
    tags: set[str]


@pytest.mark.parametrize(
    ("result", "pieces"),
    [
        (None, ["done"]),
        (Path("a"), ["a"]),
        (False, [Structured("false")]),
        (["a", "é"], [Structured('["a","é"]')]),
        (Row(date(2026, 3, 4), {"b", "a"}), [Structured('{"day":"2026-03-04","tags":["a","b"]}')]),
        (("a", None, Image(b"1"), {}), ["a", Image(b"1"), Structured("{}")]),
        (["a", Image(b"1")], ["a", Image(b"1")]),
    ],
)
def test_results(result, pieces):
    assert to_pieces(result) == pieces


@pytest.mark.parametrize("result", [b"raw", float("nan"), (1, 2), {"picture": Image(b"1")}])
def test_results_that_are_refused(result):
    with pytest.raises(TypeError, match="the result is"):
        to_pieces(result)
