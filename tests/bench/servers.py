"""The benchmark of MCP servers. docs/performance.md describes its method."""

import argparse
import json
import os
import re
import signal
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from cases import CASES
from servers_peers import SANDBOX_RUNTIME, all_peers
from support import native, network, project
from support.client import Failure
from support.cordon import Cordon, tool_name
from support.mock import Mock

INSTALLED = "everything filesystem memory thinking github slack tavily notion time git".split()
IN_WASM = ["github", "filesystem"]
SESSIONS = 5
CALLS_IN_A_TURN = 250
WARM_UP_TURNS = 8
# This lets a daemon that has just started finish what it does in the background.
SETTLE_SECONDS = 1

CASE = {case.name: case for case in CASES}
missed = []


def check(what, figures, against, target):
    ratio = figures["Cordon"] / figures[against]
    if ratio > target:
        missed.append(what)
    print(f"  {what:<44} {ratio:>8.3f}   at most {target:<6.3f} {'MISSED' if ratio > target else 'ok'}")


def medians(samples, unit):
    """Prints each contestant's median of seconds or bytes, in `unit`."""
    scale = {"µs": 1e6, "ms": 1e3, "MB": 1e-6}[unit]
    figures = {name: statistics.median(values) for name, values in samples.items()}
    for name, figure in figures.items():
        ratio = figure / figures["host"]
        print(f"  {name:<14} median {figure * scale:>9.1f} {unit}   {ratio:>7.3f} of the host's")
    return figures


def in_turns(turns, contestants):
    samples = defaultdict(list)
    for _ in range(turns):
        for name, measure in contestants.items():
            samples[name].append(measure())
    return samples


def memory_of(pids):
    """The proportional set size of these processes and all below them, so a shared page counts once."""
    total = 0
    for pid in pids:
        # A helper may end meanwhile.
        with suppress(FileNotFoundError, ProcessLookupError):
            size = re.search(r"^Pss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.MULTILINE)
            total += int(size[1]) * 1024 if size else 0
            for children in Path(f"/proc/{pid}/task").glob("*/children"):
                total += memory_of(children.read_text().split())
    return total


def restart(cordon):
    """Leaves a daemon that has loaded no server, and gives its process."""
    cordon.run("daemon", "stop")
    with cordon.start() as client:
        client.initialize().tools()
    time.sleep(SETTLE_SECONDS)
    return json.loads(cordon.run("daemon", "status", "--json"))["pid"]


def open_session(stack, starts):
    """Starts them all at once, as an assistant does, and waits for their tools."""
    clients = [stack.enter_context(start()) for start in starts]
    with ThreadPoolExecutor(len(clients)) as pool:
        list(pool.map(lambda client: client.initialize().tools(), clients))
    return clients


def measure_sessions(cordon, peers, turns):
    starts = {"Cordon": [cordon.start]}
    starts |= {peer.name: [partial(peer.start, CASE[name]) for name in INSTALLED] for peer in peers}
    daemon = restart(cordon)

    def time_to_tools(name):
        with ExitStack() as stack:
            started = time.perf_counter()
            open_session(stack, starts[name])
            return time.perf_counter() - started

    def idle_memory(name):
        with ExitStack() as stack:
            pids = [
                client.process.pid for _ in range(SESSIONS) for client in open_session(stack, starts[name])
            ]
            time.sleep(SETTLE_SECONDS)
            return memory_of([*pids, daemon] if name == "Cordon" else pids)

    print(f"From a session's start to the tools of {len(INSTALLED)} servers")
    figures = medians(in_turns(turns // 2 + 1, {name: partial(time_to_tools, name) for name in starts}), "ms")
    check("Cordon / host", figures, "host", 1 / 50)
    print(f"The memory of {SESSIONS} idle sessions")
    figures = medians(in_turns(1, {name: partial(idle_memory, name) for name in starts}), "MB")
    check("Cordon / host", figures, "host", 1 / 20)


def first_answers(case, cordon, peers, turns):
    """Gives the medians of the time to a first answer, and of the memory that is then held."""
    call = case.calls[0]
    arguments = call.arguments_in(cordon.project)

    def measure(start, tool, daemon=None):
        before = memory_of([daemon]) if daemon else 0
        started = time.perf_counter()
        with start() as client:
            result = client.initialize().call(tool, arguments)
            elapsed = time.perf_counter() - started
            if not call.is_answered_by(result):
                raise client.failure(f"{tool} gave {result}")
            return elapsed, memory_of([daemon or client.process.pid]) - before

    contestants = {"Cordon": lambda: measure(cordon.start, tool_name(case.name, call.tool), restart(cordon))}
    contestants |= {peer.name: partial(measure, partial(peer.start, case), call.tool) for peer in peers}
    samples = in_turns(turns, contestants).items()
    times = medians({name: [pair[0] for pair in pairs] for name, pairs in samples}, "ms")
    memory = medians({name: [pair[1] for pair in pairs] for name, pairs in samples}, "MB")
    return times, memory


def warm_calls(case, cordon, peers, turns):
    call = case.calls[0]
    arguments = call.arguments_in(cordon.project)
    with ExitStack() as stack:
        clients = {"Cordon": cordon.start()} | {peer.name: peer.start(case) for peer in peers}
        contestants = {}
        for name, client in clients.items():
            tool = tool_name(case.name, call.tool) if name == "Cordon" else call.tool
            stack.enter_context(client).initialize()
            contestants[name] = partial(time_calls, client, tool, arguments, call)
        in_turns(WARM_UP_TURNS, contestants)
        return medians(in_turns(turns * 2, contestants), "µs")


def time_calls(client, tool, arguments, call):
    """Gives the median of one turn. Encoding and parsing aren't timed, since they would flatter a ratio."""
    times = []
    source, sink = client.process.stdout.fileno(), client.process.stdin.fileno()
    params = {"name": tool, "arguments": arguments}
    while len(times) < CALLS_IN_A_TURN:
        request = {"jsonrpc": "2.0", "id": next(client.ids), "method": "tools/call", "params": params}
        line = json.dumps(request).encode() + b"\n"
        started = time.perf_counter()
        os.write(sink, line)
        client.unread += os.read(source, 1 << 16)
        elapsed = time.perf_counter() - started
        # A server's own messages may come first, and then what was timed is not the answer.
        is_only_message = client.unread.count(b"\n") == 1 and b'"result"' in client.unread
        result = client.result_of(request["id"])
        if not call.is_answered_by(result):
            raise client.failure(f"{tool} gave {result}")
        if is_only_message:
            times.append(elapsed)
    return statistics.median(times)


def measure_wasm(cordon, peers, turns):
    for name in IN_WASM:
        print(f"A first answer from {name}, in WASM")
        if (runs_in := cordon.inspect(name)["runs_in"]) != "wasm":
            print(f"  MISSED: it runs in the {runs_in}")
            missed.append(name)
            continue
        # The other sandboxes are given no network.
        times, memory = first_answers(CASE[name], cordon, peers[:1] if CASE[name].routes else peers, turns)
        check("time, Cordon / host", times, "host", 1 / 5)
        check("memory, Cordon / host", memory, "host", 1 / 4)


def measure_container(cordon, peers, turns):
    print("A first answer from filesystem, in a container")
    times, _ = first_answers(CASE["filesystem"], cordon, peers, turns)
    check("time, Cordon / host", times, "host", 1.15)
    check("time, Cordon / srt", times, "srt", 0.5)
    print("A warm file read, in a container")
    check("Cordon / host", warm_calls(CASE["filesystem"], cordon, peers, turns), "host", 1.4)
    print("A warm echo, in a container")
    check("Cordon / host", warm_calls(CASE["everything"], cordon, peers, turns), "host", 2.5)


def run(scratch, turns):
    for source in [SANDBOX_RUNTIME, *(CASE[name].source for name in INSTALLED)]:
        native.install(source)
    folder = scratch / "project"
    project.reset(folder)
    with ExitStack() as stack:
        with network.enter(scratch):
            mock = Mock(scratch)
            mock.routes = CASE["github"].routes
            print(f"Installing {len(INSTALLED)} servers, and two of them again for a container")
            usual = stack.enter_context(Cordon(scratch / "usual", folder, mock.trust_variables))
            contained = stack.enter_context(Cordon(scratch / "contained", folder, mock.trust_variables))
            for name in INSTALLED:
                usual.install(CASE[name])
            for name in ["filesystem", "everything"]:
                contained.install(CASE[name], "--runtime=container")
        peers = all_peers(scratch, folder, mock.trust_variables)
        # Another daemon would share the program's pages, and so halve their count.
        contained.run("daemon", "stop")
        measure_sessions(usual, peers, turns)
        measure_wasm(usual, peers, turns)
        usual.run("daemon", "stop")
        measure_container(contained, peers, turns)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="tests/bench/servers", description=__doc__)
    parser.add_argument("--turns", type=int, default=21, help="how often each first answer is timed")
    sys.stdout.reconfigure(line_buffering=True)
    # The daemon and the servers lead sessions of their own, so only the cleaning up ends them.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="cordon-") as scratch:
        try:
            run(Path(scratch).resolve(), parser.parse_args().turns)
        except Failure as failure:
            sys.exit(f"error: {failure}")
    sys.exit(bool(missed))
