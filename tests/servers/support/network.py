"""A network of the run's own, in which every name leads to the mock.

Neither a server nor Cordon is told about it, so both resolve and connect as they do on a real one.
The package registries are reachable only until the installs are done.
"""

import ctypes
import fcntl
import multiprocessing
import os
import socket
import struct
import subprocess
import threading
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

# Cordon and the fetch server refuse the ranges that are set aside for tests. No packet leaves the namespace.
MOCK_ADDRESS = "93.184.216.34"

CLONE_NEWNS, CLONE_NEWUSER, CLONE_NEWNET = 0x20000, 0x10000000, 0x40000000
SIOCSIFFLAGS, SIOCSIFADDR, IFF_UP = 0x8914, 0x8916, 1
MS_BIND = 0x1000
# Root becomes an ordinary user in the namespace, since PostgreSQL refuses to run as root.
NOBODY = 65534
DNS_TYPE_A = b"\0\1"

libc = ctypes.CDLL(None, use_errno=True)


@contextmanager
def enter(scratch):
    """Moves this process, which must have one thread, there for good. The block has the registries."""
    registries = registry_addresses()
    addresses = {host: f"93.184.217.{number}" for number, (host, _) in enumerate(registries, 1)}
    inside, outside = socket.socketpair()
    relay = multiprocessing.get_context("fork").Process(
        target=run_relay, args=(outside, registries), daemon=True
    )
    relay.start()
    try:
        unshare([MOCK_ADDRESS, *addresses.values()])
        replace_file("/etc/resolv.conf", "nameserver 127.0.0.1\n", scratch)
        replace_file("/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n", scratch)
        dns = socket.socket(type=socket.SOCK_DGRAM)
        dns.bind(("127.0.0.1", 53))
        in_background(serve_dns, dns, addresses)
        for host, port in registries:
            with socket.create_server((addresses[host], port)) as listener:
                socket.send_fds(inside, [b"."], [listener.fileno()])
        yield
    finally:
        relay.kill()
        relay.join()


def registry_addresses():
    npm = subprocess.run(
        ["npm", "config", "get", "registry"], capture_output=True, text=True, check=True
    ).stdout
    pypi = os.environ.get("UV_DEFAULT_INDEX", "https://pypi.org")
    urls = [urlsplit(url.strip()) for url in (npm, pypi, "https://files.pythonhosted.org")]
    return sorted({(url.hostname, url.port or socket.getservbyname(url.scheme)) for url in urls})


def unshare(addresses):
    maps = {
        "setgroups": "deny",
        "uid_map": f"{os.geteuid() or NOBODY} {os.geteuid()} 1",
        "gid_map": f"{os.getegid() or NOBODY} {os.getegid()} 1",
    }
    if libc.unshare(CLONE_NEWUSER | CLONE_NEWNET | CLONE_NEWNS):
        raise OSError(ctypes.get_errno(), "can't make the namespaces that keep the servers off the network")
    for name, text in maps.items():
        Path("/proc/self", name).write_text(text)
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
        for number, address in enumerate(addresses, 1):
            alias = struct.pack("16sH2x4s16x", b"lo:%d" % number, socket.AF_INET, socket.inet_aton(address))
            fcntl.ioctl(any_socket, SIOCSIFADDR, alias)


def replace_file(path, text, scratch):
    """Only processes in the namespace see the change."""
    replacement = scratch / Path(path).name
    replacement.write_text(text)
    if libc.mount(bytes(replacement), path.encode(), None, ctypes.c_ulong(MS_BIND), None):
        raise OSError(ctypes.get_errno(), f"can't mount over {path}")


def serve_dns(server, addresses):
    while True:
        query, asker = server.recvfrom(4096)
        labels, offset = [], 12
        while length := query[offset]:
            labels.append(query[offset + 1 : offset + 1 + length].decode())
            offset += 1 + length
        question, answer = query[12 : offset + 5], b""
        if question[-4:-2] == DNS_TYPE_A:
            address = socket.inet_aton(addresses.get(".".join(labels).lower(), MOCK_ADDRESS))
            # These are a pointer to the question's name, and the type, class, lifetime and length.
            answer = struct.pack("!HHHIH", 0xC00C, 1, 1, 60, 4) + address
        header = query[:2] + struct.pack("!5H", 0x8180, 1, bool(answer), 0, 0)
        server.sendto(header + question + answer, asker)


def run_relay(channel, registries):
    """Stays on the real network, and is handed one listener of the namespace's for each registry."""
    listeners = [socket.socket(fileno=socket.recv_fds(channel, 1, 1)[1][0]) for _ in registries]
    for listener, registry in zip(listeners, registries, strict=True):
        in_background(relay_to, listener, registry)
    multiprocessing.parent_process().join()


def relay_to(listener, registry):
    while True:
        client, _ = listener.accept()
        with suppress(OSError):
            upstream = socket.create_connection(registry)
            in_background(copy, client, upstream)
            in_background(copy, upstream, client)


def copy(source, sink):
    with suppress(OSError):
        while data := source.recv(1 << 16):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)


def in_background(function, *arguments):
    threading.Thread(target=function, args=arguments, daemon=True).start()
