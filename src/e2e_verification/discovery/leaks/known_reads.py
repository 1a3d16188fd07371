"""The reads that a profile itself names, as surfaces of a scan."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import parse_qsl

from e2e_verification.checks.collect import access_jobs, api_probe_jobs, probe_jobs
from e2e_verification.discovery.crawl.links import SEARCH_PARAMETER
from e2e_verification.documents.models.action_kinds import HTTP, HttpKeys
from e2e_verification.documents.models.actions import Action
from e2e_verification.documents.models.base import keys_of
from e2e_verification.documents.models.checks import AccessRow
from e2e_verification.documents.risk import Risk
from e2e_verification.documents.values import Json, as_text, literal, map_texts, names_in
from e2e_verification.drivers.errors import CHECK_ERRORS
from e2e_verification.drivers.http.build import build_url
from e2e_verification.drivers.target import Target
from e2e_verification.drivers.variables import VariableScope
from e2e_verification.evidence.redaction.redactor import Redactor

_OF_THE_ROLE = ("token", "role", "totp", "account.")


@dataclass(frozen=True)
class KnownRead:
    """A read with the values that its check gave it."""

    action: Action
    scope: VariableScope

    @property
    def url(self) -> str | None:
        """Its address, if a plain GET of that is all there is to it."""
        action = self.action
        is_plain = action.method == "GET" and not (action.graphql or action.headers or action.from_form)
        is_plain &= not any(name.startswith(_OF_THE_ROLE) for name in names_in([action.path, action.query]))
        address, base = (action.route, "web") if action.route else (action.path, action.base)
        with suppress(*CHECK_ERRORS):
            return str(build_url(address, base, action.query, self.scope)) if address and is_plain else None
        return None

    def carries_a_secret(self, redactor: Redactor) -> bool:
        """Say whether it sends somebody's credentials itself, so that its answer would be no other role's."""
        action = self.action
        sent = [action.path, action.route, action.query, action.headers, action.fields_sent, action.text]
        for name in (name for name in names_in(sent) if not name.startswith(_OF_THE_ROLE)):
            with suppress(*CHECK_ERRORS):
                if redactor.scrub_values(value := as_text(self.scope(name))) != value:
                    return True
        named = (*action.headers, *action.query, *dict(parse_qsl((action.path or "").partition("?")[2])))
        return bool(action.sign) or any(map(redactor.is_secret_name, named))

    def as_row(self, roles: list[str], term: str = "") -> AccessRow | None:
        """Return it as a row for these roles. With a `term`, that is searched for; None if it takes none."""
        action = self.action
        keys = {key: getattr(action, key) for key in (*keys_of(HttpKeys), "risk")}
        if action.kind is not HTTP:
            return None
        if term:
            searched = {key: _with_term(keys[key], term) for key in ("body", "form", "variables", "query")}
            if all(value == keys[key] for key, value in searched.items()):
                return None
            keys |= searched
        with suppress(*CHECK_ERRORS):
            names = (name for name in names_in([*keys.values()]) if not name.startswith(_OF_THE_ROLE))
            values = {name: map_texts(self.scope(name), literal) for name in names}
            return AccessRow.model_construct(
                None, **keys | {"risk": action.declared_risk}, allow=roles, for_each=[values]
            )
        return None


def reads_of(target: Target) -> Iterator[KnownRead]:
    """Yield the reads and exports of the profile's access rows and probes, as each role makes them."""
    profile = target.profile
    jobs = (*access_jobs(target, profile.access), *api_probe_jobs(target), *probe_jobs(target, profile.browser_probes))
    for task in (task for job in jobs for task in job.tasks):
        if task.risk in (Risk.READ_ONLY, Risk.DOWNLOAD) and (task.check.kind is HTTP or task.check.route):
            yield KnownRead(task.check, VariableScope(target.variables, task.role, bindings=task.bindings))


def _with_term(written: Json, term: str, name: str = "") -> Json:
    if isinstance(written, dict):
        return {key: _with_term(value, term, key) for key, value in written.items()}
    return literal(term) if isinstance(written, str) and SEARCH_PARAMETER.fullmatch(name) else written
