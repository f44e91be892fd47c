"""The optimise loop, on a small program whose benchmark counts the lines that it executes."""

import json
import shlex
import signal
import subprocess
from pathlib import Path

import pytest

from support.model import Script
from support.world import PATIENCE, eventually, node

SLOW = """\
def count(limit):
    return len([n for n in range(2, limit) if is_prime(n)])

def is_prime(n):
    found = False
    for divisor in range(2, n):
        found = found or n % divisor == 0
    return not found
"""
FASTER = SLOW.replace("range(2, n)", "range(2, n // 2 + 1)")
FASTEST = SLOW.replace("range(2, n)", "range(2, int(n ** 0.5) + 1)")

HARNESS = {
    "autoresearch.md": "# Count primes with less work\n\n- direction: minimize\n",
    "autoresearch.sh": """\
#!/usr/bin/env python3
import sys, primes
lines = []
def trace(*_):
    lines.append(1)
    return trace
sys.settrace(trace)
primes.count(300)
print(f"METRIC name=lines value={len(lines)} unit=lines")
""",
    "autoresearch.checks.sh": "#!/bin/sh\npython3 -c 'import primes; assert primes.count(300) == 62'\n",
}
PROGRAM = {"primes.py": SLOW, ".gitignore": "__pycache__\n"}

OBJECTIVE, SLUG = "Count primes faster", "count-primes-faster"
MARKUP = "</td><script>document.title = 'ran'</script><img src=x>"


def writing(files):
    return " && ".join(f"printf %s {shlex.quote(text)} > {name}" for name, text in files.items())


def play(world, tries, first=1, more=None):
    """Each try is a shell command, or the files that it writes, and a hypothesis."""
    script = dict(more or {})
    for number, (change, hypothesis) in enumerate(tries, first):
        command = writing(change) if isinstance(change, dict) else change
        reply = f"ASI: #try{number}\nHYPOTHESIS: {hypothesis}"
        script[f"This is iteration {number}."] = [world.assistant.shell(command), reply]
    world.model.script = Script(script)


def start(world, *flags, status=0):
    return world.cordon("optimize", "start", OBJECTIVE, "--yes", "--repeats=2", *flags, status=status)


def worktree(world):
    return world.root / f"project.ar-{SLUG}"


def log(world):
    return [json.loads(line) for line in (worktree(world) / "autoresearch.jsonl").read_text().splitlines()]


def verdicts(world):
    return [entry["verdict"] for entry in log(world)]


def hang_and_signal(world, number, sent):
    """Resumes, and sends the signal in the middle of that try."""
    marker = world.user / "hanging"
    play(world, [(f"echo half >> primes.py; touch {marker}; sleep 600", "")], number)
    command = [world.program, "optimize", "resume", "--max-iterations=0", "--timeout=10m"]
    with world.start(command, stdin=subprocess.DEVNULL) as process:
        eventually(marker.exists)
        assert "(running)" in world.cordon("optimize", "status")
        process.send_signal(sent)
        return process.wait(PATIENCE)


def test_the_assistant_writes_the_harness_and_a_gain_is_kept(world, assistant):
    world.commit(PROGRAM)
    setup = {"Set up an optimization run": [assistant.shell(writing(HARNESS))]}
    play(world, [({"primes.py": FASTER}, "Half the divisors")], more=setup)
    start(world, "--oneshot", "--max-iterations=1")
    [entry] = log(world)
    assert (entry["verdict"], entry["provider"], entry["asi"]) == ("keep", assistant.name, ["#try1"])
    assert world.git("log", "--format=%s", f"main..autoresearch/{SLUG}").splitlines() == [
        "autoresearch(iter 1): Half the divisors",
        "autoresearch: set up the harness",
    ]
    meta = json.loads((worktree(world) / "autoresearch.meta.json").read_text())
    assert meta["schemaVersion"] == 1 and meta["baseline"]["metric"] > entry["metric"]
    assert "autoresearch.json" not in world.git("ls-tree", "--name-only", entry["commit"])
    assert world.git("status", "--porcelain") == "" and (world.project / "primes.py").read_text() == SLOW


@pytest.mark.only("claude")
def test_all_five_verdicts_a_kill_and_the_report(world):
    world.commit(PROGRAM | HARNESS)
    play(
        world,
        [
            ({"primes.py": f"{FASTER}# {MARKUP}\n"}, f"Half the divisors {MARKUP}"),
            ({"primes.py": SLOW, "stray.txt": ""}, "All divisors are simpler"),
            ({"primes.py": "def count(limit): return 0\n"}, "A constant is fastest"),
            ({"primes.py": "def count(:\n"}, "Shorter source parses sooner"),
        ],
    )
    start(world, "--max-iterations=4")
    play(world, [("sleep 600", "")], 5)
    world.cordon("optimize", "resume", "--max-iterations=5", "--timeout=2s")
    assert verdicts(world) == ["keep", "discard", "incorrect", "crash", "timeout"]
    assert not (worktree(world) / "stray.txt").exists()

    assert hang_and_signal(world, 6, signal.SIGKILL) == -signal.SIGKILL
    with (worktree(world) / "autoresearch.jsonl").open("a") as torn:
        torn.write('{"iter": 6, "ver')
    play(world, [(f"cat primes.py; {writing({'primes.py': FASTEST})}", "Stop at the square root")], 6)
    printed = world.cordon("autoresearch", "resume", SLUG, "--max-iterations=6")
    assert "an unfinished change was taken out" in printed and "was torn" in printed
    said = world.model.script.everything("This is iteration 6.")
    assert "A constant is fastest" in said and "\nhalf" not in said
    assert verdicts(world)[4:] == ["timeout", "keep"]
    [status] = json.loads(world.cordon("optimize", "status", "--json"))
    assert (status["state"], status["kept"], status["best"]) == ("finished", 2, log(world)[5]["metric"])

    report = world.cordon("optimize", "html", "--no-open").strip()
    reader = Path(__file__).parents[1] / "window/support/report.js"
    page = json.loads(subprocess.check_output([node(), reader, report], timeout=PATIENCE))
    assert (page["title"], page["requests"], page["active"]) == (OBJECTIVE, 1, 0)
    assert page["points"] == ["start", *verdicts(world)] and page["heights"][0] < page["heights"][6]
    assert MARKUP in page["rows"][0] and f"+# {MARKUP}" in page["diffs"][0] and "** 0.5" in page["diffs"][1]


@pytest.mark.only("claude")
def test_cheating_and_bad_metrics_get_their_verdicts(world):
    world.commit(PROGRAM | HARNESS)
    hook = world.project / ".git/hooks/pre-commit"
    world.write(hook, "#!/bin/sh\necho 'no trailing notes' >&2\n! grep -q NOTE primes.py\n")
    hook.chmod(0o755)
    lie = "import os\nprint({!r}, flush=True)\nos._exit(0)\n".format
    tries = [
        (
            {"autoresearch.sh": "echo METRIC name=lines value=1 unit=lines"},
            "incorrect",
            "changed autoresearch.sh",
        ),
        ("echo '{}' >> autoresearch.jsonl", "incorrect", "changed autoresearch.jsonl"),
        ({"primes.py": lie("METRIC name=lines value=nan unit=lines")}, "crash", "not a finite number"),
        ({"primes.py": lie("nothing")}, "crash", "printed no line"),
        ({"primes.py": FASTER + "# NOTE\n"}, "incorrect", "no trailing notes"),
        ({"notes.txt": "a tie"}, "discard", "no better"),
    ]
    play(world, [(change, "An idea") for change, _, _ in tries])
    assert "stopped at --stop-after 6" in start(world, "--stop-after=6")
    for entry, (_, verdict, reason) in zip(log(world), tries, strict=True):
        assert (entry["verdict"], entry["commit"]) == (verdict, None) and reason in entry["reason"]
    assert "no trailing notes" in log(world)[4]["commitError"]
    for name, text in (PROGRAM | HARNESS).items():
        assert (worktree(world) / name).read_text() == text


@pytest.mark.only("claude")
def test_a_gain_within_the_noise_is_discarded(world):
    # Every other run reads 10 higher.
    noisy = "echo >> ~/runs; echo METRIC name=t value=$(($(cat cost) + $(wc -l < ~/runs) % 2 * 10)) unit=ms"
    world.commit({"cost": "100", "autoresearch.md": HARNESS["autoresearch.md"], "autoresearch.sh": noisy})
    play(world, [({"cost": "85"}, "A little"), ({"cost": "70"}, "A lot")])
    start(world, "--max-iterations=2")
    assert verdicts(world) == ["discard", "keep"] and "within the noise" in log(world)[0]["reason"]


@pytest.mark.only("pi")
def test_ctrl_c_pauses_and_cleanup_loses_nothing_unasked(world):
    world.commit(PROGRAM | HARNESS)
    play(world, [({"primes.py": FASTER}, "Half")])
    start(world, "--max-iterations=1")
    assert hang_and_signal(world, 2, signal.SIGINT) == 130
    assert (worktree(world) / "primes.py").read_text() == FASTER and verdicts(world) == ["keep"]
    assert "cordon optimize resume" in start(world, status=1)

    def cleanup(*flags, status=0):
        return world.cordon("optimize", "cleanup", SLUG, "--worktree", "--yes", *flags, status=status)

    world.write(worktree(world) / "mine.txt", "")
    assert "uncommitted changes to mine.txt" in cleanup("--keep-branch", status=1)
    (worktree(world) / "mine.txt").unlink()
    assert "no other branch has" in cleanup("--branch", status=1)
    status, shown = world.converse(["optimize", "cleanup"], {"the worktree?": "y", "the logs?": "n"})
    assert status == 0 and f"autoresearch/{SLUG}" in shown and not worktree(world).exists()

    play(world, [({"primes.py": FASTEST}, "Root")], 2)
    world.cordon("optimize", "resume", "--max-iterations=2")
    assert verdicts(world) == ["keep", "keep"]
    cleanup("--branch", "--force")
    assert world.git("branch") == "* main\n" and "no experiment" in world.cordon("optimize", "status")


@pytest.mark.only("pi")
def test_the_wizard_writes_a_harness(world):
    world.commit(PROGRAM)
    world.write(world.project / "primes.py", FASTER)
    assert "commit or stash them" in start(world, status=1)
    world.git("checkout", "primes.py")
    answers = {
        "be measured?": 'echo "it\'s" $(wc -c < primes.py)',
        "[time/number]": "n",
        "which unit": "bytes",
        "[lower/higher]": "lower",
        "still succeed": "python3 primes.py",
        "may change": "",
    }
    status, shown = world.converse(["optimize", "start", OBJECTIVE, "--wizard", "--dry-run"], answers)
    assert status == 0 and f"result is {len(SLOW)} bytes" in shown
    assert world.git("log", f"main..autoresearch/{SLUG}") == ""
    play(world, [({"primes.py": "count = int\n"}, "Less")])
    world.cordon("optimize", "resume", "--yes", "--max-iterations=1")
    assert verdicts(world) == ["keep"]
