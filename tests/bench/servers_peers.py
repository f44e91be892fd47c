"""The ways to start a server without Cordon: on the host, and under two other sandboxes."""

import json
import os
import shutil
from pathlib import Path

from support import native
from support.client import Client

SANDBOX_RUNTIME = "npm:@anthropic-ai/sandbox-runtime@0.0.84"


class Host:
    name = "host"

    def __init__(self, scratch, project, variables):
        self.home = scratch / self.name
        self.home.mkdir()
        self.project = project
        self.variables = variables

    def wrapper(self):
        return []

    def start(self, case):
        command = [*self.wrapper(), *native.command_of(case, self.project, self.home)]
        variables = native.variables_of(case, self.project, self.home) | self.variables
        return Client(command, variables, self.project, [self.project])


class SandboxRuntime(Host):
    name = "srt"

    def __init__(self, scratch, project, variables):
        helpers = [str(Path(shutil.which(program)).parent) for program in ["bwrap", "rg", "socat"]]
        super().__init__(scratch, project, variables | {"PATH": ":".join([native.search_path(), *helpers])})
        settings = {
            "network": {"allowedDomains": [], "deniedDomains": []},
            "filesystem": {"denyRead": [], "allowWrite": [str(project), str(self.home)], "denyWrite": []},
        }
        self.settings = scratch / "srt.json"
        self.settings.write_text(json.dumps(settings))

    def wrapper(self):
        program = native.folder_of(SANDBOX_RUNTIME) / "node_modules/.bin/srt"
        return [os.environ["CORDON_PEER_NODE"], program, "--settings", self.settings, "--"]


class Nono(Host):
    name = "nono"

    def __init__(self, scratch, project, variables):
        # It grants no folder that holds its own state, which is under HOME.
        state = scratch / "nono-state"
        state.mkdir()
        super().__init__(scratch, project, variables | {"HOME": str(state), "NONO_NO_UPDATE_CHECK": "1"})

    def wrapper(self):
        grants = ["--allow", self.project, "--allow", self.home, "--read", native.INSTALLED, "--block-net"]
        return [os.environ["CORDON_PEER_NONO"], "--silent", "run", *grants, "--"]


def all_peers(scratch, project, variables):
    kinds = [Host, SandboxRuntime]
    if os.environ["CORDON_PEER_NONO"]:
        kinds.append(Nono)
    else:
        print("nono is NOT measured, since CORDON_PEER_NONO is empty")
    return [kind(scratch, project, variables) for kind in kinds]
