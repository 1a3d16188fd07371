"""The five statuses and how they combine."""

from collections.abc import Iterable
from enum import StrEnum


class Status(StrEnum):
    """Mildest first."""

    SKIP = "SKIP"
    PASS = "PASS"
    REVIEW = "REVIEW"
    BLOCKED = "BLOCKED"
    FAIL = "FAIL"

    @property
    def stands(self) -> bool:
        """Whether later work may build on it."""
        return self in (Status.PASS, Status.REVIEW)

    @property
    def functional(self) -> "Status":
        return Status.PASS if self is Status.REVIEW else self


_RANK = {status: rank for rank, status in enumerate(Status)}


def worst(statuses: Iterable[Status]) -> Status:
    return max(statuses, key=_RANK.__getitem__, default=Status.SKIP)
