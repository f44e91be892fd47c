"""A throwaway Cordon, with a home and a daemon of its own."""

import json
import os
import re
import subprocess
from pathlib import Path

from support import native
from support.client import Client, Failure

# An install may compile a component, which takes a debug build minutes.
PATIENCE_SECONDS = 900
LONGEST_TOOL_NAME = 51


class Cordon:
    def __init__(self, scratch, project, variables):
        self.program = os.environ["CORDON"]
        self.project = project
        (scratch / "user").mkdir(parents=True)
        # The user's registry settings hold here too, although the home is another.
        registry_settings = {
            name: value
            for name, value in os.environ.items()
            if name.lower().startswith(("npm_config_", "uv_"))
        }
        self.variables = {
            "PATH": native.search_path(),
            "HOME": str(scratch / "user"),
            "CORDON_HOME": str(scratch / "home"),
            "npm_config_userconfig": str(Path.home() / ".npmrc"),
            **registry_settings,
            **variables,
        }

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.run("daemon", "stop")

    def run(self, *arguments, stdin=""):
        shown = " ".join(["cordon", *arguments])
        try:
            done = subprocess.run(
                [self.program, *arguments],
                cwd=self.project,
                env=self.variables,
                input=stdin,
                capture_output=True,
                text=True,
                timeout=PATIENCE_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise Failure(f"`{shown}` took more than {PATIENCE_SECONDS} s") from None
        if done.returncode:
            raise Failure(f"`{shown}` failed\n{done.stdout}{done.stderr}")
        return done.stdout + done.stderr

    def install(self, case, *flags):
        if secret := case.secret:
            self.run("secret", "set", case.name, "--host", secret.host, stdin=secret.value)
        grants = [f"--grant={capability}" for capability in case.grants]
        variables = [f"--env={name}={value}" for name, value in case.variables.items()]
        arguments = ["--", *case.arguments] if case.arguments else []
        return self.run("ext", "install", case.source, "--yes", *flags, *grants, *variables, *arguments)

    def inspect(self, name):
        return json.loads(self.run("ext", "inspect", name, "--json"))

    def start(self):
        return Client([self.program, "mcp"], self.variables, self.project)


def tool_name(extension, tool):
    """The name that an assistant sees, unless that is too long."""
    return re.sub(r"[^a-z0-9]", "_", f"{extension}_{tool}".lower())
