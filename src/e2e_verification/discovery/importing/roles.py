"""Drafts the role of a new profile, with an environment variable for each credential that the requests had."""

from collections import Counter
from collections.abc import Sequence

from e2e_verification.discovery.importing.placeholders import variable_for
from e2e_verification.discovery.importing.probes import DraftedProbe
from e2e_verification.documents.values import Json
from e2e_verification.evidence.redaction.credentials import CSRF_NAME

_SCHEMES = ("Basic", "Bearer", "Token", "JWT", "ApiKey")


def drafted_role(name: str, probes: Sequence[DraftedProbe]) -> dict[str, Json]:
    """Return a role that sends what the reads were sent with, or the writes if there are no reads."""
    telling = [each for each in probes if not each.mutates] or probes
    sent = Counter(
        (header.title(), _scheme_of(value))
        for probe in telling
        for header, value in probe.credentials
        if not CSRF_NAME.search(header) or header.lower() == "token"
    )
    schemes = dict(pair for pair, _ in reversed(sent.most_common()))
    # A browser sends its cookies along, whether they count or not.
    names = ({header.lower() for header, _ in probe.credentials} for probe in telling)
    if not any("cookie" in each and "authorization" not in each for each in names):
        schemes.pop("Cookie", None)
    role: dict[str, Json] = {"name": name}
    if schemes.get("Authorization") == "Basic":
        del schemes["Authorization"]
        role["account"] = {"id_env": variable_for("login id"), "password_env": variable_for("login password")}
        role["api_login"] = {"type": "basic"}
    if schemes:
        role["headers"] = {header: _from_a_variable(header, scheme) for header, scheme in sorted(schemes.items())}
    return role


def _scheme_of(value: str) -> str:
    return next((each for each in _SCHEMES if value.partition(" ")[0].lower() == each.lower()), "")


def _from_a_variable(header: str, scheme: str) -> str:
    variable = variable_for("login token" if scheme and header == "Authorization" else header.removeprefix("X-"))
    return f"{scheme} ${{env:{variable}}}".strip()
