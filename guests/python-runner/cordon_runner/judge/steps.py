"""A file, reduced to what decides whether it can run."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Import:
    module: str
    line: int
    names: tuple[str, ...] = ()
    level: int = 0


@dataclass(frozen=True)
class Use:
    """A dotted name, spelled from its module whatever the file calls that."""

    name: str
    line: int
    must_exist: bool


@dataclass(frozen=True)
class Obstacle:
    doing: str
    line: int
    why: str


@dataclass(frozen=True)
class Attempt:
    """Imports whose failure is caught."""

    body: list[Step]
    then: list[Step]
    fallback: list[Step]
    # Whether other errors lead to the fallback too.
    catches_more: bool


@dataclass(frozen=True)
class Perhaps:
    """In a package, what is imported under a condition that only running it would settle."""

    body: list[Step]


Step = Import | Use | Obstacle | Attempt | Perhaps


@dataclass(frozen=True)
class Outline:
    steps: list[Step]
    # What the file adds to `sys.path`.
    folders: list[str]
