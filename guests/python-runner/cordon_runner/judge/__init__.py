"""Tells whether a script can run in WASM, by reading it and what it imports. Nothing is executed."""

from .verdict import Judge

__all__ = ["Judge"]
