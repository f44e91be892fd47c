"""The user's cheap model, which has no tools. Needs the `inference` capability."""

import contextlib
import itertools
import json
import re
from collections.abc import Iterator
from typing import Any, NoReturn, TypeVar, overload

from . import _host
from ._fits import fits
from ._shapes import Shapes

T = TypeVar("T")

# Each try may read the rest of the answer.
_MAX_STARTS = 20


class Denied(_host.CordonError):
    """The capability was not granted."""


class Unavailable(_host.CordonError):
    """There is no model, or the day's calls are used up. Asking again soon won't help."""


class Failed(_host.CordonError):
    """The model failed, took too long, or didn't give the JSON that was asked for."""


def ask(prompt: str, *, system: str | None = None) -> str:
    """The two texts may have 512 KiB together. What looks like a secret is taken out of them."""
    texts = _host.text(prompt, "a prompt"), _host.optional_text(system, "`system`")
    try:
        return str(_host.inference.ask(*texts))
    except _host.Err as failure:
        error = failure.value
    if isinstance(error, _host.inference.Error_Denied):
        # Cordon adds the cause, and the line that mends it, to the result.
        raise Denied("the use of a model was refused")
    raise (Unavailable if isinstance(error, _host.inference.Error_Unavailable) else Failed)(error.value)


@overload
def ask_json(prompt: str, hint: type[T], *, system: str | None = None) -> T: ...
@overload
def ask_json(prompt: str, hint: object = ..., *, system: str | None = None) -> Any: ...
def ask_json(prompt: str, hint: object = Any, *, system: str | None = None) -> Any:
    """Gives the first JSON of this type in the answer, whatever stands around it. The prompt must ask for it.

    The hint is any that a tool's argument may have, but a `Field`'s limits are not checked. Keys that a
    dataclass or TypedDict doesn't have are dropped.
    """
    shapes = Shapes(drops_unknown_keys=True)
    schema, convert = shapes.of(hint)
    for value in _values_in(ask(prompt, system=system)):
        with contextlib.suppress(ValueError, TypeError, OverflowError, RecursionError):
            if fits(value, schema, shapes.definitions):
                return convert(value)
    raise Failed("the model's answer is not the JSON that was asked for")


def _values_in(answer: str) -> Iterator[Any]:
    decoder = json.JSONDecoder(parse_constant=_refuse)
    if not answer.startswith(("{", "[")):
        with contextlib.suppress(ValueError, RecursionError):
            yield decoder.decode(answer)
    tear = 0
    starts = (found.start() for found in re.finditer(r"[{\[]", answer) if found.start() >= tear)
    for start in itertools.islice(starts, _MAX_STARTS):
        try:
            yield decoder.raw_decode(answer, start)[0]
        except json.JSONDecodeError as error:
            # A part of a torn value is no answer.
            tear = error.pos
        except (ValueError, RecursionError):
            continue


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not JSON")
