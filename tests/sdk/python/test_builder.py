"""The driver's checks. Packages come from wheels that the tests make, and no index is asked."""

import re
import zipfile

import pytest
from builder import BuildError, component, packages, requirements, sources


def fill(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


@pytest.mark.parametrize(("names", "entry"), [(["a.py", "main.py"], "main.py"), (["a.py", "b/c.py"], "a.py")])
def test_entry(tmp_path, names, entry):
    assert sources.find_entry(fill(tmp_path, dict.fromkeys(names, ""))) == entry


@pytest.mark.parametrize("names", [[], ["a.py", "b.py"], ["a.b.py"]])
def test_no_entry(tmp_path, names):
    with pytest.raises(BuildError, match="main.py"):
        sources.find_entry(fill(tmp_path, dict.fromkeys(names, "")))


def test_only_modules_and_the_data_of_packages_are_bundled(tmp_path):
    kept = ["loose/a.py", "main.py", "notes/__init__.py", "notes/data/words.txt"]
    left = ["token.json", "loose/a.txt", "notes/.env", ".cordon/sdk/a.py", "env/pyvenv.cfg", "env/a.py"]
    fill(tmp_path, dict.fromkeys(kept + left, ""))
    (tmp_path / "notes/up").symlink_to(tmp_path)
    assert [str(path.relative_to(tmp_path)) for path in sources.bundled_files(tmp_path)] == kept


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"pyproject.toml": "[project]\nname = oops\n"}, "pyproject.toml:2: "),
        (
            {"pyproject.toml": '[project]\ndependencies = "a"'},
            "pyproject.toml:2: `dependencies` must be a list",
        ),
        (
            {"pyproject.toml": '[project]\ndependencies = [\n"a @ ./a"]'},
            "pyproject.toml:3: `a @ ./a` is source",
        ),
        ({"requirements.txt": "# ours\n-e ."}, "requirements.txt:2: `-e .` is source"),
        ({"requirements.txt": "-r more.txt"}, "requirements.txt:1: there is no file more.txt"),
        ({"requirements.txt": "-r a.txt", "a.txt": "-r a.txt\n./a"}, "a.txt:2: `./a` is source"),
    ],
)
def test_faulty_lists(tmp_path, files, message):
    with pytest.raises(BuildError, match=f"^{re.escape(message)}"):
        requirements.read(fill(tmp_path, files))


@pytest.fixture
def install(tmp_path, monkeypatch):
    wheels = tmp_path / "wheels"
    wheels.mkdir()
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(wheels))
    native = str(next(pytest.importorskip("packaging.tags").sys_tags()))
    for name, tag, needs in [
        ("pure", "py3-none-any", ["shim; python_version >= '3.14'", "fast; sys_platform != 'wasi'"]),
        ("shim", "py3-none-any", []),
        ("fast", native, []),
        ("wrapper", "py3-none-any", ["fast>=1"]),
    ]:
        metadata = ["Metadata-Version: 2.1", f"Name: {name}", "Version: 1"]
        metadata += [f"Requires-Dist: {each}" for each in needs]
        with zipfile.ZipFile(wheels / f"{name}-1-{tag}.whl", "w") as wheel:
            wheel.writestr(f"{name}.py", "")
            wheel.writestr(f"{name}-1.dist-info/METADATA", "\n".join(metadata))
            wheel.writestr(
                f"{name}-1.dist-info/WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}"
            )
            wheel.writestr(f"{name}-1.dist-info/RECORD", "")

    def run(listed):
        project = fill(
            tmp_path, {"requirements.txt": listed, "pyproject.toml": "[project]\ndependencies = []"}
        )
        packages.install(project, requirements.read(project), tmp_path / "target")
        return sorted(path.stem for path in (tmp_path / "target").glob("*.py"))

    return run


def test_markers_are_those_of_the_guest(install):
    assert install("pure") == ["pure", "shim"]


@pytest.mark.parametrize(
    ("listed", "message"),
    [
        ("shim\nfast==1", "requirements.txt:2: `fast==1` has native code"),
        ("shim\nwrapper", "requirements.txt:2: `fast>=1`, which `wrapper` needs, has native code"),
        ("pure\nshim>1", "requirements.txt:2: `shim>1` has no pure wheel"),
        ("absent", "requirements.txt:1: `absent` has no pure wheel"),
        ("shim\nshim=1", "requirements.txt:2: the dependencies can't be installed"),
    ],
)
def test_packages_that_cannot_be_had(install, listed, message):
    with pytest.raises(BuildError, match=f"^{re.escape(message)}"):
        install(listed)


def test_a_step_runs_again_after_a_change_or_a_failure(tmp_path):
    ran = []
    for state in "aab":
        component.once_for(state, tmp_path / "stamp", lambda state=state: ran.append(state))
    with pytest.raises(ZeroDivisionError):
        component.once_for("c", tmp_path / "stamp", lambda: 1 / 0)
    component.once_for("b", tmp_path / "stamp", lambda: ran.append("b"))
    assert ran == ["a", "b", "b"]
