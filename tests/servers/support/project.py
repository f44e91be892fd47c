"""The small git checkout that the servers work in."""

import shutil
import subprocess

from support import native
from support.client import Failure


def reset(project):
    """The folder itself stays, since a daemon may be working in it."""
    project.mkdir(exist_ok=True)
    for path in project.iterdir():
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()
    (project / "README.md").write_text("# Orrery\n\nA model of the planets 🪐\n")
    shell(project, "git init -qb main && git config user.name Ada && git config user.email ada@example.com")
    shell(project, "git add . && git commit -qm Begin")
    (project / "notes.txt").write_text("Mars has two moons.\n")


def shell(project, command):
    variables = {"PATH": native.search_path(), "HOME": str(project.parent)}
    done = subprocess.run(command, shell=True, cwd=project, env=variables, capture_output=True, text=True)
    if done.returncode:
        raise Failure(f"`{command}` failed\n{done.stdout}{done.stderr}")
    return done.stdout
