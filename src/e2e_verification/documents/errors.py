"""Errors in documents, and the values that remember where a document wrote them."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

Key: TypeAlias = str | int
# The way from the top of the file, linked backwards so that siblings share it: (the parent's trail, the key).
Trail: TypeAlias = "tuple[Trail, Key] | None"


class MappingNode(dict[str, Any]):
    """A mapping that remembers the file and the lines that it was written on."""

    __slots__ = ("file", "line", "lines", "trail")
    file: str
    line: int
    lines: dict[str, int]
    trail: Trail


class ListNode(list[Any]):
    """A list that remembers the file and the lines that it was written on."""

    __slots__ = ("file", "line", "lines", "trail")
    file: str
    line: int
    lines: list[int]
    trail: Trail


Node: TypeAlias = MappingNode | ListNode


def holds(value: object, key: Key) -> bool:
    """Return whether a list has this index, or a mapping this key."""
    if isinstance(value, list):
        return isinstance(key, int) and 0 <= key < len(value)
    return isinstance(value, dict) and key in value


def keys_to(trail: Trail) -> list[Key]:
    """Return the keys that lead from a document's root to a node."""
    keys = []
    while trail is not None:
        trail, key = trail
        keys.append(key)
    return keys[::-1]


def key_path(keys: list[Key]) -> str:
    """Return keys as a message writes them: `steps[1].args.only`."""
    return "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys if key != "").removeprefix(".")


def plain(value: Any) -> Any:
    """Return the same value, made of ordinary dicts and lists."""
    if type(value) is MappingNode:
        return {key: plain(item) for key, item in value.items()}
    if type(value) is ListNode:
        return [plain(item) for item in value]
    return value


@dataclass(frozen=True, slots=True)
class Source:
    """A place in a document."""

    file: str = ""
    line: int = 0
    node: Any = field(default=None, compare=False, repr=False)  # What is written there, with the lines of its parts.

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file

    def locate(self, name: str) -> Path:
        """Return a file that this place names: beside its document, else in the working directory."""
        beside = Path(self.file).parent / name
        # Unlike Path.exists, this does not raise for a name that is too long.
        return beside if os.path.exists(beside) or not os.path.exists(name) else Path(name)  # noqa: PTH110

    def at(self, *keys: Key) -> "Source":
        """Return the place of a part of what is written here, or the nearest place that is known."""
        line, node = self.line, self.node
        for key in keys:
            if not holds(node, key):
                return Source(self.file, line)
            if isinstance(node, MappingNode | ListNode):
                line = node.lines[key]  # type: ignore[index]
            node = node[key]
        return Source(self.file, line, node)

    def problem(self, message: str, *keys: Key) -> "Problem":
        """Return a problem with what is written here, or with the part of it that `keys` lead to."""
        here = keys_to(getattr(self.node, "trail", None))
        place = self.at(*keys)
        return Problem(Source(place.file, place.line), key_path([*here, *keys]), message)


@dataclass(frozen=True, slots=True)
class Problem:
    """Something that is wrong at one place of a document."""

    source: Source
    key: str
    message: str

    def __str__(self) -> str:
        return ": ".join(part for part in (str(self.source), self.key, self.message) if part)


class InvalidInput(Exception):
    """The user gave us something that cannot be used. The message names the place and the fix."""


class DocumentError(InvalidInput):
    """One or more documents cannot be used, with all their problems."""

    def __init__(self, problems: list[Problem]) -> None:
        super().__init__("\n".join(map(str, problems)))
        self.problems = problems


def fatal_error(file: str, line: int, message: str) -> DocumentError:
    """Return the error for a file that cannot be read any further."""
    return DocumentError([Problem(Source(file, line), "", message)])


def in_order(problems: Iterable[Problem]) -> list[Problem]:
    """Return each problem once, file by file and from the top down."""
    distinct = list(dict.fromkeys(problems))
    files = {file: rank for rank, file in enumerate(dict.fromkeys(problem.source.file for problem in distinct))}
    return sorted(distinct, key=lambda problem: (files[problem.source.file], problem.source.line))


def closest(word: str, choices: Iterable[str]) -> str | None:
    """Return the choice that an unknown word may be a misspelling of."""
    from difflib import get_close_matches

    by_folded = {choice.casefold(): choice for choice in choices}
    close = get_close_matches(word.casefold()[:200], by_folded, n=1)
    return by_folded[close[0]] if close else None


def suggest(word: str, choices: Iterable[str]) -> str:
    """Return the tail of a message about an unknown word: "; did you mean 'x'?", or nothing if no choice is close."""
    meant = closest(word, choices)
    return "" if meant is None else f"; did you mean '{meant}'?"


def no_such_file(name: str) -> str:
    """Return the message about a file that a document names, and that `Source.locate` does not find."""
    return f"no file '{name}' beside this document or in the working directory"
