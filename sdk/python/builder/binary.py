"""The one change that is made to componentize-py's output."""

_HEADER_SIZE = 8
_INSTANCE_SECTION, _EXPORT_SECTION = 5, 11
# One export, of an instance named `exports`.
_BUILD_EXPORT = b"\x01\x00\x07exports\x05"
_EMPTY_INSTANCE = bytes([_INSTANCE_SECTION, 3, 1, 1, 0])


def without_build_export(component: bytes) -> bytes:
    """The toolchain exports the `init` that it ran for the snapshot, and Cordon would offer it as a tool.

    An export takes a number among the instances, so an empty instance is put in its place.
    """
    start = _HEADER_SIZE
    while start < len(component):
        size, content = _read_size(component, start + 1)
        if component[start] == _EXPORT_SECTION and component.startswith(_BUILD_EXPORT, content):
            return component[:start] + _EMPTY_INSTANCE + component[content + size :]
        start = content + size
    return component


def _read_size(data: bytes, at: int) -> tuple[int, int]:
    """An unsigned LEB128 number, and where it ends."""
    size = shift = 0
    while True:
        size |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 0x80:
            return size, at
