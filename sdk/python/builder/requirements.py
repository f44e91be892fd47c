"""The packages that a project depends on."""

import re
import sys
from dataclasses import dataclass, field
from pathlib import Path

from . import BuildError

if sys.version_info >= (3, 11):  # noqa: UP036 (the driver runs on 3.10 too)
    import tomllib
else:
    import tomli as tomllib

_INCLUDE = re.compile(r"(?:-[rc]\s*|--(?:requirement|constraint)[=\s]+)(\S+)")


@dataclass
class Requirements:
    pip_arguments: list[str] = field(default_factory=list)
    lines: list[tuple[str, str]] = field(default_factory=list)
    """Each with its `file:line`."""

    def place_of(self, package: str) -> str | None:
        return next((place for place, line in self.lines if name_in(line) == name_in(package)), None)


def name_in(requirement: str) -> str:
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", requirement)[0]).lower()


def read(project: Path) -> Requirements:
    found = _from_pyproject(project / "pyproject.toml")
    if not found.lines and (project / "requirements.txt").is_file():
        found = Requirements(
            ["--requirement", "requirements.txt"], _from_list(project, "requirements.txt", [])
        )
    for place, line in found.lines:
        if _is_source(line):
            raise BuildError(
                f"{place}: `{line}` is source code, and only wheels are installed. "
                "List a wheel that you built from it, or copy its package into the project."
            )
    return found


def local_wheel(line: str) -> str | None:
    match = re.fullmatch(r"(?:[^@]+@\s*)?(?:file:(?://)?)?([^\s:]+\.whl)(?:[\s;\[].*)?", line)
    return match[1] if match else None


def _is_source(line: str) -> bool:
    if line.startswith("-"):
        return line.startswith(("-e", "--editable", "--no-binary"))
    target = re.split(r";|\s--", line)[0].strip()
    is_located = re.search(r"[/@]|^\.|\.(zip|tar\.gz|tgz)$", target)
    return bool(is_located) and not re.search(r"\.whl\b", target)


def _text(path: Path, shown: str) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise BuildError(f"{shown}:1: it is not UTF-8. Save it in that encoding.") from None


def _from_pyproject(path: Path) -> Requirements:
    if not path.is_file():
        return Requirements()
    text = _text(path, path.name)
    try:
        table = tomllib.loads(text).get("project", {})
    except tomllib.TOMLDecodeError as error:
        line = re.search(r"at line (\d+)", str(error))
        raise BuildError(f"{path.name}:{line[1] if line else len(text.splitlines())}: {error}") from None

    def place(words: str) -> str:
        match = re.search(words, text)
        return f"{path.name}:{len(text[: match.end()].splitlines()) if match else 1}"

    listed = table.get("dependencies", []) if isinstance(table, dict) else None
    if not isinstance(listed, list) or not all(isinstance(each, str) for each in listed):
        raise BuildError(f'{place("dependencies")}: `dependencies` must be a list, as in ["requests>=2.32"]')
    lines = [(place(f"[\"']{re.escape(each)}[\"']"), each.strip()) for each in listed]
    return Requirements(["--", *listed], lines)


def _from_list(project: Path, name: str, seen: list[Path]) -> list[tuple[str, str]]:
    path = project / name
    seen.append(path.resolve())
    lines = []
    for number, whole in enumerate(_text(path, name).splitlines(), 1):
        if line := re.sub(r"(^|\s)#.*", "", whole).strip():
            lines.append((f"{name}:{number}", line))
        if (include := _INCLUDE.fullmatch(line)) and "://" not in line:
            other = Path(name).parent / include[1]
            if not (project / other).is_file():
                raise BuildError(f"{name}:{number}: there is no file {other}")
            if (project / other).resolve() not in seen:
                lines += _from_list(project, str(other), seen)
    return lines
