"""The files that scripts reach, each read once."""

import os
import warnings

from .finder import Finder
from .reader import read_package
from .skill_reader import read_skill_file
from .steps import Outline


class Files:
    def __init__(self, search: list[str]) -> None:
        self.search = [os.path.normpath(folder) for folder in search]
        self.finder = Finder()
        self._sources: dict[tuple[str, bool], Outline | str] = {}

    def is_installed(self, file: str) -> bool:
        return any(file.startswith(f"{folder}/") for folder in self.search[1:])

    def label(self, file: str) -> str:
        for folder in reversed(self.search):
            if file.startswith(f"{folder}/"):
                return file.removeprefix(f"{folder}/")
        return os.path.basename(file)

    def outline(self, file: str, is_main: bool) -> Outline | str:
        """Or the reason why it has none."""
        if (file, is_main) not in self._sources:
            self._sources[file, is_main] = self._read(file, is_main)
        return self._sources[file, is_main]

    def _read(self, file: str, is_main: bool) -> Outline | str:
        try:
            with open(file, "rb") as opened, warnings.catch_warnings(action="ignore"):
                if self.is_installed(file) and not is_main:
                    return read_package(opened.read(), file)
                return read_skill_file(opened.read(), file, is_main)
        except OSError as error:
            return f"needs {self.label(file)}, which can't be read: {error.strerror}"
        except SyntaxError as error:
            return f"has a syntax error ({self.label(file)}:{error.lineno or 1}): {error.msg}"
        except ValueError as error:
            return f"has a syntax error ({self.label(file)}): {error}"
        except (RecursionError, MemoryError):
            return f"needs {self.label(file)}, which is nested too deeply to read"
