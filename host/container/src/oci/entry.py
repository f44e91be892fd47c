"""The first process in a Docker or Podman container.

It runs the job within its limits, relays to the proxy, and ends with the daemon.
"""

import contextlib
import ctypes
import fcntl
import json
import os
import resource
import socket
import subprocess
import sys
import termios
import threading
import time

RUN = "/cordon/run"
PR_SET_DUMPABLE = 4
KILLED = 137


def connect(name: str) -> socket.socket:
    peer = socket.socket(socket.AF_UNIX)
    peer.connect(f"{RUN}/{name}")
    return peer


def pump(source: socket.socket, sink: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)


def relay(listener: socket.socket) -> None:
    while True:
        with contextlib.suppress(OSError, RuntimeError):
            inner, outer = listener.accept()[0], connect("proxy")
            for ends in (inner, outer), (outer, inner):
                threading.Thread(target=pump, args=ends, daemon=True).start()


def end_with(daemon: socket.socket) -> None:
    with contextlib.suppress(OSError):
        daemon.recv(1)
    os._exit(KILLED)


def own_memory(process: str) -> int:
    """Without the files that it has mapped, which the system can drop."""
    with contextlib.suppress(OSError), open(f"/proc/{process}/status", "rb") as status:
        counted = (line for line in status if line.startswith((b"RssAnon:", b"RssShmem:", b"VmSwap:")))
        return sum(int(line.split()[1]) for line in counted) * 1024
    return 0


def overuse(memory: int, processes: int, look_every: float) -> bytes:
    """Not every engine keeps these limits, and those that do end one process rather than the job."""
    while True:
        time.sleep(look_every)
        others = [name for name in os.listdir("/proc") if name.isdigit() and name != "1"]
        if len(others) > processes:
            return b"processes"
        disks = map(os.statvfs, ["/tmp", "/dev"])
        in_files = sum((disk.f_blocks - disk.f_bfree) * disk.f_frsize for disk in disks)
        if in_files + sum(map(own_memory, others)) > memory:
            return b"memory"


def keep_limits(daemon: socket.socket, memory: int, processes: int, look_every: float) -> None:
    try:
        daemon.sendall(overuse(memory, processes, look_every))
    finally:
        os._exit(KILLED)


def take_terminal() -> None:
    os.setsid()
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)


def main() -> int:
    # The job runs as the same user, and must not be able to take this process over.
    ctypes.CDLL(None).prctl(PR_SET_DUMPABLE, 0, 0, 0, 0)
    with open(f"{RUN}/start.json", encoding="utf-8") as file:
        start = json.load(file)
    listener = socket.create_server(("127.0.0.1", start["proxy_port"]))
    daemon = connect("life")
    terminal = socket.recv_fds(daemon, 1, 1)[1][0] if start["has_terminal"] else None
    threading.Thread(target=end_with, args=(daemon,), daemon=True).start()
    limits = start["memory"], start["processes"], start["look_every"]
    threading.Thread(target=keep_limits, args=(daemon, *limits), daemon=True).start()
    threading.Thread(target=relay, args=(listener,), daemon=True).start()
    resource.setrlimit(resource.RLIMIT_FSIZE, (start["file_size"], start["file_size"]))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    try:
        if terminal is not None:
            for stream in range(3):
                os.dup2(terminal, stream)
        job = subprocess.Popen(
            start["command"],
            cwd=start["directory"],
            env=dict(start["variables"]),
            preexec_fn=None if terminal is None else take_terminal,
        )
    except OSError as error:
        is_missing = isinstance(error, FileNotFoundError)
        cause = "command not found" if is_missing else error.strerror
        print(f"{start['command'][0]}: {cause}", file=sys.stderr)
        return 127 if is_missing else 126
    # As the first process, this one also collects the job's orphans.
    while True:
        pid, status = os.wait()
        if pid == job.pid:
            return 128 + os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)


os._exit(main())
