"""Ids, file names and JSONPaths as a drafted document writes them."""

import os
from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path

from e2e_verification.documents.values import dump_json, literal


def numbered(name: str, separator: str = "-") -> Iterator[str]:
    """Yield a name, and then that name with each number from 2 on."""
    yield name
    yield from (f"{name}{separator}{number}" for number in count(2))


def unused_name(name: str, taken: Container[str], separator: str = "-") -> str:
    """Return a name, with the first free number after it if it is taken."""
    return next(each for each in numbered(name, separator) if each not in taken)


def relative_name(path: Path, folder: Path) -> str:
    """Return the name by which a document in this folder refers to a file."""
    with suppress(ValueError):  # On another drive, there is no relative path.
        return Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()
    return path.resolve().as_posix()


def json_path(place: Sequence[str | int], *, every_item: bool = True) -> str:
    """Return the keys that lead to a value as a JSONPath, by default for every item of the lists on its way."""

    def part(key: str | int) -> str:
        if isinstance(key, int):
            return "[*]" if every_item else f"[{key}]"
        return f".{key}" if key.isascii() and key.isidentifier() else f"[{literal(dump_json(key))}]"

    return "$" + "".join(map(part, place))
