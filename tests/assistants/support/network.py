"""Keeps the assistants off the network."""

import ctypes
import fcntl
import os
import socket
import struct
import subprocess
import sys
from pathlib import Path

CLONE_NEWUSER, CLONE_NEWNET = 0x10000000, 0x40000000
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
NOBODY = 65534


def leave():
    """Moves this process, which must have one thread, to a network that has only loopback."""
    # Root becomes an ordinary user there, which is how assistants are meant to be run.
    maps = {
        "setgroups": "deny",
        "uid_map": f"{os.geteuid() or NOBODY} {os.geteuid()} 1",
        "gid_map": f"{os.getegid() or NOBODY} {os.getegid()} 1",
    }
    if ctypes.CDLL(None, use_errno=True).unshare(CLONE_NEWUSER | CLONE_NEWNET):
        raise OSError(ctypes.get_errno(), "can't make a namespace")
    for name, text in maps.items():
        Path("/proc/self", name).write_text(text)
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))


def can_leave():
    # Tried in another process, because a failure halfway can't be undone.
    return subprocess.run([sys.executable, "-I", __file__], capture_output=True).returncode == 0


def dead_proxy(unused):
    """Variables that send all but loopback traffic to a socket that is bound and never listens."""
    unused.bind(("127.0.0.1", 0))
    url = f"http://127.0.0.1:{unused.getsockname()[1]}"
    variables = {"http_proxy": url, "https_proxy": url, "all_proxy": url, "no_proxy": "127.0.0.1,localhost"}
    return variables | {name.upper(): value for name, value in variables.items()}


if __name__ == "__main__":
    leave()
