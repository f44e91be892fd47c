"""Write Cordon extensions in Python. A tool is a documented function with type hints:

    from cordon import tool

    @tool
    def greet(name: str) -> str:
        '''Greets someone by name.'''
        return f"Hello, {name}!"

Files and variables are reached through `open`, `pathlib` and `os.environ`. Relative paths are in the project.
"""

from . import hooks, http, inference, kv, log, memory, panes, paths, profile, settings, transcript, ui, undo
from ._hooks import hook
from ._host import CordonError
from ._limits import Field
from ._output import Image
from ._progress import progress
from ._tools import tool

__all__ = [
    "CordonError",
    "Field",
    "Image",
    "hook",
    "hooks",
    "http",
    "inference",
    "kv",
    "log",
    "memory",
    "panes",
    "paths",
    "profile",
    "progress",
    "settings",
    "tool",
    "transcript",
    "ui",
    "undo",
]
