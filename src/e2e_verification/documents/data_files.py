"""Puts the files that `body_file` and `for_each` name in the place of their names, while a document is validated."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from e2e_verification.documents.errors import DocumentError, Key, Problem, Source, no_such_file
from e2e_verification.documents.parse.text_files import read_text
from e2e_verification.documents.values import Json, names_in, values_named

_OTHER_BODIES = ("body", "form", "text", "files", "graphql", "from_form")
T = TypeVar("T", dict[str, Json], list[dict[str, Json]])


class DataFile(NamedTuple):
    """A body or a table of entries, with what was read from it."""

    name: str  # As the document wrote it.
    path: Path
    content: Any


@dataclass(slots=True)
class DataFiles:
    """Reads the data files of one document, and gathers them and their problems."""

    found: list[DataFile] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    lost: set[Key] = field(default_factory=set)  # The keys whose file could not be read.

    def with_body(self, written: dict[str, Any], place: Source) -> dict[str, Any]:
        """Return a request with the `body` or the `text` that its `body_file` holds."""
        name, headers = written.get("body_file"), written.get("headers")
        if not (name and isinstance(name, str)):
            return written
        if other := next((key for key in _OTHER_BODIES if written.get(key) is not None), None):
            self.problems.append(place.problem(f"a request has one body, and `{other}` is another", "body_file"))
            return written
        if "path" not in written:  # The model says that the key does not apply.
            return written
        from e2e_verification.documents.body_files import read_body

        headers = headers if isinstance(headers, dict) else {}
        return {**written, **(self._read(name, place, "body_file", lambda path: read_body(path, headers)) or {})}

    def with_entries(self, written: dict[str, Any], place: Source) -> dict[str, Any]:
        """Return a check or a scenario with the rows of the table that its `for_each` names."""
        name = written.get("for_each")
        if not (name and isinstance(name, str)):
            return written
        from e2e_verification.documents.parse.entries import read_entries

        used = {*names_in(written), *_names_in_bodies(written, place)}
        entries = self._read(name, place, "for_each", lambda path: read_entries(path, used))
        return {**written, "for_each": entries or [{}]}

    def _read(self, name: str, place: Source, key: str, read: Callable[[Path], T]) -> T | None:
        path = place.locate(name)
        if "${" in name:
            self.problems.append(place.problem("is read with the profile, so its name can hold no substitution", key))
        elif not os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises for a name that is too long.
            self.problems.append(place.problem(no_such_file(name), key))
        else:
            try:
                content = read(path)
            except DocumentError as error:
                self.problems += error.problems
            else:
                self.found.append(DataFile(name, path, content))
                return content
        self.lost.add(key)
        return None


def _names_in_bodies(written: dict[str, Any], place: Source) -> Iterator[str]:
    """Yield the names in the body files of steps and cleanups, which have not been read yet."""
    for name in values_named(written, "body_file"):
        if isinstance(name, str) and os.path.isfile(path := place.locate(name)):  # noqa: PTH113
            with suppress(DocumentError):  # The request reports it.
                yield from names_in(read_text(path))
