"""What a tool can return."""

import dataclasses
import json
from collections.abc import Iterator, Mapping, Set
from datetime import date, time
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Any
from uuid import UUID


@dataclasses.dataclass(frozen=True)
class Image:
    data: bytes
    media_type: str = "image/png"

    def __post_init__(self) -> None:
        if not isinstance(self.data, bytes | bytearray | memoryview) or not isinstance(self.media_type, str):
            raise TypeError(
                'an image takes its bytes and then its media type, as in Image(data, "image/png")'
            )


@dataclasses.dataclass(frozen=True)
class Structured:
    json: str


Piece = str | Image | Structured


def _plain(value: Any) -> object:
    if dataclasses.is_dataclass(value) and not isinstance(value, type | Image):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, PurePath | UUID | Decimal):
        return str(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Set):
        return sorted(value, key=to_json)
    if isinstance(value, Iterator):
        return list(value)
    raise TypeError(f"{type(value).__name__} has no JSON form")


_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_plain)


def to_json(value: object) -> str:
    return _ENCODER.encode(value)


def to_pieces(result: object) -> list[Piece]:
    if result is None:
        return ["done"]
    is_several = type(result) is tuple or type(result) is list and any(type(each) is Image for each in result)
    if not (is_several and isinstance(result, tuple | list)):
        return [_to_piece(result)]
    pieces = [_to_piece(each) for each in result if each is not None]
    if sum(isinstance(piece, Structured) for piece in pieces) > 1:
        raise TypeError(
            "the result is a tuple with more than one JSON value; return a list or a dict instead"
        )
    return pieces


def _to_piece(value: object) -> Piece:
    if isinstance(value, str | Image):
        return value
    if isinstance(value, PurePath):
        return str(value)
    try:
        return Structured(to_json(value))
    except (TypeError, ValueError) as error:
        raise TypeError(f"the result is not JSON: {error}") from error
