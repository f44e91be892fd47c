"""A test that takes `world` runs once for each assistant, unless it is marked `only`."""

import shutil
import socket
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

from support import network  # noqa: E402
from support.assistants import ALL  # noqa: E402
from support.model import Model  # noqa: E402
from support.world import World  # noqa: E402

IS_ISOLATED = pytest.StashKey[bool]()
NOT_COMPILED = shutil.ignore_patterns("inference", "interpreters", "memory")


def pytest_addoption(parser):
    parser.addoption("--podman", action="store_true", help="run the tests marked `podman`, and only those")


def pytest_configure(config):
    config.addinivalue_line("markers", "only(*assistants): runs the test with just these")
    config.addinivalue_line("markers", "podman: needs a run of its own, with --podman")
    # Podman can't use its store or set limits from inside the namespace.
    if hasattr(config, "workerinput"):
        config.stash[IS_ISOLATED] = config.workerinput["is_isolated"]
        return
    config.stash[IS_ISOLATED] = not config.option.podman and network.can_leave()
    if config.stash[IS_ISOLATED]:
        network.leave()


def pytest_configure_node(node):
    """A worker starts in the namespace that this process is in."""
    node.workerinput["is_isolated"] = node.config.stash[IS_ISOLATED]


def pytest_collection_modifyitems(config, items):
    others = [item for item in items if bool(item.get_closest_marker("podman")) != config.option.podman]
    config.hook.pytest_deselected(items=others)
    items[:] = [item for item in items if item not in others]


def pytest_terminal_summary(terminalreporter, config):
    if not config.stash[IS_ISOLATED] and not config.option.podman:
        terminalreporter.line(
            "No network namespace could be made, so the assistants had a dead proxy instead."
        )


def pytest_generate_tests(metafunc):
    only = metafunc.definition.get_closest_marker("only")
    names = only.args if only else list(ALL)
    metafunc.parametrize("assistant", [ALL[name] for name in names], ids=names)


@pytest.fixture(scope="session")
def proxy(pytestconfig):
    with socket.socket() as unused:
        yield {} if pytestconfig.stash[IS_ISOLATED] else network.dead_proxy(unused)


@pytest.fixture(scope="session")
def compiled():
    """Compiled components, handed from test to test, because a debug build is slow to make them."""
    with tempfile.TemporaryDirectory(prefix="cordon-") as folder:
        yield folder


@pytest.fixture
def fresh(assistant, proxy, compiled):
    """A world before `cordon init`."""
    # Not pytest's own folders, whose paths can be too long for a Unix socket.
    with tempfile.TemporaryDirectory(prefix="cordon-") as root, Model() as model:
        world = World(assistant, Path(root).resolve(), model, proxy)
        cache = world.user / ".cache/cordon"
        shutil.copytree(compiled, cache)
        try:
            yield world
        finally:
            world.cordon("daemon", "stop")
        if cache.exists():
            shutil.copytree(cache, compiled, dirs_exist_ok=True, ignore=NOT_COMPILED)


@pytest.fixture
def world(fresh):
    fresh.init()
    return fresh
