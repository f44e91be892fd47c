import enum
import math
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from cordon import CordonError, _host, panes

PANE = panes.Pane("a", "work", True)
Outcome = enum.Enum("Outcome", "TIMED_OUT")


@dataclass
class Err(Exception):
    value: object


@pytest.fixture
def host(monkeypatch: pytest.MonkeyPatch) -> Mock:
    kinds = {f"Error_{kind}": type(kind, (SimpleNamespace,), {}) for kind in ("Denied", "NotFound", "Other")}
    host = Mock(**kinds)
    host.open.return_value = PANE
    host.wait.return_value = Mock(outcome=Outcome.TIMED_OUT)
    monkeypatch.setitem(vars(_host), "panes", host)
    monkeypatch.setitem(vars(_host), "Err", Err)
    return host


def test_defaults(host: Mock) -> None:
    pane = panes.open()
    pane.send("ls")
    assert pane.wait().outcome == "timed-out"
    host.open.assert_called_with([], "")
    host.send.assert_called_with("a", "ls", True)
    host.wait.assert_called_with("a", None, 25_000)


def test_nothing_that_would_trap_reaches_the_host(host: Mock) -> None:
    for misuse in (lambda: panes.open("make test"), lambda: panes.open([b"a"]), lambda: PANE.send(1)):
        with pytest.raises(TypeError):
            misuse()
    for misuse in (lambda: PANE.wait(timeout=-1), lambda: PANE.wait("\ud800")):
        with pytest.raises(ValueError):
            misuse()
    assert not host.mock_calls
    PANE.wait(timeout=math.inf)
    host.wait.assert_called_with("a", None, 2**32 - 1)
    panes.open(["cat", Path("a")])
    host.open.assert_called_with(["cat", "a"], "")


@pytest.mark.parametrize(
    "kind, raised", [("Denied", panes.Denied), ("NotFound", panes.NotFound), ("Other", CordonError)]
)
def test_errors(host: Mock, kind: str, raised: type[CordonError]) -> None:
    host.read.side_effect = Err(getattr(host, f"Error_{kind}")(value="why"))
    with pytest.raises(CordonError) as caught:
        PANE.read()
    assert caught.type is raised


def test_a_block_closes_its_pane_and_keeps_its_own_exception(host: Mock) -> None:
    host.close.side_effect = Err(host.Error_NotFound())
    with pytest.raises(KeyError), panes.open():
        raise KeyError
    host.close.assert_called_once_with("a")
