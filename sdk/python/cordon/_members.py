"""The fields of a dataclass or TypedDict."""

import dataclasses
import typing
from typing import Annotated, Any, get_args, get_origin

from . import _docstring
from ._limits import HintError


@dataclasses.dataclass(frozen=True, eq=False)
class Member:
    """A field, or a parameter of a function."""

    name: str
    hint: Any
    required: bool
    default: object
    description: str | None


def is_record(hint: object) -> bool:
    # `typing.is_typeddict` misses those of `typing_extensions`.
    return isinstance(hint, type) and (dataclasses.is_dataclass(hint) or hasattr(hint, "__required_keys__"))


def members_of(kind: type) -> list[Member]:
    try:
        hints = typing.get_type_hints(kind, localns={kind.__name__: kind}, include_extras=True)
    except Exception as error:
        raise HintError(f"the hints of `{kind.__name__}` can't be read: {error}") from None
    described = _docstring.parse(kind.__doc__).arguments
    if not dataclasses.is_dataclass(kind):
        required = vars(kind)["__required_keys__"]
        keys = {name: _unwrap(hint, name in required) for name, hint in hints.items()}
        return [Member(name, *key, dataclasses.MISSING, described.get(name)) for name, key in keys.items()]
    if any(isinstance(hint, dataclasses.InitVar) for hint in hints.values()):
        raise HintError(f"`{kind.__name__}` has an InitVar, which is not supported")
    return [
        Member(
            field.name,
            hints[field.name],
            field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING,
            field.default,
            described.get(field.name),
        )
        for field in dataclasses.fields(kind)
        if field.init
    ]


def _unwrap(hint: Any, required: bool) -> tuple[Any, bool]:
    """`__required_keys__` is blind to these marks under `from __future__ import annotations`."""
    origin = get_origin(hint)
    if origin is Annotated:
        inner, required = _unwrap(get_args(hint)[0], required)
        return Annotated[(inner, *get_args(hint)[1:])], required
    marks = {"Required": True, "NotRequired": False, "ReadOnly": required}
    mark = marks.get(getattr(origin, "_name", ""))
    return (hint, required) if mark is None else _unwrap(get_args(hint)[0], mark)
