"""Runs Python scripts in WASM, and tells beforehand which of them can run there."""
