"""Does each skill's job through Cordon and natively, and compares what the two print.

A job is a script in jobs/ that follows its SKILL.md as an assistant would, and prints what came of it.
"""

import argparse
import ctypes
import difflib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from support import network
from support.mock import Mock

HERE = Path(__file__).parent
BROWSER_SETUP = HERE / "../../host/scripts/src/equipment/browser.sh"
SCRIPT_ENDINGS = {".py", ".sh", ".js", ".cjs", ".mjs", ".ts"}
PATIENCE_SECONDS = 1200
MUST_NEED_NOTHING = 0.9
ANSWER = "<summary>Added.</summary><feedback>Fine.</feedback><response>5</response>"


@dataclass
class Row:
    skill: Path
    scratch: Path
    failure: str = ""
    printed: dict = field(default_factory=dict)
    seconds: dict = field(default_factory=dict)

    @property
    def name(self):
        return self.skill.name

    @property
    def extra_steps(self):
        log = self.scratch / "cordon/extra-steps"
        return log.read_text().splitlines() if log.exists() else []


def has_scripts(skill):
    files = [path for path in skill.rglob("*") if path.is_file()]
    return any(path.suffix in SCRIPT_ENDINGS or path.read_bytes().startswith(b"#!") for path in files)


def model(request):
    """It calls the first tool, and then answers."""
    asked = json.loads(request.body)
    call = {"type": "tool_use", "id": "call", "name": asked["tools"][0]["name"], "input": {"a": 2, "b": 3}}
    is_first = len(asked["messages"]) == 1
    has_key = any(value.endswith("made-up-key") for value in request.headers.values())
    return {
        "id": "message",
        "type": "message",
        "role": "assistant",
        "model": asked["model"],
        "content": [call if is_first else {"type": "text", "text": ANSWER if has_key else "No key."}],
        "stop_reason": "tool_use" if is_first else "end_turn",
        "usage": {"input_tokens": 1, "output_tokens": 1},
    }


def run_job(row, way, variables, verbose):
    folder = row.scratch / way
    project = folder / "project"
    project.mkdir(parents=True)
    given = {"WAY": way, "SKILL": row.name, "JOB_FOLDER": str(folder), "LANG": "C.UTF-8", **variables}
    command = ["bash", "-euo", "pipefail", "-c", '. "$0"; . "$1"', HERE / "common.sh"]
    start = time.monotonic()
    with open(folder / "output", "w+") as output, open(folder / "errors", "w+") as errors:
        job = subprocess.Popen(
            [*command, HERE / f"jobs/{row.name}.sh"],
            cwd=project,
            env=given,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=errors,
            start_new_session=True,
        )
        with suppress(subprocess.TimeoutExpired):
            job.wait(PATIENCE_SECONDS)
        with suppress(ProcessLookupError):
            os.killpg(job.pid, signal.SIGKILL)
    row.seconds[way] = time.monotonic() - start
    row.printed[way] = (folder / "output").read_text().replace(str(folder), "")
    if job.wait():
        row.failure = row.failure or f"the {way} run failed"
    if job.returncode or verbose:
        print(
            f"--- {row.name}, {way}\n{row.printed[way]}{(folder / 'errors').read_text()[-4000:]}", flush=True
        )


def through_cordon(rows, scratch, variables, verbose):
    program = os.environ["CORDON"]
    (scratch / "user").mkdir()
    variables = variables | {
        "PATH": f"{Path(program).parent}:{os.environ['PATH']}",
        "HOME": str(scratch / "user"),
        "CORDON_HOME": str(scratch / "home"),
    }
    try:
        for row in rows:
            install = [program, "skill", "install", row.skill, "--yes"]
            done = subprocess.run(install, env=variables, cwd=scratch, capture_output=True, text=True)
            if done.returncode or verbose:
                print(done.stderr, flush=True)
            run_job(row, "cordon", variables | {"S": str(scratch / "home/skills" / row.name)}, verbose)
    finally:
        subprocess.run([program, "daemon", "stop"], env=variables, capture_output=True)


def natively(row, scratch, variables, verbose):
    native = Path(os.environ["NATIVE"])
    home = row.scratch / "native/user"
    skill = shutil.copytree(row.skill, row.scratch / "native/skill")
    # There is no registry by now, so a job that installs packages gets its confined run's downloads.
    for confined in scratch.glob(f"home/**/homes/{row.name}-*/"):
        if (confined / ".local/bin").exists():
            shutil.copytree(confined, home, symlinks=True)
    home.mkdir(exist_ok=True)
    variables = variables | {
        "PATH": f"{native}/bin:{home}/.local/bin:{os.environ['PATH']}",
        "HOME": str(home),
        "S": str(skill),
        "NODE_PATH": str(native / "node_modules"),
        "PYTHONPATH": str(skill),
        "npm_config_offline": "true",
        "pnpm_config_offline": "true",
        # A container has this setting too. Without it, today's pnpm fails web-artifacts-builder anywhere.
        "pnpm_config_strict_dep_builds": "false",
    }
    run_job(row, "native", variables, verbose)
    if not row.failure and row.printed["native"] != row.printed["cordon"]:
        row.failure = "the results differ"
        lines = [row.printed[way].splitlines() for way in ["native", "cordon"]]
        print(f"--- {row.name}", *difflib.unified_diff(*lines, "native", "cordon", lineterm=""), sep="\n")


def run(skills, temp, verbose):
    native = Path(os.environ["NATIVE"])
    scratch = Path("/tmp/jobs")
    rows = [Row(skill, scratch / skill.name) for skill in skills]
    with network.enter(temp):
        # Some scripts use fixed names in the temp folder.
        if network.libc.mount(bytes(temp), b"/tmp", None, ctypes.c_ulong(network.MS_BIND), None):
            raise OSError(ctypes.get_errno(), "can't give the jobs a temp folder of their own")
        scratch.mkdir()
        mock = Mock(scratch)
        mock.routes["POST api.anthropic.com/v1/messages"] = model
        variables = mock.trust_variables | {"NATIVE": str(native), "PLAYWRIGHT_BROWSERS_PATH": "0"}
        packages = next(native.glob("lib/*/site-packages"))
        if not (packages / "chromium").is_symlink():
            subprocess.run(["sh", BROWSER_SETUP], cwd=packages, env=os.environ | variables, check=True)
        through_cordon(rows, scratch, variables, verbose)
    shutil.rmtree("/tmp/libreoffice_docx_profile", ignore_errors=True)
    for row in rows:
        natively(row, scratch, variables, verbose)
    return rows


def report(rows):
    print(f"\n{'Skill':<30}{'Native':>8}{'Cordon':>8}  Result")
    for row in rows:
        needed = "ok, after: " + "; ".join(row.extra_steps) if row.extra_steps else "ok"
        result = f"FAILED: {row.failure}" if row.failure else needed
        print(f"{row.name:<30}{row.seconds['native']:>7.0f}s{row.seconds['cordon']:>7.0f}s  {result}")
    finished = [row for row in rows if not row.failure]
    unaided = [row for row in finished if not row.extra_steps]
    print(f"\n{len(finished)} of {len(rows)} finish, and {len(unaided)} need nothing after the consent.")
    return len(finished), len(unaided)


def main():
    parser = argparse.ArgumentParser(prog="tests/skills/run", description=__doc__)
    parser.add_argument("checkouts", nargs="+", type=Path, metavar="CHECKOUT")
    parser.add_argument("--only", action="append", metavar="NAME", help="do only this skill's job")
    parser.add_argument("--verbose", action="store_true", help="print the installs and the results")
    options = parser.parse_args()
    found = [file.parent.resolve() for top in options.checkouts for file in top.glob("skills/*/SKILL.md")]
    skills = sorted(
        skill for skill in found if has_scripts(skill) and skill.name in (options.only or [skill.name])
    )
    if not skills:
        parser.error("there is no such skill with scripts in the checkouts' skills/")
    if lacking := [skill.name for skill in skills if not (HERE / f"jobs/{skill.name}.sh").exists()]:
        parser.error(f"there is no job in tests/skills/jobs for {', '.join(lacking)}")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="cordon-", dir="/var/tmp", ignore_cleanup_errors=True) as temp:
        copies = [shutil.copytree(skill, Path(temp, "sources", skill.name)) for skill in skills]
        finished, unaided = report(run(copies, Path(temp), options.verbose))
    if finished < len(skills) or unaided < MUST_NEED_NOTHING * len(skills) and not options.only:
        sys.exit(f"error: all must finish, and {MUST_NEED_NOTHING:.0%} must need nothing more")


if __name__ == "__main__":
    main()
