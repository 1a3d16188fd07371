"""What can be done in a page, and the answers that stand in for the target's."""

from typing import Literal

from e2e_verification.documents.base import Model, Value


class Viewport(Model):
    width: int
    height: int
    name: str = ""


class PageStep(Model):
    click: str | None = None
    fill: str | None = None
    select: str | None = None
    check: str | None = None
    hover: str | None = None
    press: str | None = None  # A key name.
    upload: str | None = None
    wait_for: str | None = None
    dialog: Literal["accept", "dismiss"] | None = None
    value: Value = ""
    file: str | None = None
    frame: str | None = None
    on: str | None = None  # The element that takes the key of `press`; by default the focused one.


class Mock(Model):
    path: str
    method: str | None = None
    status: int = 200
    body: Value = None
    delay_ms: int = 0
    abort: bool = False
    times: int | None = None
