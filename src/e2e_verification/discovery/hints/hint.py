"""A hint: something that the crawl saw, and that is likely not intended. It is never a verdict."""

from dataclasses import dataclass, field
from enum import IntEnum, auto

from e2e_verification.discovery.crawl.surfaces import Spot
from e2e_verification.documents.values import Json
from e2e_verification.reports.wording import listed


class Severity(IntEnum):
    """The gravest first."""

    STORED_SECRET = auto()
    UNEVEN_OBJECT = auto()
    LEAKY_REFUSAL = auto()
    FOREIGN_OBJECT = auto()
    API_OPEN = auto()
    NOT_OFFERED = auto()
    BELOW_A_CLOSED_PAGE = auto()
    PRIVATE_TEXT = auto()


@dataclass(frozen=True)
class Hint:
    """One finding about one object, with the addresses that show it."""

    severity: Severity
    reason: str
    spots: list[Spot]
    private: dict[str, Json] = field(default_factory=dict)  # The entry to draft for it, if it has one.


def in_a_sentence(names: list[str]) -> str:
    """Return names as a sentence has them: `a, b and c`."""
    return listed(names, len(names))
