"""The first process in a Docker or Podman container.

It runs the job within its limits, and ends with the daemon. The job's streams and its connections to the
proxy travel over this process's own, in the frames that channels.rs describes.
"""

import contextlib
import ctypes
import fcntl
import itertools
import json
import os
import queue
import resource
import signal
import socket
import struct
import subprocess
import sys
import termios
import threading
import time
from collections.abc import Callable
from typing import Any, NoReturn

START, DATA, CONFIRM, STOP, OPEN, RESIZE, EXIT = range(7)
HEAD = struct.Struct(">BII")
PIECE = 64 << 10
UNCONFIRMED = 8
TERMINAL_SOCKET = "/cordon/run/terminal"
PR_SET_DUMPABLE = 4
KILLED = 137

sending = threading.Lock()
channels: "dict[int, Channel]" = {}


def send(kind: int, channel: int = 0, data: bytes = b"") -> None:
    with sending:
        sys.stdout.buffer.write(HEAD.pack(kind, channel, len(data)) + data)
        sys.stdout.buffer.flush()


def receive() -> tuple[int, int, bytes]:
    head = sys.stdin.buffer.read(HEAD.size)
    if len(head) < HEAD.size:
        os._exit(KILLED)
    kind, channel, length = HEAD.unpack(head)
    return kind, channel, sys.stdin.buffer.read(length)


def in_background(work: Callable[..., object], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread


class Channel:
    """Joins a channel to a descriptor for each direction. It owns those."""

    def __init__(self, number: int, source: "int | None", sink: "int | None") -> None:
        self.number = number
        self.room = threading.Semaphore(UNCONFIRMED)
        self.is_stopped = False
        self.pieces: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self.source, self.sink = source, sink
        channels[number] = self

    def send_all(self) -> None:
        if self.source is not None:
            with contextlib.suppress(OSError):
                while self.room.acquire() and not self.is_stopped and (piece := os.read(self.source, PIECE)):
                    send(DATA, self.number, piece)
            os.close(self.source)
        send(DATA, self.number)

    def pass_on(self) -> None:
        while self.sink is not None and (piece := self.pieces.get()):
            try:
                while piece:
                    piece = piece[os.write(self.sink, piece) :]
                send(CONFIRM, self.number)
            except OSError:
                send(STOP, self.number)
        if self.sink is not None:
            os.close(self.sink)


def listen_to_daemon(terminal: "int | None") -> None:
    while True:
        kind, number, data = receive()
        if kind == RESIZE and terminal is not None:
            fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", *struct.unpack(">2H", data), 0, 0))
        elif kind == DATA and (channel := channels.get(number)):
            channel.pieces.put(data)
        elif channel := channels.get(number):
            channel.is_stopped |= kind == STOP
            channel.room.release()


def carry(number: int, client: socket.socket) -> None:
    channel = Channel(number, os.dup(client.fileno()), os.dup(client.fileno()))
    send(OPEN, number)
    outward = in_background(channel.send_all)
    channel.pass_on()
    with client, contextlib.suppress(OSError):
        client.shutdown(socket.SHUT_WR)
    outward.join()
    del channels[number]


def relay(listener: socket.socket) -> None:
    for number in itertools.count(3):
        with contextlib.suppress(OSError, RuntimeError):
            in_background(carry, number, listener.accept()[0])


def own_memory(process: str) -> int:
    """Without the files that it has mapped, which the system can drop."""
    with contextlib.suppress(OSError), open(f"/proc/{process}/status", "rb") as status:
        counted = (line for line in status if line.startswith((b"RssAnon:", b"RssShmem:", b"VmSwap:")))
        return sum(int(line.split()[1]) for line in counted) * 1024
    return 0


def kills_for_memory() -> int:
    """How many processes the engine's own limit has ended, by either version of control groups."""
    for name in "memory.events", "memory/memory.oom_control":
        with contextlib.suppress(OSError), open(f"/sys/fs/cgroup/{name}", "rb") as events:
            return sum(int(line.split()[1]) for line in events if line.startswith(b"oom_kill "))
    return 0


def watch(start: dict[str, Any], passed: list[str]) -> None:
    """Not every engine keeps these limits, and those that do end one process rather than the job."""
    while not passed:
        time.sleep(start["look_every"])
        others = [name for name in os.listdir("/proc") if name.isdigit() and name != "1"]
        disks = map(os.statvfs, ["/dev", "/dev/shm"])
        in_files = sum((disk.f_blocks - disk.f_bfree) * disk.f_frsize for disk in disks)
        if len(others) > start["processes"]:
            passed.append("processes")
        elif in_files + sum(map(own_memory, others)) > start["memory"]:
            passed.append("memory")
    end_all()


def end_all() -> None:
    with contextlib.suppress(OSError):
        os.kill(-1, signal.SIGKILL)


def connect_streams(start: dict[str, Any]) -> "tuple[list[int], int | None]":
    """Gives the job's three descriptors, and the other side of its terminal if this process has made that."""
    if not start["has_terminal"]:
        (job_input, to_job), (from_job, output), (errors_from_job, errors) = os.pipe(), os.pipe(), os.pipe()
        for number, source, sink in (0, None, to_job), (1, from_job, None), (2, errors_from_job, None):
            Channel(number, source, sink)
        return [job_input, output, errors], None
    if os.path.exists(TERMINAL_SOCKET):
        lender = socket.socket(socket.AF_UNIX)
        lender.connect(TERMINAL_SOCKET)
        return [socket.recv_fds(lender, 1, 1)[1][0]] * 3, None
    ours, theirs = os.openpty()
    Channel(0, None, os.dup(ours))
    Channel(1, os.dup(ours), None)
    return [theirs] * 3, ours


def take_terminal() -> None:
    os.setsid()
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)


def run(start: dict[str, Any], streams: list[int]) -> int:
    try:
        job = subprocess.Popen(
            start["command"],
            cwd=start["directory"],
            env=dict(start["variables"]),
            stdin=streams[0],
            stdout=streams[1],
            stderr=streams[2],
            preexec_fn=take_terminal if start["has_terminal"] else None,
        )
    except OSError as error:
        is_missing = isinstance(error, FileNotFoundError)
        cause = "command not found" if is_missing else error.strerror
        os.write(streams[2], f"{start['command'][0]}: {cause}\n".encode())
        return 127 if is_missing else 126
    finally:
        for stream in set(streams):
            os.close(stream)
    # As the first process, this one also collects the job's orphans.
    while True:
        pid, status = os.wait()
        if pid == job.pid:
            return 128 + os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)


def main() -> NoReturn:
    # The job runs as the same user, and must not be able to take this process over.
    ctypes.CDLL(None).prctl(PR_SET_DUMPABLE, 0, 0, 0, 0)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    send(START)
    start = json.loads(receive()[2])
    earlier_kills = kills_for_memory()
    streams, terminal = connect_streams(start)
    in_background(listen_to_daemon, terminal)
    own_channels = list(channels.values())
    outputs = [in_background(channel.send_all) for channel in own_channels]
    for channel in own_channels:
        in_background(channel.pass_on)
    in_background(relay, socket.create_server(("127.0.0.1", start["proxy_port"])))
    passed: list[str] = []
    if start["is_watched"]:
        in_background(watch, start, passed)
    os.umask(start["umask"])
    resource.setrlimit(resource.RLIMIT_FSIZE, (start["file_size"], start["file_size"]))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    code = run(start, streams)
    end_all()
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
    if code == KILLED and kills_for_memory() > earlier_kills:
        passed.append("memory")
    for output in outputs:
        output.join()
    send(EXIT, data=json.dumps({"code": code, "limit": passed[0] if passed else None}).encode())
    # Podman drops the output that it still holds if the daemon writes to a container that has ended.
    while True:
        signal.pause()


main()
