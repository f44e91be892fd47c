"""The manifest's `[settings]`, with the owner's changes."""

import json
from typing import Any, cast

from . import _host


def get(key: str) -> Any:
    text = _host.settings.get(_host.valid(str(key)))
    if text is None:
        raise _host.CordonError(f"the manifest has no setting `{key}`")
    return json.loads(text)


def all() -> dict[str, Any]:
    return cast("dict[str, Any]", json.loads(_host.settings.all()))
