"""A throwaway user with an assistant, a project, and a scripted model."""

import contextlib
import functools
import json
import os
import pty
import select
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from support.model import ANSWER, Script, text_in

# Only so that a hang ends.
PATIENCE = 300

PROMPT = "Do the task."

PODMAN = {"backend": "podman", "image": "cordon-test"}

RULES = """\
bash:
  blocked:
    - { pattern: "touch DENYME", reason: "Test denial" }
  confirm:
    - { pattern: "touch ASKME", reason: "Test question" }
paths:
  readOnly: ["**/LOCKED"]
"""


def required(variable):
    if not os.environ.get(variable):
        pytest.fail(f"{variable} is not set; use tests/run to run these tests", pytrace=False)
    return Path(os.environ[variable]).resolve()


@functools.cache
def node():
    """The program itself, because a version manager's shim needs the environment."""
    return subprocess.check_output(["node", "--print", "process.execPath"], text=True).strip()


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)


def merged(old, new):
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    return old | {key: merged(old.get(key), value) for key, value in new.items()}


class Turn:
    """What the model got during one prompt."""

    def __init__(self, script, prompt):
        assert script.requests[prompt], f"the model was never sent {prompt!r}"
        self.script = script
        self.opening = text_in(script.requests[prompt][0])
        self.everything = script.everything(prompt)
        self.results = script.results(prompt)

    def subagent(self, prompt):
        return Turn(self.script, prompt)


class World:
    def __init__(self, assistant, root, model, proxy):
        self.root, self.model = root, model
        self.user, self.project, self.bin = root / "user", root / "project", root / "bin"
        self.home = self.user / ".config/cordon"
        self.program = required("CORDON")
        # Variables that Cordon's own commands get, and the assistant doesn't.
        self.terminal_env = {}
        for folder in [self.user, self.project, self.bin, root / "tmp"]:
            folder.mkdir()
        (self.bin / "node").symlink_to(node())
        # opencode needs one to load a skill, and would download it.
        [ripgrep] = required("CORDON_ASSISTANTS").glob("node_modules/@openai/codex-*/vendor/*/codex-path/rg")
        (self.bin / "rg").symlink_to(ripgrep)
        containers, terminals = required("CORDON_CONTAINER_PATH"), required("CORDON_TERMINAL_PATH")
        self.env = {
            "HOME": str(self.user),
            "PATH": f"{self.bin}:{containers}:/usr/bin:/bin:{terminals}",
            "TMPDIR": str(root / "tmp"),
            "TMUX_TMPDIR": str(root / "tmp"),
            "LANG": "C.UTF-8",
            "SHELL": "/bin/bash",
            **proxy,
        }
        self.assistant, self.assistants, self.settings = assistant, [], {}
        self.add(assistant)

    def add(self, assistant):
        """Installs it. The one that takes turns is `self.assistant`."""
        program = required("CORDON_ASSISTANTS") / "node_modules" / assistant.program
        (self.bin / assistant.name).symlink_to(program.resolve(strict=True))
        self.assistants.append(assistant)
        self.env |= assistant.variables(self.model.url)
        for path, text in assistant.settings(self.model.url).items():
            self.settings[path] = text
            self.write(self.user / path, text)

    def write(self, path, text):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    @contextlib.contextmanager
    def start(self, command, cwd=None, env=None, **streams):
        """Whatever the program leaves running in its process group is ended afterwards."""
        cwd, env = cwd or self.project, self.env | (env or {})
        with subprocess.Popen(
            command, cwd=cwd, env=env, text=True, start_new_session=True, **streams
        ) as process:
            try:
                yield process
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

    def run(self, command, stdin="", cwd=None, env=None):
        """The exit status, and all that was printed, which pytest also shows if the test fails."""
        with tempfile.TemporaryFile("w+") as output:
            with self.start(
                command, cwd, env, stdin=subprocess.PIPE, stdout=output, stderr=output
            ) as process:
                process.communicate(stdin, PATIENCE)
            output.seek(0)
            printed = output.read()
        print("$", *command, f"\n{printed}")
        return process.returncode, printed

    def cordon(self, *args, status=0, stdin=""):
        given, printed = self.run([self.program, *args], stdin, env=self.terminal_env)
        assert given == status, printed
        return printed

    def converse(self, args, answers):
        """Types each answer at its question, on a terminal. Gives the status and what was shown."""
        ours, theirs = pty.openpty()
        shown, answered, answers = "", 0, list(answers.items())
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
        with open(ours, "r+b", 0) as terminal, self.start([self.program, *args], **streams) as process:
            os.close(theirs)
            # Reading fails once the other end is closed.
            with contextlib.suppress(OSError):
                while select.select([terminal], [], [], PATIENCE)[0] and (read := terminal.read(4096)):
                    shown += read.decode(errors="replace")
                    if answers and answers[0][0] in shown[answered:]:
                        answered = len(shown)
                        terminal.write(f"{answers.pop(0)[1]}\n".encode())
            assert not answers, shown
            return process.wait(PATIENCE), shown

    def git(self, *args):
        status, printed = self.run(["git", "-c", "user.name=t", "-c", "user.email=t@example.com", *args])
        assert status == 0, printed
        return printed

    def commit(self, files):
        """Makes the project a repository with these files."""
        for name, text in files.items():
            self.write(self.project / name, text)
        self.git("init", "--quiet", "--initial-branch=main")
        self.git("add", ".")
        self.git("commit", "--quiet", "--message=first")

    def init(self, memory=False):
        self.cordon("init", *(f"--{assistant.name}" for assistant in self.assistants), "--yes")
        self.write(self.home / "customizations/security/patterns.yaml", RULES)
        self.configure(memory={"enabled": memory}, inference={"timeout_seconds": PATIENCE // 2})

    def configure(self, **settings):
        path = self.home / "config.json"
        self.write(path, json.dumps(merged(json.loads(path.read_text()), settings)))

    def use_cheap_models(self):
        self.configure(providers={own.name: {"summarization_model": own.cheap} for own in self.assistants})

    def install(self, guest, *flags):
        self.cordon("ext", "install", required("CORDON_GUESTS") / f"{guest}.wasm", "--yes", *flags)

    def hook_log(self):
        entries = json.loads(self.cordon("audit", "--kind", "log", "--limit", "1000", "--json"))
        return [entry["message"] for entry in entries]

    def use_copy_of_cordon(self, folder):
        folder.mkdir()
        for name in ["cordon", "cordon-hook"]:
            shutil.copy(self.program.with_name(name), folder)
        self.program = folder / "cordon"

    def files(self):
        return {path.name for path in self.project.iterdir()}

    def attempt(self, calls, prompt=PROMPT, flags=None, cwd=None):
        """Runs the assistant, with the model's calls for each prompt. It may fail."""
        self.model.script = Script(calls)
        flags = self.assistant.unprompted if flags is None else flags
        return self.run([self.bin / self.assistant.name, *self.assistant.headless, *flags], prompt, cwd)

    def turn(self, *calls, prompt=PROMPT, seen_as=None, flags=None, subagents=None, cwd=None):
        """Runs the assistant to the end of a turn in which the model makes these calls."""
        seen_as = prompt if seen_as is None else seen_as
        status, printed = self.attempt({seen_as: calls, **(subagents or {})}, prompt, flags, cwd)
        assert status == 0 and ANSWER in printed, printed
        return Turn(self.model.script, seen_as)
