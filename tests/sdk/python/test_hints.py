"""From a type hint to a schema, and from JSON to that type."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from enum import Enum
from pathlib import Path
from typing import Annotated, Any, Literal, NewType, NotRequired, Optional, TypedDict

import pytest
from cordon import Field
from cordon._limits import HintError
from cordon._shapes import Shapes

STRING, INTEGER = {"type": "string"}, {"type": "integer"}


class Colour(Enum):
    RED = "red"
    BLUE = "blue"


@dataclass
class Point:
    """A place.

    Attributes:
        x: Across.
    """

    x: int
    y: int = 0


@dataclass
class Label:
    text: str


@dataclass
class Node:
    children: "list[Node]" = field(default_factory=list)


class Options(TypedDict):
    path: Path
    depth: "NotRequired[int]"


@dataclass
class Faulty:
    raw: bytes


def closed(properties, required):
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


@pytest.mark.parametrize(
    ("hint", "schema"),
    [
        (str, STRING),
        (Path, STRING),
        (NewType("Id", int), INTEGER),
        (Any, {}),
        (Optional[float], {"type": ["number", "null"]}),  # noqa: UP045
        (list[str] | bool, {"anyOf": [{"type": "array", "items": STRING}, {"type": "boolean"}]}),
        (set[int], {"type": "array", "items": INTEGER, "uniqueItems": True}),
        (tuple[int, ...], {"type": "array", "items": INTEGER}),
        (tuple[str, int], {"type": "array", "prefixItems": [STRING, INTEGER], "minItems": 2, "maxItems": 2}),
        (dict, {"type": "object"}),
        (Mapping[str, int], {"type": "object", "additionalProperties": INTEGER}),
        (Literal["a", 1], {"enum": ["a", 1]}),
        (Colour, {"type": "string", "enum": ["red", "blue"]}),
        (Annotated[str, "Who."], {**STRING, "description": "Who."}),
        (Annotated[int, Field("N.", ge=0)], {**INTEGER, "description": "N.", "minimum": 0}),
        (Annotated[list, Field(max_length=2)], {"type": "array", "items": {}, "maxItems": 2}),
        (Annotated[str | None, Field(min_length=1)], {"type": ["string", "null"], "minLength": 1}),
        (Point, closed({"x": {**INTEGER, "description": "Across."}, "y": {**INTEGER, "default": 0}}, ["x"])),
        (Options, closed({"path": STRING, "depth": INTEGER}, ["path"])),
    ],
)
def test_schema(hint, schema):
    assert Shapes().of(hint).schema == schema


@pytest.mark.parametrize(
    ("hint", "text", "value"),
    [
        (int, "2.0", 2),
        (float, "2", 2.0),
        (float | int, "2", 2),
        (int | bool, "true", True),
        (Literal[1, True], "true", True),
        (Path | None, "null", None),
        (Path | None, '"a"', Path("a")),
        (date | Colour, '"red"', Colour.RED),
        (date, '"2026-03-04"', date(2026, 3, 4)),
        (Sequence[Colour], '["blue"]', [Colour.BLUE]),
        (frozenset[int], "[1]", frozenset([1])),
        (tuple[Path, float], '["a", 1]', (Path("a"), 1.0)),
        (dict[Colour, Point], '{"red": {"x": 1}}', {Colour.RED: Point(1)}),
        (Point | Label, '{"text": "a"}', Label("a")),
        (list[Point] | list[Label], '[{"text": "a"}]', [Label("a")]),
        (Options, '{"path": "a"}', {"path": Path("a")}),
        (Node, '{"children": [{"children": [{}]}]}', Node([Node([Node()])])),
    ],
)
def test_conversion(hint, text, value):
    assert repr(Shapes().of(hint).convert(json.loads(text))) == repr(value)


def test_a_type_that_contains_itself_is_defined_once():
    shapes = Shapes()
    schema = shapes.of(Node).schema
    assert schema["properties"]["children"]["items"] == {"$ref": "#/$defs/Node"}
    assert shapes.definitions == {"Node": schema}


@pytest.mark.parametrize(
    ("hint", "message"),
    [
        (list[complex], "`complex` is not supported"),
        (Callable[[], int], "is not supported"),
        ([int], "is not a type"),
        (dict[int, str], "keys must be strings"),
        (Literal[b"a"], "must be strings, numbers"),
        (Annotated[str, Field(ge=1)], "`ge` applies only to"),
        (Annotated[str, Field(pattern="(")], "regular expression"),
        (Faulty, "in `Faulty.raw`, `bytes` is not supported"),
    ],
)
def test_unsupported(hint, message):
    with pytest.raises(HintError, match=message):
        Shapes().of(hint)
