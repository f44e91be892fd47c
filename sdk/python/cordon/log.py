"""The extension's log, which `cordon audit` shows. `print` and the `logging` module go there too."""

import sys

from . import _host


def _write(level: str, message: object) -> None:
    if _host.connected:
        _host.log.write(_host.log.Level[level], _host.valid(str(message)))
    else:
        print(f"{level}: {message}", file=sys.stderr)


def debug(message: object) -> None:
    _write("DEBUG", message)


def info(message: object) -> None:
    _write("INFO", message)


def warn(message: object) -> None:
    _write("WARN", message)


def error(message: object) -> None:
    _write("ERROR", message)
