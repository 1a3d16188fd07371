"""The classes of risk that a request can carry."""

from collections.abc import Iterable
from enum import StrEnum


class Risk(StrEnum):
    """The class of an action, by what it can do to a target. The mildest comes first."""

    READ_ONLY = "read-only"
    DOWNLOAD = "download"
    WRITE = "write"
    DESTRUCTIVE = "destructive"
    EXTERNAL_SEND = "external-send"

    @property
    def mutates(self) -> bool:
        return self not in (Risk.READ_ONLY, Risk.DOWNLOAD)

    @property
    def gravity(self) -> int:
        return _GRAVITY[self]

    @property
    def needs_cleanup(self) -> bool:
        return self in (Risk.WRITE, Risk.DESTRUCTIVE)

    @classmethod
    def of_method(cls, method: str) -> "Risk":
        """Return the class that an HTTP method has by itself."""
        if method in ("GET", "HEAD", "OPTIONS"):
            return cls.READ_ONLY
        return cls.DESTRUCTIVE if method == "DELETE" else cls.WRITE


_GRAVITY = {risk: rank for rank, risk in enumerate(Risk)}
_SETS: dict[frozenset[Risk], frozenset[Risk]] = {}


def set_of(risks: Iterable[Risk]) -> frozenset[Risk]:
    """Return these classes as a set. Equal sets are one object, since every task and job of a run has one."""
    wanted = frozenset(risks)
    return _SETS.setdefault(wanted, wanted)


def classify(method: str, by_rule: Risk | None, declared: Risk | None) -> Risk:
    """Return a request's class, given that of the first rule that fits it and that which its check declares.

    A check may reclassify its own read or plain POST, but not what a rule marks as worse than that.
    """
    risk = by_rule or Risk.of_method(method)
    if declared and (not risk.mutates or (method == "POST" and risk is Risk.WRITE)):
        return declared
    return risk
