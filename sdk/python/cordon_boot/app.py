"""What componentize-py imports. The component is a snapshot of memory as it is at the end of this module."""

from . import imports

# This comes first, since some standard modules keep the `open` or `stat` that they find when they load.
imports.start()

from .exports import Hooks, Tools  # noqa: E402
from .snapshot import prepare  # noqa: E402

__all__ = ["Hooks", "Tools"]

prepare()
