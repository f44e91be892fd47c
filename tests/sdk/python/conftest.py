import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).resolve().parents[3] / "sdk/python"))


@pytest.fixture(autouse=True)
def nothing_marked():
    from cordon import _hooks, _tools

    _tools.marked.clear()
    _hooks.marked.clear()
