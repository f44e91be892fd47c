"""Makes seeded random changes below the working folder, and prints each with its outcome.

Usage: operations.py plant|change SEED [COUNT]. It does only what `write:project` allows.
"""

import errno
import hashlib
import mmap
import os
import random
import sys

FILE_MODES = [0o600, 0o640, 0o644, 0o664]
FOLDER_MODES = [0o700, 0o750, 0o755, 0o775]
# These would hold root back in a container's copy, and not on the host.
if os.geteuid() != 0:
    FILE_MODES += [0o444, 0o400]
    FOLDER_MODES += [0o555]
NAMES = ["a", "b", "c", "d", "e", "f.txt", "g h", "é", "-i", "long" * 40]

chance = random.Random(int(sys.argv[2]))
os.umask(0o022)
held = []


def paths(kind):
    found = ["."] if kind == "folder" else []
    for folder, folders, files in os.walk("."):
        found += [os.path.join(folder, name) for name in (folders if kind == "folder" else files)]
    return sorted(found)


def existing(kind):
    return chance.choice(paths(kind) or ["missing"])


def inner_folder():
    return chance.choice(paths("folder")[1:] or ["missing"])


def any_name():
    return os.path.join(existing("folder"), chance.choice(NAMES))


def content():
    return chance.randbytes(chance.choice([0, 1, 50, 50, 50, 3000, 3000, 70_000, 400_000]))


def offset(path):
    return chance.randrange(os.path.getsize(path) + 5000)


def write(path, mode):
    with open(path, mode) as file:
        if mode == "r+b":
            file.seek(offset(path))
        file.write(content())


def save(path):
    write(path + ".new", "wb")
    os.replace(path + ".new", path)


def swap(first, second):
    if not (first + "/").startswith(second + "/") and not (second + "/").startswith(first + "/"):
        os.rename(first, "aside")
        os.rename(second, first)
        os.rename("aside", second)


def remove_all(top):
    for folder, _, files in sorted(os.walk(top), reverse=True):
        for name in sorted(files):
            os.unlink(os.path.join(folder, name))
        os.rmdir(folder)


def write_mapped(path):
    with open(path, "r+b") as file:
        if size := os.path.getsize(path):
            with mmap.mmap(file.fileno(), size) as memory:
                memory[chance.randrange(size)] = chance.randrange(256)
                memory.flush()


def write_held():
    if held:
        return os.pwrite(chance.choice(held), content(), chance.randrange(100_000))


def read(path):
    with open(path, "rb") as file:
        return hashlib.sha256(file.read()).hexdigest()[:8], oct(os.stat(path).st_mode)


MAKING = [lambda: os.mkdir(any_name()), lambda: write(any_name(), "xb"), lambda: write(any_name(), "wb")]
CHANGING = [
    *MAKING,
    *MAKING,
    lambda: write(existing("file"), "wb"),
    lambda: write(existing("file"), "ab"),
    lambda: write(existing("file"), "r+b"),
    lambda: save(existing("file")),
    lambda: os.truncate(path := existing("file"), offset(path)),
    lambda: os.unlink(existing("file")),
    lambda: os.rmdir(inner_folder()),
    lambda: remove_all(inner_folder()) if chance.random() < 0.2 else None,
    lambda: os.rename(existing("file"), any_name()),
    lambda: os.rename(existing("file"), existing("file")),
    lambda: os.rename(inner_folder(), any_name()),
    lambda: swap(existing("file"), inner_folder()),
    lambda: swap(inner_folder(), inner_folder()),
    lambda: os.chmod(existing("file"), chance.choice(FILE_MODES)),
    lambda: os.chmod(inner_folder(), chance.choice(FOLDER_MODES)),
    lambda: os.utime(path := existing("file"), (1, chance.randrange(10**9))) or os.stat(path).st_mtime,
    lambda: write_mapped(existing("file")),
    lambda: held.append(os.open(existing("file"), os.O_RDWR)),
    write_held,
    lambda: read(existing("file")),
    lambda: sorted(os.listdir(existing("folder"))),
]

for step in range(int(sys.argv[3]) if sys.argv[3:] else 150):
    operations = MAKING if sys.argv[1] == "plant" else CHANGING
    number = chance.randrange(len(operations))
    try:
        outcome = operations[number]()
    except OSError as error:
        # Where a rename fails for two reasons, the kernel names the wrong kind first for a FUSE mount.
        is_either = error.filename2 and os.geteuid() != 0 and error.errno in (errno.EISDIR, errno.ENOTDIR)
        outcome = errno.errorcode[errno.EACCES if is_either else error.errno]
    print(step, number, outcome, flush=True)
