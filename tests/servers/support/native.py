"""Installs a server as its README would have it, and starts it with the settings of its profile."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

from support.client import Client, Failure

PROFILES = tomllib.loads((Path(__file__).parents[3] / "host/catalog/profiles.toml").read_text())
INSTALLED = Path(os.environ["CORDON_SERVERS"])
BROWSERS = [
    "/usr/lib/chromium/chromium",
    "/usr/bin/chromium",
    "/opt/google/chrome/chrome",
    "/usr/bin/chromium-browser",
]
UV = Path(sys.executable).parent / "uv"


def parts_of(source):
    """The registry, the package and its version."""
    return re.fullmatch(r"(npm|pypi):(.+?)(?:@|==)([\d.]+)", source).groups()


def profile_of(source):
    registry, package, _ = parts_of(source)
    return PROFILES[f"{registry}:{package.replace('.', '-') if registry == 'pypi' else package}"]


def folder_of(source):
    return INSTALLED / re.sub(r"[^\w.]+", "-", source)


def is_installed(source):
    return (folder_of(source) / "installed").exists()


def install(source):
    """Runs nothing of the package's, since this happens on the real network."""
    registry, package, version = parts_of(source)
    folder = folder_of(source)
    if is_installed(source):
        return
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    if registry == "npm":
        commands = [
            ["npm", "install", "--prefix", folder, "--ignore-scripts", "--no-audit", f"{package}@{version}"]
        ]
    else:
        python = shutil.which("python3", path=search_path())
        wheels = ["--only-binary", ":all:", "--compile-bytecode", f"{package}=={version}"]
        commands = [
            [UV, "venv", "--python", python, folder],
            [UV, "pip", "install", "--python", folder, *wheels],
        ]
    for command in commands:
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            raise Failure(f"{source} can't be installed natively\n{done.stderr}")
    (folder / "installed").touch()


def search_path():
    """The system's programs come first, as they do in the container."""
    return f"/usr/local/bin:/usr/bin:/bin:{Path(shutil.which('node')).parent}:{UV.parent}"


def program_of(source):
    registry, package, _ = parts_of(source)
    folder = folder_of(source)
    if registry == "pypi":
        return folder / "bin" / package
    programs = json.loads((folder / "node_modules" / package / "package.json").read_text())["bin"]
    only = package.rpartition("/")[2] if isinstance(programs, str) else next(iter(programs))
    return folder / "node_modules/.bin" / profile_of(source).get("program", only)


def fill(template, project, home):
    """Does what Cordon does to a profile's values."""
    if "${browser}" in template:
        browser = next(filter(os.path.exists, BROWSERS), None)
        if browser is None:
            raise Failure("there is no Chromium; install it, as with: sudo apt install chromium")
        template = template.replace("${browser}", browser)
    return template.replace("${project}", str(project)).replace("/cordon/home", str(home))


def command_of(case, project, home):
    profile = profile_of(case.source)
    arguments = profile.get("arguments", []) + (case.arguments or profile.get("default-arguments", []))
    return [program_of(case.source), *(fill(argument, project, home) for argument in arguments)]


def variables_of(case, project, home):
    profile = profile_of(case.source)
    fixed = {name: fill(value, project, home) for name, value in profile.get("variables", {}).items()}
    secrets = {
        capability.partition("=")[2]: case.secret.value
        for capability in [*profile.get("capabilities", {}), *case.grants]
        if capability.startswith("secret:")
    }
    system = {"PATH": search_path(), "HOME": str(home), "TMPDIR": str(home), "LANG": "C.UTF-8"}
    return fixed | system | case.variables | secrets


def start(case, project, home, variables):
    profile = profile_of(case.source)
    paths = [re.fullmatch(r"(?:read|write):project/?(.*)", name) for name in profile.get("capabilities", {})]
    roots = [project / path[1] for path in paths if path]
    variables = variables_of(case, project, home) | variables
    return Client(command_of(case, project, home), variables, project, roots)
