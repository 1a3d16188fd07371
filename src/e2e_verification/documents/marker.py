"""`${marker}`: the name that a scenario's test data bears, so that it can be found again and never mistaken."""

import hashlib
import os
import time
import zlib

MARKER_PREFIX = "e2ev"
MARKER_PATTERN = MARKER_PREFIX + "[0-9a-z]{16}"
RANDOM_PASSWORD = "random.password"
# The built-in names whose value follows from the marker, so that a later process has it too. So does `uuid.NAME`.
_OF_THE_MARKER = frozenset({"marker", "uuid", "now", RANDOM_PASSWORD})
_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"


def _base36(number: int, width: int) -> str:
    digits = ""
    for _ in range(width):
        number, digit = divmod(number, 36)
        digits = _DIGITS[digit] + digits
    return digits


def _checksum(body: str) -> str:
    return _base36(zlib.crc32(body.encode()), 3)


def new_marker(at: float | None = None) -> str:
    """Return the prefix with 7 digits of Unix time, 6 of chance and 3 of checksum, in base 36."""
    body = (
        MARKER_PREFIX + _base36(int(time.time() if at is None else at), 7) + _base36(int.from_bytes(os.urandom(6)), 6)
    )
    return body + _checksum(body)


def made_at(marker: str) -> int | None:
    """Return the Unix time in a well-formed marker; None for any other text."""
    if len(marker) != 20 or not marker.startswith(MARKER_PREFIX) or marker[17:] != _checksum(marker[:17]):
        return None
    return int(marker[4:11], 36)


def is_uuid_name(name: str) -> bool:
    """Return whether a name is `uuid` or `uuid.NAME`."""
    return name == "uuid" or (name.startswith("uuid.") and name != "uuid.")


def follows_from_marker(name: str) -> bool:
    """Return whether a built-in name has one value for each marker."""
    return name in _OF_THE_MARKER or is_uuid_name(name)


def uuid_of(marker: str, name: str) -> str:
    """Return a scenario's UUID of that name. It has the form of version 4, which every validator takes."""
    from uuid import UUID

    return str(UUID(bytes=hashlib.sha256(f"{marker} {name}".encode(errors="replace")).digest()[:16], version=4))
