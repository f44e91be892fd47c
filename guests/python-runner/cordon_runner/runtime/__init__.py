"""Makes an interpreter that was frozen at build time behave as one that has just started."""

import sys

# The C versions of these ask the C library for local time, and WASI's has only UTC. The Python versions ask
# the `time` module, which `clock` adapts. This has to come before anything imports `datetime`.
sys.modules.update(dict.fromkeys(["_datetime", "_zoneinfo"]))  # type: ignore[arg-type]
