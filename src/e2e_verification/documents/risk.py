"""The classes of risk that a request can carry."""

from enum import StrEnum


class Risk(StrEnum):
    READ_ONLY = "read-only"
    DOWNLOAD = "download"
    WRITE = "write"
    DESTRUCTIVE = "destructive"
    EXTERNAL_SEND = "external-send"

    @property
    def mutates(self) -> bool:
        return self not in (Risk.READ_ONLY, Risk.DOWNLOAD)

    @property
    def needs_cleanup(self) -> bool:
        return self in (Risk.WRITE, Risk.DESTRUCTIVE)

    @classmethod
    def of_method(cls, method: str) -> "Risk":
        if method in ("GET", "HEAD", "OPTIONS"):
            return cls.READ_ONLY
        return cls.DESTRUCTIVE if method == "DELETE" else cls.WRITE
