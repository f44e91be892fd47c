"""The build driver. It runs on the host's Python, and never imports the author's code."""

GUEST_PYTHON = "3.14"


class BuildError(Exception):
    """Its message is all that the author sees."""
