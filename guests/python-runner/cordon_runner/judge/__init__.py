"""Tells whether a script can run in WASM, by reading it and what it imports. Nothing is executed."""

from .faults import Fault
from .verdict import Judge

__all__ = ["Fault", "Judge"]
