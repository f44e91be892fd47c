"""Turns a type hint into a JSON Schema, and a function that makes that type from JSON."""

import dataclasses
import json
import typing
from collections import abc
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime
from enum import Enum
from pathlib import Path, PurePath
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin
from uuid import UUID

from ._fits import KINDS, fits, is_same
from ._limits import HintError, Schema, annotate
from ._members import Member, is_record, members_of
from ._output import to_json

SUPPORTED = (
    "str, int, float, bool, None, Any, Path, date, datetime, UUID, list, tuple, set, dict, unions, Literal, "
    "Enum, dataclasses, TypedDict and Annotated"
)


class Shape(NamedTuple):
    schema: Schema
    convert: Callable[[Any], Any]


def _same(value: Any) -> Any:
    return value


_SCALARS: dict[object, Shape] = {
    Any: Shape({}, _same),
    object: Shape({}, _same),
    None: Shape({"type": "null"}, _same),
    NoneType: Shape({"type": "null"}, _same),
    str: Shape({"type": "string"}, _same),
    bool: Shape({"type": "boolean"}, _same),
    int: Shape({"type": "integer"}, int),
    float: Shape({"type": "number"}, float),
    Path: Shape({"type": "string"}, Path),
    PurePath: Shape({"type": "string"}, PurePath),
    date: Shape({"type": "string", "format": "date"}, date.fromisoformat),
    datetime: Shape({"type": "string", "format": "date-time"}, datetime.fromisoformat),
    UUID: Shape({"type": "string", "format": "uuid"}, UUID),
}
_COLLECTIONS: dict[object, Callable[[Any], object]] = {
    **dict.fromkeys([list, abc.Sequence, abc.MutableSequence, abc.Collection, abc.Iterable], list),
    **dict.fromkeys([set, abc.Set, abc.MutableSet], set),
    frozenset: frozenset,
    tuple: tuple,
}


class Shapes:
    """The shapes of one tool. Types are written in place, but for those that contain themselves."""

    def __init__(self, *, drops_unknown_keys: bool = False) -> None:
        self._drops_unknown_keys = drops_unknown_keys
        self.definitions: dict[str, Schema] = {}
        self._names: dict[object, str] = {}
        self._open: set[object] = set()
        self._done: dict[object, Shape] = {}

    def of(self, hint: Any) -> Shape:
        origin, arguments = get_origin(hint) or hint, get_args(hint)
        if not isinstance(origin, abc.Hashable):
            raise HintError(f"{hint!r} is not a type")
        if origin is Annotated:
            schema, convert = self.of(arguments[0])
            for note in arguments[1:]:
                schema = annotate(schema, note)
            return Shape(schema, convert)
        if origin in _SCALARS:
            return _SCALARS[origin]
        if origin in (Union, UnionType):
            return self._union([self.of(each) for each in arguments])
        if origin is Literal:
            return _choice(arguments)
        if origin is tuple and hint not in (tuple, typing.Tuple) and ... not in arguments:  # noqa: UP006
            return _row([self.of(each) for each in arguments])
        if origin in _COLLECTIONS:
            return _collection(_COLLECTIONS[origin], self.of(arguments[0] if arguments else Any))
        if origin in (dict, abc.Mapping, abc.MutableMapping):
            return self._mapping(*arguments)
        if isinstance(hint, typing.NewType):
            return self.of(hint.__supertype__)
        if isinstance(hint, type) and issubclass(hint, Enum):
            return _choice(list(hint))
        if is_record(hint) or type(hint).__name__ == "TypeAliasType":
            return self._named(hint)
        raise HintError(f"`{hint.__name__ if isinstance(hint, type) else hint}` is not supported")

    def field(self, member: Member) -> Shape:
        schema, convert = self.of(member.hint)
        if member.description:
            schema = {"description": member.description, **schema}
        if member.default is not dataclasses.MISSING and member.default is not None:
            with suppress(TypeError, ValueError):
                schema = {**schema, "default": json.loads(to_json(member.default))}
        return Shape(schema, convert)

    def _named(self, hint: Any) -> Shape:
        if hint in self._open:
            taken = hint.__name__ in self._names.values()
            name = self._names.setdefault(hint, f"{hint.__name__}{len(self._names) if taken else ''}")
            return Shape({"$ref": f"#/$defs/{name}"}, lambda value: self._done[hint].convert(value))
        self._open.add(hint)
        shape = self._done[hint] = self._record(hint) if is_record(hint) else self.of(hint.__value__)
        self._open.remove(hint)
        if hint in self._names:
            self.definitions[self._names[hint]] = shape.schema
        return shape

    def _record(self, kind: type) -> Shape:
        fields = {}
        for member in members_of(kind):
            try:
                fields[member] = self.field(member)
            except HintError as error:
                raise HintError(f"in `{kind.__name__}.{member.name}`, {error}") from None
        schema, convert = record(fields)
        if not self._drops_unknown_keys:
            return Shape(schema, lambda value: kind(**convert(value)))
        del schema["additionalProperties"]
        known = schema["properties"]
        return Shape(schema, lambda value: kind(**convert({k: v for k, v in value.items() if k in known})))

    def _mapping(self, key_hint: Any = str, value_hint: Any = Any) -> Shape:
        key, item = self.of(key_hint), self.of(value_hint)
        if key.schema.get("type", "string") != "string" or "anyOf" in key.schema:
            raise HintError("a dict's keys must be strings, as they are in JSON")
        schema: Schema = {"type": "object"}
        if item.schema:
            schema["additionalProperties"] = item.schema
        if key.schema.keys() - {"type"}:
            schema["propertyNames"] = key.schema
        return Shape(schema, lambda value: {key.convert(k): item.convert(v) for k, v in value.items()})

    def _union(self, options: list[Shape]) -> Shape:
        def convert(value: Any) -> Any:
            failure = ValueError("it fits none of its types")
            # A value of `float | int`, or of `Path | str`, keeps its type if that is one of them.
            for option in sorted(options, key=lambda option: option is not _SCALARS.get(type(value))):
                if fits(value, option.schema, self.definitions):
                    try:
                        return option.convert(value)
                    except ValueError as error:
                        failure = error
            raise failure

        schemas = [option.schema for option in options]
        if all(schema.keys() == {"type"} and isinstance(schema["type"], str) for schema in schemas):
            return Shape({"type": list(dict.fromkeys(schema["type"] for schema in schemas))}, convert)
        return Shape({"anyOf": schemas}, convert)


def record(fields: dict[Member, Shape]) -> Shape:
    """An object with these fields, which converts to a dict."""
    schema: Schema = {"type": "object", "properties": {m.name: shape.schema for m, shape in fields.items()}}
    if required := [member.name for member in fields if member.required]:
        schema["required"] = required
    schema["additionalProperties"] = False
    changed = [(m.name, shape.convert) for m, shape in fields.items() if shape.convert is not _same]

    def convert(value: dict[str, Any]) -> dict[str, Any]:
        converted = dict(value)
        for name, change in changed:
            if name in value:
                try:
                    converted[name] = change(value[name])
                except (ValueError, TypeError, OverflowError) as error:
                    raise ValueError(f"`{name}`: {error}") from error
        return converted

    return Shape(schema, convert if changed else _same)


def _choice(choices: abc.Sequence[Any]) -> Shape:
    values = [choice.value if isinstance(choice, Enum) else choice for choice in choices]
    kinds = {KINDS.get(type(value)) for value in values}
    if not kinds or kinds & {None, "array", "object"}:
        raise HintError("the values of a Literal or Enum must be strings, numbers, booleans or None")
    pairs = list(zip(values, choices, strict=True))
    schema = {"type": kinds.pop(), "enum": values} if len(kinds) == 1 else {"enum": values}
    return Shape(schema, lambda value: next(choice for own, choice in pairs if is_same(value, own)))


def _row(items: list[Shape]) -> Shape:
    schema: Schema = {"type": "array", "minItems": len(items), "maxItems": len(items)}
    if items:
        schema["prefixItems"] = [item.schema for item in items]
    return Shape(schema, lambda row: tuple(item.convert(v) for item, v in zip(items, row, strict=True)))


def _collection(make: Callable[[Any], object], item: Shape) -> Shape:
    schema: Schema = {"type": "array", "items": item.schema}
    if make in (set, frozenset):
        schema["uniqueItems"] = True
    return Shape(schema, lambda values: make(map(item.convert, values)))
