import json
from dataclasses import dataclass
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from cordon import CordonError, _host, ui

DONE = {"op": "select_channel", "ok": True}
FAILED = {"op": "set_tab", "ok": False, "error": "no such tab"}


@dataclass
class Err(Exception):
    value: object


@pytest.fixture
def host(monkeypatch: pytest.MonkeyPatch) -> Mock:
    names = "Denied", "Unavailable", "Invalid"
    host = Mock(**{f"Error_{kind}": type(kind, (SimpleNamespace,), {}) for kind in names})
    monkeypatch.setitem(vars(_host), "ui", host)
    monkeypatch.setitem(vars(_host), "Err", Err)
    return host


def test_the_state_has_defaults_and_drops_what_it_does_not_know(host: Mock) -> None:
    window = {"client_id": "a", "focused": True, "connected_at": "then", "later": 1}
    shown = {"channel_id": "ch-1", "later": 1, "panes": [{"id": "git", "panel": "git", "later": 1}]}
    clients = [window, {**window, "state": {"channel_id": "ch-1"}}, {**window, "state": shown}]
    host.state.return_value = json.dumps({"version": 3, "clients": clients})
    states = None, ui.Shown("ch-1"), ui.Shown("ch-1", panes=[ui.Pane("git", "git")])
    assert ui.state() == ui.State(3, [ui.Window("a", True, "then", state=state) for state in states])


def test_steps_travel_as_json(host: Mock) -> None:
    host.run.return_value = json.dumps({"client_id": "a", "results": [DONE]})
    assert ui.run(({"op": "set_tab", "tab": "Git"},)) == ui.Ran("a", [ui.StepResult("select_channel", True)])
    host.run.assert_called_once_with('[{"op": "set_tab", "tab": "Git"}]')


@pytest.mark.parametrize("steps", [None, "[]", {"op": "restore_pane"}, [{"op": object()}]])
def test_what_is_no_list_of_steps_does_not_reach_the_host(host: Mock, steps: object) -> None:
    with pytest.raises(TypeError):
        ui.run(steps)
    assert not host.mock_calls


@pytest.mark.parametrize("raised", [ui.Denied, ui.Unavailable, ui.Invalid])
def test_errors(host: Mock, raised: type[CordonError]) -> None:
    host.run.side_effect = Err(getattr(host, f"Error_{raised.__name__}")(value="why"))
    with pytest.raises(CordonError) as caught:
        ui.run([])
    assert caught.type is raised


@pytest.mark.parametrize(
    "results, error, message",
    [
        ([DONE, FAILED], None, "set_tab failed: no such tab"),
        ([DONE, FAILED], "the window closed", "the window closed"),
        ([DONE], "the window closed", "the window closed"),
    ],
)
def test_a_command_that_stops_short_says_how_far_it_got(
    host: Mock, results: list[dict[str, object]], error: str | None, message: str
) -> None:
    host.run.return_value = json.dumps({"client_id": "a", "results": results, "error": error})
    with pytest.raises(ui.Failed, match=f"^{message}$") as caught:
        ui.run([])
    assert caught.value.results == [ui.StepResult(**result) for result in results]
