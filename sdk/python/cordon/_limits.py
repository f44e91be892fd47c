"""What `Annotated` adds to a schema."""

import re
from dataclasses import KW_ONLY, dataclass
from typing import Any

Schema = dict[str, Any]


class HintError(Exception):
    """A type hint that has no schema."""


@dataclass(frozen=True)
class Field:
    """Describes and bounds an argument, as in `Annotated[int, Field("How many.", ge=1)]`."""

    description: str | None = None
    _: KW_ONLY
    ge: float | None = None
    gt: float | None = None
    le: float | None = None
    lt: float | None = None
    multiple_of: float | None = None
    min_length: int | None = None
    max_length: int | None = None
    pattern: str | None = None


# The `annotated-types` package has the same attributes, so its classes work too.
_KEYWORDS = {
    "ge": {"integer": "minimum", "number": "minimum"},
    "gt": {"integer": "exclusiveMinimum", "number": "exclusiveMinimum"},
    "le": {"integer": "maximum", "number": "maximum"},
    "lt": {"integer": "exclusiveMaximum", "number": "exclusiveMaximum"},
    "multiple_of": {"integer": "multipleOf", "number": "multipleOf"},
    "min_length": {"string": "minLength", "array": "minItems", "object": "minProperties"},
    "max_length": {"string": "maxLength", "array": "maxItems", "object": "maxProperties"},
    "pattern": {"string": "pattern"},
}


def annotate(schema: Schema, note: object) -> Schema:
    """Notes that are meant for other libraries change nothing."""
    description = note if isinstance(note, str) else getattr(note, "description", None)
    schema = {**schema, "description": description} if isinstance(description, str) else dict(schema)
    for name, keywords in _KEYWORDS.items():
        limit = getattr(note, name, None)
        if limit is None:
            continue
        _check(name, limit)
        found = {keywords[kind]: limit for kind in _kinds(schema) if kind in keywords}
        if not found:
            raise HintError(f"`{name}` applies only to a JSON {' or '.join(keywords)}")
        schema.update(found)
    return schema


def _check(name: str, limit: Any) -> None:
    if name == "pattern":
        try:
            re.compile(limit + "")
        except (re.error, TypeError) as error:
            raise HintError(f"`pattern` is not the text of a regular expression: {error}") from None
    elif type(limit) not in (int, float):
        raise HintError(f"`{name}` must be a number")


def _kinds(schema: Schema) -> list[str]:
    own = schema.get("type", [])
    nested = [kind for option in schema.get("anyOf", []) for kind in _kinds(option)]
    return ([own] if isinstance(own, str) else own) + nested
