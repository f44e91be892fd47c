"""An MCP client over stdio that shows messages as they are, where an SDK would parse and tidy them."""

import itertools
import json
import os
import select
import signal
import subprocess
import tempfile
import time
from contextlib import suppress

PROTOCOL = "2025-11-25"
PATIENCE_SECONDS = 180


class Failure(Exception):
    """One server's check failed, and the others' can go on."""


class Client:
    def __init__(self, command, variables, folder, roots=()):
        self.roots = [{"uri": root.as_uri(), "name": root.name} for root in roots]
        self.ids = itertools.count(1)
        self.unread = b""
        self.log = tempfile.TemporaryFile()
        self.process = subprocess.Popen(
            command,
            env=variables,
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.log,
            start_new_session=True,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with suppress(BrokenPipeError):
            self.process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(2)
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self.process.stdout.close()
        self.log.close()

    def initialize(self):
        client = {"name": "comparison", "version": "1"}
        capabilities = {"roots": {"listChanged": True}, "elicitation": {}}
        self.result("initialize", protocolVersion=PROTOCOL, clientInfo=client, capabilities=capabilities)
        self.send(method="notifications/initialized")
        return self

    def tools(self):
        page = self.result("tools/list")
        tools = page["tools"]
        while page.get("nextCursor"):
            page = self.result("tools/list", cursor=page["nextCursor"])
            tools += page["tools"]
        return tools

    def call(self, tool, arguments):
        return self.result("tools/call", name=tool, arguments=arguments)

    def result(self, method, **params):
        request_id = next(self.ids)
        self.send(id=request_id, method=method, params=params)
        return self.result_of(request_id)

    def result_of(self, request_id):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            message = self.receive(deadline)
            if "method" in message:
                self.answer(message)
            elif message.get("id") == request_id:
                if "error" in message:
                    raise self.failure(f"a request failed with {message['error']}")
                return message["result"]

    def answer(self, message):
        if "id" not in message:
            return
        results = {
            "roots/list": {"roots": self.roots},
            "ping": {},
            "elicitation/create": {"action": "decline"},
        }
        if message["method"] in results:
            self.send(id=message["id"], result=results[message["method"]])
        else:
            self.send(id=message["id"], error={"code": -32601, "message": "Method not found"})

    def send(self, **message):
        try:
            self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
            self.process.stdin.flush()
        except BrokenPipeError:
            raise self.failure("the server exited") from None

    def receive(self, deadline):
        while True:
            while b"\n" not in self.unread:
                if not select.select([self.process.stdout], [], [], max(0, deadline - time.monotonic()))[0]:
                    raise self.failure(f"the server gave no answer in {PATIENCE_SECONDS} s")
                chunk = os.read(self.process.stdout.fileno(), 1 << 16)
                if not chunk:
                    raise self.failure("the server exited")
                self.unread += chunk
            line, self.unread = self.unread.split(b"\n", 1)
            # Some servers, and the programs that they start, print other things too.
            if line.startswith(b"{"):
                return json.loads(line)

    def failure(self, cause):
        self.log.seek(0)
        return Failure(f"{cause}\n{self.log.read().decode(errors='replace')[-1500:]}".strip())
