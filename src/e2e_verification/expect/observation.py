"""What an action saw, and how it compares with what was expected."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path

from e2e_verification.documents.values import Json, parse_json


@dataclass(frozen=True, slots=True)
class Comparison:
    """One expectation beside what was found. Both texts are raw: `Redactor.mask_quoted` hides the quoted secrets."""

    holds: bool
    expected: str  # Such as `$.total equals 59.98`.
    observed: str = ""  # Such as `$.total: 60`; may be empty when the comparison holds.
    quoted: Sequence["Quoted"] = field(default=(), compare=False, repr=False)  # The values that the texts may show.
    unproven: bool = False  # It does not hold only because what was observed cannot show it.
    forbidden: bool = field(default=False, compare=False)  # What a `not` rules out was there.

    def __str__(self) -> str:
        return f"expected {self.expected}, observed {self.observed}"


@dataclass(frozen=True, slots=True)
class Quoted:
    """A value that a comparison may show, and the names of the fields that it lies under."""

    value: object
    names: tuple[str, ...] = ()
    partial: bool = False  # It is looked for as a part of the field.


@lru_cache(maxsize=4096)
def field_names(path: str) -> tuple[str, ...]:
    """Return the names in a JSONPath, a selector or a header's name."""
    return tuple(re.findall(r"[^\W\d][\w-]*", path))


def misses(comparisons: Iterable[Comparison]) -> list[Comparison]:
    """Return the comparisons that do not hold."""
    return [each for each in comparisons if not each.holds]


@dataclass(frozen=True, slots=True)
class Download:
    """A downloaded file."""

    path: Path
    name: str
    size: int
    sha256: str
    charset: str | None = None


@dataclass(frozen=True, slots=True)
class Element:
    """What a selector matches. Text, value and state are those of the first match."""

    count: int
    visible: bool
    text: str | None = None
    value: str | None = None
    enabled: bool | None = None
    checked: bool | None = None  # None for what is neither on nor off.
    attributes: Mapping[str, str] = field(default_factory=dict)  # Names in lower case.


@dataclass(frozen=True, slots=True)
class PageRequest:
    """A request that a page made, with its answer."""

    method: str
    url: str
    status: int | None
    body: str = ""  # Of its answer.
    sent: bytes = b""
    sent_type: str = ""
    operations: Sequence[str] = ()  # The top-level fields of the GraphQL that it carried.


@dataclass(frozen=True, slots=True)
class PageState:
    """What a page shows, and what it has requested."""

    path: str  # The URL without the web base, with query and fragment.
    title: str
    elements: Mapping[str, Element]  # By selector, as the document wrote it.
    requests: Sequence[PageRequest]
    console_errors: Sequence[str]
    url: str = ""


@dataclass(frozen=True, slots=True)
class ProgramOutput:
    """What a program left beside its standard output."""

    exit_code: int
    stderr: str
    files: Mapping[str, str]  # The text of those files that the expectation names and that exist.


@dataclass
class Observation:
    """All that an action saw, in the one form that expectations are judged against."""

    text: str = ""  # A body, a page's rendered text, a program's standard output or a file.
    status: int | None = None
    headers: Mapping[str, str] = field(default_factory=dict)  # Names in lower case.
    elapsed_ms: int = 0
    unwatched_ms: int = 0  # Our own work meanwhile. `elapsed_ms` leaves it out, but the target may have needed it too.
    download: Download | None = None
    page: PageState | None = None
    program: ProgramOutput | None = None
    lossless: bool = True  # Whether the text was decoded without loss. If not, it proves no absence.
    ndjson: bool = False  # Lines of JSON read as a list.
    events: list[Json] | None = None  # Those of a stream, which stand as its JSON.
    cut_short: str = ""  # Why what was read of a stream proves no absence, if it does not.
    facts: dict[str, Json] = field(default_factory=dict)  # What judging learned of a download; fit for evidence.

    @cached_property
    def json(self) -> Json:
        """The text as JSON. Raises ValueError when it is not."""
        return read_json(self.text, lines=self.ndjson) if self.events is None else self.events


class CannotJudge(Exception):
    """An expectation cannot be decided, so it fails. The message says why."""


class Unproven(CannotJudge):
    """Something was not found, but in a text that has lost some of what it said."""

    def __init__(self) -> None:
        super().__init__(
            "the text cannot be decoded without loss, so nothing shows what is absent from it; "
            "have the target name its charset, or check it as a `file`"
        )


def read_json(text: str, *, lines: bool = False) -> Json:
    """Parse JSON, or lines of it as a list. Raises ValueError for anything else."""
    try:
        return [parse_json(line) for line in text.split("\n") if line.strip()] if lines else parse_json(text)
    except ArithmeticError:
        raise ValueError("a number is out of range") from None
