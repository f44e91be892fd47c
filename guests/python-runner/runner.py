"""The component's exports. What this file does on import happens once, at build time."""

import gc

from cordon_runner.judge import Fault, Judge
from cordon_runner.runtime import library, process
from cordon_runner.runtime.script import run_script
from wit_world import Obstacle, ObstacleKind  # type: ignore[import-not-found]
from wit_world.imports import environment  # type: ignore[import-not-found]

LIBRARY = library.load()


class WitWorld:
    def run(self, script: str, arguments: list[str], search: list[str], bytecode: str) -> int:
        process.enter(dict(environment.get_environment()), environment.initial_cwd())
        return run_script(script, arguments, search, bytecode)

    def judge(self, scripts: list[str], search: list[str]) -> list[Obstacle | None]:
        # Until a guest asks this, Cordon may take an absolute path for one in the project.
        environment.initial_cwd()
        judge = Judge(search, LIBRARY)
        return [_to_obstacle(fault) if fault else None for fault in map(judge.fault, scripts)]


def _to_obstacle(fault: Fault) -> Obstacle:
    kind = ObstacleKind.MISSING_PACKAGE if fault.is_missing_package else ObstacleKind.UNSUPPORTED
    return Obstacle(kind, fault.reason)


# A collection would otherwise walk the whole library, and so copy its pages into each instance.
gc.collect()
gc.freeze()
