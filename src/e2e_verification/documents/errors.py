"""Where a document says something, and what is wrong with what the user gave us."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, slots=True)
class Source:
    file: str = ""
    line: int = 0

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file

    def locate(self, name: str) -> Path:
        """A file that this place names: beside its document, else in the working directory."""
        beside = Path(self.file).parent / name
        return beside if beside.exists() or not Path(name).exists() else Path(name)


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


def suggest(word: str, choices: Iterable[str]) -> str:
    """The tail of a message about an unknown word: "; did you mean 'x'?", or nothing if no choice is close."""
    from difflib import get_close_matches

    by_folded = {choice.casefold(): choice for choice in choices}
    close = get_close_matches(word.casefold()[:200], by_folded, n=1)
    return f"; did you mean '{by_folded[close[0]]}'?" if close else ""
