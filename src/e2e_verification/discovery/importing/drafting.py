"""From the requests of a file to probes, with the settings that they need."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import cast

from e2e_verification.discovery.importing.bases import BasedPath, Bases, is_unknown, site_of
from e2e_verification.discovery.importing.bodies import Payload, payloads_of
from e2e_verification.discovery.importing.credentials import CredentialFilter
from e2e_verification.discovery.importing.headers import chosen_headers
from e2e_verification.discovery.importing.placeholders import as_written
from e2e_verification.discovery.importing.probes import DraftedProbe, ProbeDrafter
from e2e_verification.discovery.importing.roles import drafted_role
from e2e_verification.discovery.importing.saved import SavedFile
from e2e_verification.discovery.importing.selection import ImportSelection, Omission, select
from e2e_verification.discovery.importing.summary import LeftOut, NotCarried
from e2e_verification.documents.errors import InvalidInput
from e2e_verification.documents.models.profile import Role
from e2e_verification.documents.values import Json, Unresolved, render_url
from e2e_verification.drivers.addresses import BASE_KINDS
from e2e_verification.drivers.endpoints import BaseKind
from e2e_verification.drivers.errors import Blocked
from e2e_verification.drivers.target import Target
from e2e_verification.drivers.urls import join

MOST_PROBES = 5_000
_ANONYMOUS = "anonymous"


@dataclass
class ImportDraft:
    """All that is drafted from one file."""

    probes: list[DraftedProbe]  # The reads come first.
    left_out: list[LeftOut]
    lost: list[str]  # Of the file as a whole.
    notes: list[str] = field(default_factory=list)
    settings: dict[str, Json] = field(default_factory=dict)  # The keys of a new profile.

    @property
    def routes(self) -> list[str]:
        return sorted({each.route for each in self.probes} - {""})

    @property
    def not_carried(self) -> list[NotCarried]:
        probes: dict[str, list[str]] = {what: [] for what in self.lost}
        for probe in self.probes:
            faults = [f"a probe that is not valid, and so is a comment: {probe.fault}"] if probe.fault else []
            headers = [f"the credential in the header {name}" for name, _ in probe.credentials]
            for what in dict.fromkeys([*headers, *probe.lost, *faults]):
                probes.setdefault(what, []).append(str(probe.keys["id"]))
        return [NotCarried(what=what, probes=ids) for what, ids in probes.items()]


def draft_from(
    saved: SavedFile, target: Target, role: Role, credentials: CredentialFilter, id_prefix: str
) -> ImportDraft:
    """Draft the probes of a file for a target's profile, or for a new one if the target has none."""
    payloads = [payloads_of(request) for request in saved.requests]
    _learn_secrets(saved, payloads, credentials)
    selection = select(saved, payloads, _given_bases(target, role), target.addresses.login_paths)
    if len(selection.kept) > MOST_PROBES:
        raise InvalidInput(f"the file has more than the limit of {MOST_PROBES:,} different requests; save fewer")
    profile, is_new = target.profile, not target.profile.roles
    used = list(dict.fromkeys(each.place for each in selection.kept if each.payload.graphql))
    endpoints = _new_endpoints(used, credentials) if is_new else dict(_declared(used, selection.bases, target, role))
    without_login = (each.name for each in profile.roles if not (each.account or each.headers))
    anonymous = _ANONYMOUS if is_new else next(without_login, role.name)
    taken = {each.id for each in (*profile.api_probes, *profile.browser_probes)}
    drafter = ProbeDrafter(target, selection.bases, credentials, role, anonymous, endpoints, id_prefix, taken)
    probes = sorted(filter(None, map(drafter.draft, selection.kept)), key=lambda each: each.mutates)
    selection.omitted[Omission.DROPPED] = len(selection.kept) - len(probes)
    lost = [credentials.shown(each) for each in saved.lost]
    draft = ImportDraft(probes, list(_left_out(selection, credentials)), lost)
    draft.notes += _about_the_bases(selection.bases, credentials)
    draft.notes += _about_the_logins(probes, role, is_new=is_new)
    if is_new:
        draft.settings = _new_settings(selection.bases, role, probes, endpoints)
    elif undeclared := _new_endpoints([each for each in used if each not in endpoints], credentials):
        listed = ", ".join(undeclared.values())
        draft.notes.append(f"GraphQL at {listed} is drafted as plain requests, as the profile's `graphql` lacks it.")
    return draft


def _learn_secrets(saved: SavedFile, payloads: Sequence[Sequence[Payload]], credentials: CredentialFilter) -> None:
    # From every request, since what a login was given may stand in any other, under any name.
    credentials.learn(saved.secrets)
    credentials.learn_cookies(saved.cookies)
    for request, carried in zip(saved.requests, payloads, strict=True):
        credentials.learn_from(request, carried, chosen_headers(request))


def _given_bases(target: Target, role: Role) -> dict[BaseKind, str]:
    endpoints = [target.addresses.endpoint(kind, role if role.name in target.roles else None) for kind in BASE_KINDS]
    for endpoint in endpoints:
        if not endpoint.original_url and (not endpoint.source.startswith("config:") or _is_set(target, endpoint.kind)):
            raise InvalidInput(f"the {endpoint.kind} base cannot be used: {endpoint.blockers[0]}")
    bases = {each.kind: each.original_url for each in endpoints if each.original_url}
    if target.roles and not bases:
        raise InvalidInput(endpoints[0].blockers[0])
    return bases


def _is_set(target: Target, kind: BaseKind) -> bool:
    return bool(getattr(target.profile.defaults, f"{kind}_base"))


def _new_endpoints(used: Sequence[BasedPath], credentials: CredentialFilter) -> dict[BasedPath, str]:
    return {each: credentials.text(each.path) for each in used}


def _declared(used: Sequence[BasedPath], bases: Bases, target: Target, role: Role) -> Iterator[tuple[BasedPath, str]]:
    """Yield those of these places that are GraphQL endpoints of the profile, each with its `path` there."""
    places = {bases.url_of(each).rstrip("/"): each for each in used}
    for endpoint in target.profile.graphql:
        with suppress(Unresolved, Blocked):
            url = join(bases.urls.get(endpoint.base, ""), render_url(endpoint.path, target.variables.scope(role)))
            if place := places.get(url.rstrip("/")):
                yield place, endpoint.path


def _left_out(selection: ImportSelection, credentials: CredentialFilter) -> Iterator[LeftOut]:
    for reason in Omission:
        if count := selection.omitted[reason]:
            shown = [credentials.shown(each) for each, _ in selection.addresses.get(reason, Counter()).most_common()]
            yield LeftOut(reason=reason.name.lower(), count=count, description=reason.value, addresses=shown)


def _about_the_bases(bases: Bases, credentials: CredentialFilter) -> Iterator[str]:
    for kind, site in bases.sites.items():
        shown = credentials.shown(site.partition("://")[2] if is_unknown(site) else site)
        if site != site_of(bases.urls[kind]):
            yield f"No request went to the given bases, so {shown} is taken for the {kind} base."
        elif is_unknown(site):
            advice = "give it as --api-base, or give the environment as --postman-env"
            yield f"The file has no value for {shown}. If that has a path, the routes lack it; {advice}."


def _about_the_logins(probes: Sequence[DraftedProbe], role: Role, *, is_new: bool) -> Iterator[str]:
    sent = [(name.lower(), value) for probe in probes for name, value in probe.credentials]
    if (logins := Counter(name for name, _ in set(sent))["authorization"]) > 1:
        yield f"The requests had {logins} different credentials. Correct `role` where it was not {role.name}."
    if is_new and not sent:
        advice = "If the application needs a login, import with the --config that `e2e-verify init` writes."
        yield f"The file has no credentials, so {role.name} sends none. {advice}"


def _new_settings(
    bases: Bases, role: Role, probes: Sequence[DraftedProbe], endpoints: Mapping[BasedPath, str]
) -> dict[str, Json]:
    urls = {kind: url.partition("://")[2] if is_unknown(url) else url for kind, url in bases.urls.items()}
    roles: list[Json] = [drafted_role(role.name, probes)]
    if role.name != _ANONYMOUS and any(each.keys["role"] == _ANONYMOUS for each in probes):
        roles.append({"name": _ANONYMOUS})
    graphql = [
        {"path": as_written(path), "base": "web"} if place.base == "web" else as_written(path)
        for place, path in endpoints.items()
    ]
    settings = {"defaults": {f"{kind}_base": as_written(url) for kind, url in urls.items()}, "graphql": graphql}
    return cast(dict[str, Json], {key: value for key, value in settings.items() if value}) | {"roles": roles}
