"""Replaces what the build's process left in memory with what belongs to this one."""

import io
import logging
import os
import random
import sys
import tempfile
import time
import zoneinfo

from . import files


def enter(variables: dict[str, str], folder: str | None) -> None:
    files.forget_build_folders()
    os.environ.clear()
    os.environ.update(variables)
    _open_streams()
    if folder is not None:
        os.chdir(folder)
    random.seed()
    vars(tempfile).update(tempdir=None, _name_sequence=None)
    vars(logging).update(_startTime=time.time_ns())
    # The usual folders are the host's, and may be read only if it says so.
    zoneinfo.reset_tzpath(list(filter(os.path.isabs, variables.get("PYTHONTZPATH", "").split(":"))))


def _open_streams() -> None:
    unbuffered = bool(os.environ.get("PYTHONUNBUFFERED"))
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        raw = io.FileIO(number, "w" if number else "r", closefd=False)
        raw.name = f"<{name}>"
        stream = io.TextIOWrapper(
            (raw if unbuffered else io.BufferedWriter(raw)) if number else io.BufferedReader(raw),
            encoding="utf-8",
            errors="backslashreplace" if name == "stderr" else "surrogateescape",
            newline="\n",
            line_buffering=name == "stderr" or raw.isatty(),
            write_through=unbuffered,
        )
        vars(stream)["mode"] = raw.mode[0]
        vars(sys).update({name: stream, f"__{name}__": stream})
