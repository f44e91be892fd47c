from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import Mock

import pytest
from cordon import CordonError, _host, inference, memory


@dataclass
class Err(Exception):
    value: object


@dataclass
class Deadline:
    day: date
    tags: tuple[str, ...] = ()


@pytest.fixture
def host(monkeypatch: pytest.MonkeyPatch) -> Mock:
    """Its model says the prompt back."""
    kinds = ("Denied", "Unavailable", "Failed", "Other")
    errors = {f"Error_{kind}": type(kind, (SimpleNamespace,), {}) for kind in kinds}
    host = Mock(Query=dict, Summary=dict, **errors)
    host.ask.side_effect = lambda prompt, _: prompt
    host.search.return_value = []
    for name, binding in {"inference": host, "memory": host, "Err": Err}.items():
        monkeypatch.setitem(vars(_host), name, binding)
    return host


@pytest.mark.parametrize(
    "answer, hint, expected",
    [
        ("42", int, 42),
        ("null", Any, None),
        ("[1] and [2]", Any, [1]),
        ('Here {it is}:\n```json\n{"a": "}"}\n```', Any, {"a": "}"}),
        ('See [1]: ["a"]', list[str], ["a"]),
        ('{"day": "soon"} {"day": "2026-03-04", "why": 1}', Deadline, Deadline(date(2026, 3, 4))),
        ('[{"day": "2026-03-04", "tags": ["a"]}]', list[Deadline], [Deadline(date(2026, 3, 4), ("a",))]),
        ("[x " * 19 + "[1]", Any, [1]),
    ],
)
def test_json_is_found_whatever_stands_around_it(host: Mock, answer: str, hint: Any, expected: Any) -> None:
    assert inference.ask_json(answer, hint) == expected


@pytest.mark.parametrize(
    "answer, hint",
    [
        ("42 or so", Any),
        ("true", int),
        ("[NaN]", Any),
        ("{}", Deadline),
        ("[x " * 20 + "[1]", Any),
        pytest.param("[" * 100_000, Any, id="deep"),
    ],
)
def test_an_answer_without_such_json_fails(host: Mock, answer: str, hint: Any) -> None:
    with pytest.raises(inference.Failed, match="not the JSON"):
        inference.ask_json(answer, hint)


def test_defaults(host: Mock) -> None:
    inference.ask("a")
    host.ask.assert_called_with("a", None)
    memory.save_summary("a", "b")
    host.save_summary.assert_called_with({"title": "a", "tags": [], "body": "b", "plain": False})
    memory.search("a", directory=Path("b"), limit=2**40)
    usual = {"text": "a", "all_projects": False, "kind": None, "category": None}
    host.search.assert_called_with({**usual, "directory": "b", "limit": 2**32 - 1})


@pytest.mark.parametrize(
    "misuse, raised",
    [
        (lambda: inference.ask(b"a"), TypeError),
        (lambda: inference.ask("a", system="\ud800"), ValueError),
        (lambda: memory.search("a", kind=1), TypeError),
        (lambda: memory.search("a", limit=1.5), TypeError),
        (lambda: memory.search("a", limit=-1), ValueError),
        (lambda: memory.learn("fact", "a", None), TypeError),
        (lambda: memory.save_summary("a", "b", tags="c"), TypeError),
    ],
)
def test_nothing_that_would_trap_reaches_the_host(
    host: Mock, misuse: Callable[[], object], raised: type[Exception]
) -> None:
    with pytest.raises(raised):
        misuse()
    assert not host.mock_calls


@pytest.mark.parametrize(
    "use, kind, raised",
    [
        (inference.ask, "Denied", inference.Denied),
        (inference.ask, "Unavailable", inference.Unavailable),
        (inference.ask_json, "Failed", inference.Failed),
        (memory.search, "Denied", memory.Denied),
        (memory.search, "Other", CordonError),
    ],
)
def test_errors(host: Mock, use: Callable[[str], object], kind: str, raised: type[CordonError]) -> None:
    host.ask.side_effect = host.search.side_effect = Err(getattr(host, f"Error_{kind}")(value="why"))
    with pytest.raises(CordonError) as caught:
        use("a")
    assert caught.type is raised
