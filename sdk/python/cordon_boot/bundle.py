"""The files that travel in the component's memory, since the build's folders are gone by the first call."""

import marshal
import os
import zlib
from collections.abc import Iterator
from types import CodeType

ROOT = "/.bundle"
PROJECT = f"{ROOT}/project"
# Where componentize-py mounts the folder that the driver has filled, and the standard library.
STAGE = "/0"
LIBRARY = "/python"

# These can't work in WASI.
_LEFT_OUT = frozenset(
    "config-3.14-wasm32-wasi ensurepip idlelib site-packages test tkinter turtle.py turtledemo venv".split()
)

# By path: the compressed content, and the compressed bytecode if it is a module.
Part = dict[str, tuple[bytes, bytes | None]]

files: Part = {}
folders: dict[str, dict[str, None]] = {}


def load() -> None:
    files.update(_cached("python", LIBRARY))
    files.update(_cached("packages", f"{STAGE}/packages"))
    for package in ("cordon", "cordon_boot"):
        files.update(_pack(f"sdk/{package}", f"{STAGE}/{package}"))
    files.update(_pack("project", f"{STAGE}/project"))
    for path in files:
        while path != ROOT:
            path, name = path.rsplit("/", 1)
            folders.setdefault(path, {})[name] = None


def read(path: str) -> bytes:
    return zlib.decompress(files[path][0])


def code(path: str) -> CodeType | None:
    packed = files[path][1] if path in files else None
    return None if packed is None else marshal.loads(zlib.decompress(packed))


def _cached(name: str, source: str) -> Part:
    """Compiling takes seconds. The driver removes what is out of date."""
    cache = f"{STAGE}/cache/{name}"
    if not os.path.exists(cache):
        with open(f"{cache}.part", "wb") as file:
            for entry in _pack(name, source):
                marshal.dump(entry, file)
        os.rename(f"{cache}.part", cache)
    part: Part = {}
    with open(cache, "rb") as file:
        while file.peek(1):
            part.update([marshal.load(file)])
    return part


def _pack(name: str, source: str) -> Iterator[tuple[str, tuple[bytes, bytes | None]]]:
    for relative in _walk(source):
        path = f"{ROOT}/{name}/{relative}"
        with open(f"{source}/{relative}", "rb") as file:
            content = file.read()
        bytecode = _compile(content, path) if path.endswith(".py") else None
        # The standard library's source would add megabytes, only to be quoted in stack traces.
        yield path, (zlib.compress(b"" if bytecode and source == LIBRARY else content), bytecode)


def _compile(source: bytes, path: str) -> bytes | None:
    try:
        return zlib.compress(marshal.dumps(compile(source, path, "exec", dont_inherit=True)))
    except (SyntaxError, ValueError):
        # Importing it tries again, and reports the error.
        return None


def _walk(source: str, below: str = "") -> Iterator[str]:
    for name in sorted(os.listdir(f"{source}/{below}")):
        if name == "__pycache__" or source == LIBRARY and below + name in _LEFT_OUT:
            continue
        if os.path.isdir(f"{source}/{below}{name}"):
            yield from _walk(source, f"{below}{name}/")
        else:
            yield below + name
