"""Where a document says something, and what is wrong with what the user gave us."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from e2e_verification.documents.nodes import Key, ListNode, MappingNode, holds, key_path, keys_to


@dataclass(frozen=True, slots=True)
class Source:
    file: str = ""
    line: int = 0
    node: Any = field(default=None, compare=False, repr=False)  # What is written there, with the lines of its parts.

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file

    def locate(self, name: str) -> Path:
        """A file that this place names: beside its document, else in the working directory."""
        beside = Path(self.file).parent / name
        # Unlike Path.exists, this does not raise for a name that is too long.
        return beside if os.path.exists(beside) or not os.path.exists(name) else Path(name)  # noqa: PTH110

    def at(self, *keys: Key) -> "Source":
        """The place of a part of what is written here, or the nearest place that is known."""
        line, node = self.line, self.node
        for key in keys:
            if not holds(node, key):
                return Source(self.file, line)
            if isinstance(node, MappingNode | ListNode):
                line = node.lines[key]  # type: ignore[index]
            node = node[key]
        return Source(self.file, line, node)

    def problem(self, message: str, *keys: Key) -> "Problem":
        """A problem with what is written here, or with the part of it that `keys` lead to."""
        here = keys_to(getattr(self.node, "trail", None))
        place = self.at(*keys)
        return Problem(Source(place.file, place.line), key_path([*here, *keys]), message)


@dataclass(frozen=True, slots=True)
class Problem:
    source: Source
    key: str
    message: str

    def __str__(self) -> str:
        return ": ".join(part for part in (str(self.source), self.key, self.message) if part)


class InvalidInput(Exception):
    """The user gave us something that cannot be used. The message names the place and the fix."""


class DocumentError(InvalidInput):
    def __init__(self, problems: list[Problem]) -> None:
        super().__init__("\n".join(map(str, problems)))
        self.problems = problems


def refusal(file: str, line: int, message: str) -> DocumentError:
    """The error for a file that cannot be read any further."""
    return DocumentError([Problem(Source(file, line), "", message)])


def in_order(problems: Iterable[Problem]) -> list[Problem]:
    """Each problem once, file by file and from the top down."""
    distinct = list(dict.fromkeys(problems))
    files = {file: rank for rank, file in enumerate(dict.fromkeys(problem.source.file for problem in distinct))}
    return sorted(distinct, key=lambda problem: (files[problem.source.file], problem.source.line))


def suggest(word: str, choices: Iterable[str]) -> str:
    """The tail of a message about an unknown word: "; did you mean 'x'?", or nothing if no choice is close."""
    from difflib import get_close_matches

    by_folded = {choice.casefold(): choice for choice in choices}
    close = get_close_matches(word.casefold()[:200], by_folded, n=1)
    return f"; did you mean '{by_folded[close[0]]}'?" if close else ""
