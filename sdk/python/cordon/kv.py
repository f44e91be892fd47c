"""A private, durable store. Needs the `kv` capability. A change is on disk when its function returns.

Values are bytes, and text is stored as UTF-8.
"""

import copy
import json
from collections.abc import Callable
from typing import Any, TypeVar, cast

from . import _host
from ._output import to_json

T = TypeVar("T")


def _explain(error: Any) -> str:
    # Cordon adds the line that mends these two to the result.
    if isinstance(error, _host.kv.Error_Denied):
        return "the key-value store was not granted"
    if isinstance(error, _host.kv.Error_Full):
        return "the key-value store is full"
    return str(error.value)


def _call(function: Callable[..., Any], key: str, *values: bytes | None) -> Any:
    return _host.call(function, _host.text(key, "a key"), *values, explain=_explain)


def _bytes(value: bytes | str) -> bytes:
    if isinstance(value, str):
        return value.encode()
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value)
    raise TypeError(f"a value must be bytes or str, not {type(value).__name__}; `kv.update` stores JSON")


def get(key: str) -> bytes | None:
    return cast("bytes | None", _call(_host.kv.get, key))


def get_text(key: str) -> str | None:
    value = get(key)
    return None if value is None else value.decode()


def get_json(key: str, default: Any = None) -> Any:
    """A value that `update` stored, or `default` if the key is absent."""
    value = get(key)
    return default if value is None else json.loads(value)


def set(key: str, value: bytes | str) -> None:
    _call(_host.kv.set, key, _bytes(value))


def delete(key: str) -> None:
    _call(_host.kv.delete, key)


def keys(prefix: str = "") -> list[str]:
    """The keys that start with `prefix`, in byte order."""
    return cast("list[str]", _call(_host.kv.keys, prefix))


def swap(key: str, expected: bytes | str | None, value: bytes | str | None) -> bool:
    """Stores `value` only if the key still holds `expected`, and says whether it did. `None` is no value."""
    pair = (None if each is None else _bytes(each) for each in (expected, value))
    return bool(_call(_host.kv.swap, key, *pair))


def update(key: str, change: Callable[[T], T], default: T) -> T:
    """Changes a value that is stored as JSON, or `default` if there is none, and gives the new one.

    No other call's change is lost, since `change` runs again if one came between.
    """
    while True:
        old = get(key)
        new = change(copy.deepcopy(default) if old is None else json.loads(old))
        if swap(key, old, to_json(new)):
            return new
