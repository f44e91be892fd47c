"""Which member of a union a value belongs to. Cordon has validated it, so its outline is enough."""

from typing import Any

from ._limits import Schema

KINDS: dict[type, str] = {
    str: "string",
    bool: "boolean",
    int: "integer",
    float: "number",
    type(None): "null",
    list: "array",
    dict: "object",
}


def fits(value: Any, schema: Schema, definitions: dict[str, Schema]) -> bool:
    if "$ref" in schema:
        return fits(value, definitions[schema["$ref"].rpartition("/")[2]], definitions)
    if "anyOf" in schema:
        return any(fits(value, option, definitions) for option in schema["anyOf"])
    if "enum" in schema:
        return any(is_same(value, choice) for choice in schema["enum"])
    if "type" not in schema:
        return True
    kinds = [schema["type"]] if isinstance(schema["type"], str) else schema["type"]
    if not any(_is_kind(value, kind) for kind in kinds):
        return False
    if isinstance(value, list):
        items = schema.get("prefixItems", [schema.get("items", {})] * len(value))
        return len(items) == len(value) and all(
            fits(each, item, definitions) for each, item in zip(value, items, strict=True)
        )
    if isinstance(value, dict):
        known, rest = schema.get("properties", {}), schema.get("additionalProperties", {})
        return all(name in value for name in schema.get("required", [])) and all(
            (name in known or rest is not False) and fits(each, known.get(name, rest), definitions)
            for name, each in value.items()
        )
    return True


def is_same(value: object, choice: object) -> bool:
    """In Python, but not in JSON, `true` equals 1."""
    return value == choice and isinstance(value, bool) == isinstance(choice, bool)


def _is_kind(value: object, kind: str) -> bool:
    if kind == "integer" and isinstance(value, float):
        return value.is_integer()
    return kind == KINDS[type(value)] or kind == "number" and type(value) is int
