"""A throwaway Cordon home and project, with a daemon of their own."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

import pytest


def required(variable):
    if not os.environ.get(variable):
        pytest.fail(f"{variable} is not set; use tests/run to run these tests", pytrace=False)
    return Path(os.environ[variable]).resolve()


class Home:
    def __init__(self, root):
        self.program = required("CORDON")
        self.guests = required("CORDON_GUESTS")
        self.root = root
        self.project = root / "project"
        self.env = {
            "PATH": "/usr/bin:/bin",
            "HOME": str(root / "user"),
            "CORDON_HOME": str(root / "home"),
            "TMUX_TMPDIR": str(root),
        }
        self.project.mkdir()
        (root / "user").mkdir()

    def cordon(self, *args):
        done = subprocess.run(
            [self.program, *args],
            cwd=self.project,
            env=self.env,
            input="",
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def json(self, *args):
        return json.loads(self.cordon(*args, "--json"))

    def install(self, guest, *flags):
        self.cordon("ext", "install", self.guests / f"{guest}.wasm", "--yes", *flags)


@pytest.fixture(scope="module")
def home():
    # Not pytest's own folders, whose paths can be too long for a Unix socket.
    with tempfile.TemporaryDirectory(prefix="cordon-") as root:
        home = Home(Path(root).resolve())
        try:
            home.install("probe", "--grant", "write:project")
            yield home
        finally:
            home.cordon("daemon", "stop")


@pytest.fixture
def anyio_backend():
    return "asyncio"
