"""Installs a project's dependencies, as pure wheels for the guest's Python."""

import hashlib
import re
import shutil
import subprocess
import sys
from pathlib import Path

from . import GUEST_PYTHON, BuildError
from .requirements import Requirements, local_wheel, name_in

_TAGS = [f"--python-version={GUEST_PYTHON}", "--platform=any", "--implementation=py", "--abi=none"]
_PURE = ["--only-binary=:all:", *_TAGS]
# A wheel that suits this machine, and not the guest, is native.
_NATIVE = ["--only-binary=:all:", "--ignore-requires-python"]


def fingerprint(project: Path, wanted: Requirements) -> str:
    digest = hashlib.sha256(GUEST_PYTHON.encode())
    for _, line in wanted.lines:
        digest.update(f"{line}\n".encode())
        if (wheel := local_wheel(line)) and (project / wheel).is_file():
            digest.update((project / wheel).read_bytes())
    return digest.hexdigest()


def install(project: Path, wanted: Requirements, target: Path) -> None:
    shutil.rmtree(target, ignore_errors=True)
    target.mkdir(parents=True)
    if not wanted.lines:
        return
    ran = _pip(project, "install", *_PURE, "--no-compile", f"--target={target}", *wanted.pip_arguments)
    if ran.returncode:
        raise BuildError(_explain(project, wanted, ran.stdout))
    # Scripts name the build machine's Python, and a local wheel's origin names its folders.
    shutil.rmtree(target / "bin", ignore_errors=True)
    for origin in target.glob("*.dist-info/direct_url.json"):
        origin.unlink()


def _pip(project: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    script = str(Path(__file__).with_name("guest_pip.py"))
    options = ["--disable-pip-version-check", "--no-input", "--no-color"]
    return subprocess.run(
        [sys.executable, "-I", "-B", script, GUEST_PYTHON, *options, *arguments],
        cwd=project,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )


def _has_wheel(project: Path, wanted: Requirements, requirement: str, kind: list[str]) -> bool:
    indexes = " ".join(line for _, line in wanted.lines if re.match("-[if]|--.*(url|links)", line)).split()
    options = ["--dry-run", "--no-deps", "--ignore-installed", *kind, *indexes]
    return _pip(project, "install", *options, "--", requirement).returncode == 0


def _unavailable(output: str) -> tuple[str, str | None] | None:
    """The requirement for which pip found nothing, and the package that has it."""
    if match := re.search(r"No matching distribution found for (.+?)(?: \(from .*)?$", output, re.MULTILINE):
        parent = re.search(rf"requirement {re.escape(match[1])}.*?\(from ([\w.-]+)\)", output)
        return match[1], parent[1] if parent else None
    if match := re.search(r"no matching distributions available for your environment:\s+(\S+)", output):
        for parent_name, needed in re.findall(r"([\w.-]+) \S+ depends on ([^;\n]+)", output):
            if name_in(needed) == name_in(match[1]):
                return needed.replace(" and ", ",").strip(), parent_name
    return None


def _mentions(text: str, requirement: str) -> bool:
    return bool(re.search(rf"(^|[\s'\"]){re.escape(requirement)}($|[\s'\",])", text))


def _explain(project: Path, wanted: Requirements, output: str) -> str:
    file = wanted.lines[0][0].rpartition(":")[0]
    if re.search(r"Retrying \(|Could not fetch URL|ConnectionError|IncompleteRead|Read timed out", output):
        return f"{file}: the package index can't be reached. Check the network and pip's settings."
    missing = _unavailable(output)
    # pip says the same of a pure package whose versions conflict.
    if missing and not _has_wheel(project, wanted, missing[0], _PURE):
        requirement, parent = missing
        place = wanted.place_of(requirement) or (parent and wanted.place_of(parent)) or file
        subject = f"`{requirement}`" + (f", which `{parent}` needs," if parent else "")
        if _has_wheel(project, wanted, requirement, _NATIVE):
            return (
                f"{place}: {subject} has native code, which can't run in WebAssembly.\n"
                "  Use a pure Python package instead: one with a wheel whose name ends in `none-any.whl`."
            )
        return (
            f"{place}: {subject} has no pure wheel for Python {GUEST_PYTHON} in the package index.\n"
            "  Check its name and version. If it is pure Python but published as source, build a wheel with "
            "`pip wheel` and list that file."
        )
    errors = [
        line for line in output.splitlines() if re.match("error|    .* (depends on|requested)", line, re.I)
    ]
    shown = [re.sub("^error: ", "", line.strip(), flags=re.I) for line in errors if "pip.pypa.io" not in line]
    named = (place for place, line in wanted.lines if any(_mentions(error, line) for error in shown))
    details = "\n  ".join(shown[:6] or output.strip().splitlines()[-3:])
    return f"{next(named, file)}: the dependencies can't be installed.\n  {details}"
