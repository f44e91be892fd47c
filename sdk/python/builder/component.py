"""Fills the folder that the guest sees during the build, and runs componentize-py on it."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from . import BuildError, packages, requirements, sources

SDK = Path(__file__).resolve().parent.parent


def build(project: Path, wit: Path, work: Path, output: Path) -> None:
    stage = work / "stage"
    entry = sources.find_entry(project)
    wanted = requirements.read(project)
    cache = stage / "cache"

    def renew_cache() -> None:
        shutil.rmtree(cache, ignore_errors=True)

    def renew_packages() -> None:
        (cache / "packages").unlink(missing_ok=True)
        packages.install(project, wanted, stage / "packages")

    stage.mkdir(parents=True, exist_ok=True)
    toolchain = (SDK / "requirements.txt").read_bytes() + (SDK / "cordon_boot/bundle.py").read_bytes()
    once_for(hashlib.sha256(toolchain).hexdigest(), stage / "cache.stamp", renew_cache)
    cache.mkdir(exist_ok=True)
    once_for(packages.fingerprint(project, wanted), stage / "packages.stamp", renew_packages)
    for package in ("cordon", "cordon_boot"):
        sources.copy(SDK / package, stage / package)
    sources.copy(project, stage / "project", skipped=work)
    (stage / "entry").write_text(entry, encoding="utf-8")
    _componentize(stage, wit, output)


def once_for(state: str, stamp: Path, action: Callable[[], None]) -> None:
    """Runs the action again only if `state` has changed since it last succeeded."""
    if not (stamp.is_file() and stamp.read_text() == state):
        stamp.unlink(missing_ok=True)
        action()
        stamp.write_text(state)


def _componentize(stage: Path, wit: Path, output: Path) -> None:
    failure, built = stage / "failure", stage.with_name("component.wasm")
    failure.unlink(missing_ok=True)
    toolchain = [sys.executable, "-I", "-c", "import componentize_py; componentize_py.script()"]
    arguments = ["-d", wit, "-w", "extension", "componentize", "-p", stage, "-o", built, "cordon_boot.app"]
    # It would add the host's site-packages to the guest's path, unless it is named an environment with none.
    (empty := stage.with_name("empty") / "lib/site-packages").mkdir(parents=True, exist_ok=True)
    environment = {**os.environ, "VIRTUAL_ENV": str(empty.parent.parent), "RUST_BACKTRACE": "0"}
    ran = subprocess.run(
        [*toolchain, *map(str, arguments)], env=environment, capture_output=True, text=True, errors="replace"
    )
    if failure.is_file():
        raise BuildError(failure.read_text(encoding="utf-8"))
    if ran.returncode:
        raise BuildError(explain_crash(ran.returncode, ran.stderr))
    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_bytes(built.read_bytes())
    built.unlink()


def explain_crash(status: int, output: str) -> str:
    if status < 0:
        return f"componentize-py was ended by signal {-status}. It needs about 1 GB of memory."
    said = output.partition("AssertionError: ")[2] or output
    lines = [line.strip() for line in said.splitlines() if line.strip()]
    if "wasm backtrace" in said:
        cause = re.sub(r"^\d+: ", "", lines[-1])
        return (
            f"Python crashed while it ran your top-level code: {cause}\n  Move that code into a tool or hook."
        )
    return "componentize-py failed:\n  " + "\n  ".join(lines[-12:])
