"""Why a script can't run, in words that complete "It ..."."""

from dataclasses import dataclass
from enum import Enum, auto


class Kind(Enum):
    # A container would lack it too.
    ABSENT = auto()
    # Only WASM lacks it, and a script that can do without it does the same work.
    DISPENSABLE = auto()
    OTHER = auto()


@dataclass(frozen=True)
class Fault:
    kind: Kind
    reason: str
    # The package whose native code is needed.
    native: str | None = None
    # Whether installing a package would remove the fault.
    is_missing_package: bool = False


@dataclass(frozen=True)
class Place:
    """The file that is being followed."""

    label: str
    # What its relative imports start from.
    package: str
    # The installed package through which the skill reached it. None in the skill's own files.
    through: str | None

    def cannot(self, doing: str, line: int, why: str, kind: Kind = Kind.OTHER) -> Fault:
        return Fault(kind, f"{doing} ({self.label}:{line}), and {why}")

    def cannot_import(self, name: str, line: int, why: str, kind: Kind = Kind.OTHER) -> Fault:
        if self.through:
            return Fault(kind, f"imports {self.through}, which needs {name}, and {why}")
        return self.cannot(f"imports {name}", line, why, kind)

    def native(self, package: str) -> Fault:
        if self.through in (None, package):
            return Fault(Kind.OTHER, f"imports {package}, which has native code", package)
        return Fault(Kind.OTHER, f"imports {self.through}, which needs the native code of {package}", package)


def missing_package(name: str, kind: Kind = Kind.ABSENT) -> Fault:
    return Fault(kind, f"imports {name}, which is not installed", is_missing_package=True)
