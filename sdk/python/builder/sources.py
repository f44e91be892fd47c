"""Which of a project's files go into the component."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from . import BuildError


def find_entry(project: Path) -> str:
    names = sorted(path.name for path in project.glob("*.py") if path.is_file() and path.name[0] != ".")
    if "main.py" in names:
        return "main.py"
    if not names:
        raise BuildError(f"there is no .py file in {project}. Put your tools in main.py.")
    if len(names) > 1:
        raise BuildError(
            f"any of {', '.join(names)} could be the entry. Name the one with your tools main.py."
        )
    if names[0].count(".") > 1:
        raise BuildError(f"{names[0]} can't be imported, since its name has a dot. Name it main.py.")
    return names[0]


def bundled_files(folder: Path, skipped: Path | None = None, in_package: bool = False) -> Iterator[Path]:
    """Modules, and the data files in packages. Other files may be private, and a component gets published."""
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name in ("__pycache__", "node_modules") or path == skipped:
            continue
        if path.is_file():
            if in_package or path.suffix == ".py":
                yield path
        elif path.is_dir() and not (path / "pyvenv.cfg").exists() and not _loops(path):
            yield from bundled_files(path, skipped, in_package or (path / "__init__.py").exists())


def copy(source: Path, target: Path, skipped: Path | None = None) -> None:
    shutil.rmtree(target, ignore_errors=True)
    for path in bundled_files(source, skipped):
        copied = target / path.relative_to(source)
        copied.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copied)


def _loops(folder: Path) -> bool:
    return folder.is_symlink() and any(folder.resolve() == parent.resolve() for parent in folder.parents)
