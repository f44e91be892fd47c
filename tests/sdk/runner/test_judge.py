"""Drives the judge with the table in cases.toml, on the host's Python."""

import ast
import importlib
import sys
import tomllib
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest
from cordon_runner.judge import Judge

TABLE = tomllib.loads(Path(__file__).with_name("cases.toml").read_text())

# A sample of what WASM has, and of what its modules lack.
PRESENT = """__future__ asyncio calendar concurrent concurrent.futures contextlib datetime http http.client
    importlib importlib.util json os os.path pathlib platform shutil signal socket subprocess sys tarfile
    threading time tomllib typing urllib urllib.parse urllib.request xml xml.etree xml.etree.ElementTree
    zipfile zoneinfo""".split()
LACKING = {"os": ["fork", "getuid", "system"], "signal": ["alarm"]}


def library() -> dict[str, ModuleType]:
    modules = {name: ModuleType(name) for name in PRESENT}
    for name, module in modules.items():
        vars(module).update(vars(importlib.import_module(name)))
        for attribute in LACKING.get(name, []):
            delattr(module, attribute)
    return modules


def judge(folder: Path, files: dict[str, str]) -> Judge:
    """Lays out a skill, with the table's packages installed."""
    for top, contents in (("site", TABLE["installed"]), ("skill", files)):
        for name, text in contents.items():
            (folder / top / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / top / name).write_text(text)
    return Judge([str(folder / "skill"), str(folder / "site")], library())


@pytest.mark.parametrize("case", TABLE["case"], ids=lambda case: case["script"][:60])
def test_case(case: dict[str, Any], tmp_path: Path) -> None:
    files = {"scripts/x.py": case["script"], **case.get("files", {})}
    fault = judge(tmp_path, files).fault(str(tmp_path / "skill/scripts/x.py"))
    assert (fault and fault.reason) == case.get("reason")
    assert (fault is not None and fault.is_missing_package) == case.get("missing-package", False)


def test_a_missing_script_is_a_reason(tmp_path: Path) -> None:
    fault = judge(tmp_path, {}).fault(str(tmp_path / "skill/gone.py"))
    assert fault is not None
    assert fault.reason == "needs gone.py, which can't be read: No such file or directory"
    assert not fault.is_missing_package


def test_scripts_share_parsing_and_nothing_else(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    parsed: list[bytes] = []
    parse = ast.parse

    def record(source: bytes, file: str) -> ast.Module:
        parsed.append(source)
        return parse(source, file)

    files = {
        "a.py": "import sys, pure\nsys.path.append(__file__ + '/../lib')\nimport extra",
        "b.py": "import pure, extra",
        "lib/extra.py": "import json",
    }
    subject = judge(tmp_path, files)
    with monkeypatch.context() as patch:
        patch.setattr(ast, "parse", record)
        faults = [subject.fault(str(tmp_path / "skill" / name)) for name in ("a.py", "b.py")]
    assert [fault and fault.reason for fault in faults] == [None, "imports extra, which is not installed"]
    assert len(parsed) == len(set(parsed))
    assert not any(b"def convert" in source for source in parsed)
    assert "pure" not in sys.modules
