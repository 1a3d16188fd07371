"""Servers that the target calls."""

from typing import Literal

from e2e_verification.documents.actions import Sign
from e2e_verification.documents.base import Located


class Stub(Located):
    name: str
    kind: Literal["http", "chat"] = "http"
    port: int = 0
    host: str = "127.0.0.1"
    sign: Sign | None = None
