"""What an action is given, and what it hands back."""

import html
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from urllib.parse import unquote

from e2e_verification.checks.context import StepContext
from e2e_verification.documents.models.checks import Denied
from e2e_verification.documents.models.profile import Role
from e2e_verification.documents.values import Json, Lookup, render_text
from e2e_verification.drivers.auth.session import Session
from e2e_verification.drivers.guard import Permit
from e2e_verification.drivers.resources import Resources
from e2e_verification.drivers.target import Target
from e2e_verification.drivers.variables import VariableScope
from e2e_verification.evidence.records import Artifact
from e2e_verification.expect.observation import Comparison, Observation

_JSON_ESCAPES = re.compile(r"""\\(?:u([0-9a-fA-F]{4})|(["\\/']))""")


@dataclass(slots=True)
class ActionContext:
    context: StepContext
    target: Target
    scope: VariableScope
    permit: Permit
    resources: Resources  # The scenario's own: its open pages, its working directory.
    check_id: str
    forgery: str | None = None
    outsider: bool = False  # An access cell of a role that must be refused: nothing is worth waiting for.

    @property
    def role(self) -> Role | None:
        return self.scope.role


@dataclass(slots=True)
class AccessSignals:
    """How far a role got, for an access verdict."""

    status: int
    redirects: list[str] = field(default_factory=list)  # Absolute URLs that it was sent on to.
    login_form: bool = False
    proof_seen: bool = False
    control_visible: bool | None = None
    data_refused: bool = False  # A page whose own data request was refused, and that shows nothing in its place.
    at_login_page: bool = False  # The login page is what was asked for, so its form is no refusal.


@dataclass(slots=True)
class ActionResult:
    subject: str
    seen: Observation
    comparisons: list[Comparison]
    url: str = ""
    session: Session | None = None
    generation: int = 0
    refused: bool = False  # It looks like what a dead session would get, so the session must be confirmed.
    reach: AccessSignals | None = None  # For an access row.
    blocked: str = ""  # Why the comparisons count for nothing.
    review: str = ""  # Why it is at best REVIEW.
    usability: list[str] | None = None  # What a person would stumble on; None when it was not assessed.
    artifacts: list[Artifact] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    measurements: dict[str, Json] = field(default_factory=dict)
    # Called only when the check does not pass: masks what the exchange revealed, and gives its `curl` line.
    explain: Callable[[], str] | None = None

    @property
    def holds(self) -> bool:
        return not self.blocked and all(each.holds for each in self.comparisons)


def contains_text(needle: str, texts: Iterable[str]) -> bool:
    """Whether the text is in any of these, as it stands or escaped for HTML, JSON or a URL."""
    return any(
        needle in text or needle in html.unescape(text) or needle in _json_unescaped(text) or needle in unquote(text)
        for text in texts
    )


def _json_unescaped(text: str) -> str:
    halves = _JSON_ESCAPES.sub(lambda found: found[2] or chr(int(found[1], 16)), text)
    return halves.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def refusal_text_in(denied: Denied, text: str, lookup: Lookup) -> str | None:
    return next((each for each in denied.text if contains_text(render_text(each, lookup), [text])), None)
