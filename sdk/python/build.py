"""Builds a Python project into a component: build.py PROJECT WIT_DIR WORK_DIR OUT.wasm"""

import sys
from pathlib import Path

# The SDK's folder is shared, and may be read-only.
sys.dont_write_bytecode = True

from builder import BuildError, component  # noqa: E402


def main(arguments: list[str]) -> int:
    if len(arguments) != 4:
        print("usage: build.py PROJECT WIT_DIR WORK_DIR OUT.wasm", file=sys.stderr)
        return 2
    try:
        component.build(*(Path(argument).resolve() for argument in arguments))
    except (BuildError, OSError) as error:
        print(error, file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
