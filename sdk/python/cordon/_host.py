"""The generated bindings, by interface: `_host.kv`, `_host.log` and so on.

They are put here once the author's code has been imported. The build has no host to call, and nor has a test
that imports a tool on an ordinary Python.
"""

from collections.abc import Callable
from typing import Any


class CordonError(Exception):
    """A capability was not granted, or could not do what was asked."""


connected = False


def __getattr__(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    raise CordonError(
        "Cordon's capabilities work only during a call, and top-level code runs when the extension is built. "
        "Move this into a tool or hook."
    )


def connect(bindings: dict[str, Any]) -> None:
    globals().update(bindings, connected=True)


def call(function: Callable[..., Any], *arguments: object, explain: Callable[[Any], str] = str) -> Any:
    """Calls a function that returns a WIT `result`."""
    try:
        return function(*arguments)
    except globals()["Err"] as error:
        raise CordonError(explain(error.value)) from None


def text(value: object, what: str) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{what} must be str, not {type(value).__name__}")
    # Encoding raises for a lone surrogate, where the binding would trap.
    value.encode()
    return value


def optional_text(value: object, what: str) -> str | None:
    return None if value is None else text(value, what)


def valid(text: str) -> str:
    """A lone surrogate, as in a file name that is not UTF-8, would trap on its way to the host."""
    return text if text.isascii() else text.encode(errors="replace").decode()
