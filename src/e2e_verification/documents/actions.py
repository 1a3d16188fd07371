"""An action: one thing to do, with what must then be true."""

from enum import StrEnum
from typing import Literal

from e2e_verification.documents.base import Located, Model, Value
from e2e_verification.documents.expectations import Capture, Expect
from e2e_verification.documents.page_steps import Mock, PageStep, Viewport
from e2e_verification.documents.risk import Risk


class ActionKind(StrEnum):
    HTTP = "http"
    PAGE = "page"
    COMMAND = "command"
    STUB = "stub"
    READ = "read"


class Until(Model):
    timeout_seconds: float = 10
    interval_ms: int = 200
    stable_seconds: float = 0


class Sign(Model):
    scheme: Literal["standard", "github", "stripe", "shopify", "slack", "hmac"]
    secret: str
    header: str = "X-Signature"
    algorithm: Literal["sha1", "sha256", "sha512"] = "sha256"
    encoding: Literal["hex", "base64"] = "hex"
    forgeries: bool = False


class Upload(Model):
    """A path alone is short for `file`. `text` gives the content in place of a file."""

    file: str | None = None
    text: str | None = None
    name: str | None = None
    content_type: str | None = None


class Action(Located):
    role: str | None = None
    risk: Risk | None = None
    expect: Expect = Expect.model_construct()
    capture: dict[str, Capture] = {}
    until: Until | None = None

    path: str | None = None
    method: str = "GET"
    query: dict[str, Value] = {}
    headers: dict[str, Value] = {}
    body: Value = None
    form: dict[str, Value] | None = None
    text: str | None = None
    files: dict[str, Upload] = {}
    follow_redirects: bool = False
    base: Literal["api", "web"] = "api"
    session: Literal["api", "browser"] = "api"
    sign: Sign | None = None

    route: str | None = None
    do: list[PageStep] = []
    mock: list[Mock] = []
    viewport: Viewport | None = None
    settle_ms: int = 0
    after_ms: int = 0

    command: str | None = None
    args: list[Value] = []
    stdin: Value = None
    inputs: dict[str, Value] = {}
    env: dict[str, Value] = {}
    timeout_seconds: float | None = None

    stub: str | None = None
    read: str | None = None

    @property
    def kind(self) -> ActionKind:
        if self.path is not None:
            return ActionKind.HTTP
        if self.command is not None:
            return ActionKind.COMMAND
        if self.stub is not None:
            return ActionKind.STUB
        return ActionKind.READ if self.read is not None else ActionKind.PAGE
