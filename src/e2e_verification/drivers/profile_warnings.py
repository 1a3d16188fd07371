"""Warnings about a profile that can be given only once its bases and credentials are known."""

import os
from collections.abc import Hashable, Iterator
from contextlib import suppress
from urllib.parse import urlsplit

import httpx

from e2e_verification.documents.models.profile import Profile, Role
from e2e_verification.documents.values import Json, Unresolved, as_text, render
from e2e_verification.drivers.addresses import BASE_KINDS, Addresses
from e2e_verification.drivers.endpoints import BaseKind
from e2e_verification.drivers.errors import Blocked
from e2e_verification.drivers.urls import is_absolute
from e2e_verification.drivers.variables import Variables
from e2e_verification.evidence.redaction.redactor import Redactor
from e2e_verification.expect.http import path_matches
from e2e_verification.loading.traversal import every_check


def rules_that_lack_the_base(addresses: Addresses) -> Iterator[str]:
    """Yield a warning for each `risks` rule that fits no check, but would with the base's path before it."""
    written = _written_paths(addresses.profile) if addresses.profile.risks else []
    kinds = {kind for kind, _ in written}
    prefixes = {kind: httpx.URL(addresses.endpoint(kind).url or "").path.rstrip("/") for kind in kinds}
    for rule in addresses.profile.risks:
        meant = next((kind for kind, path in written if prefixes[kind] and path_matches(rule.path, path)), None)
        if meant and not any(path_matches(rule.path, prefixes[kind] + path) for kind, path in written):
            whole = prefixes[meant] + rule.path
            advice = f"a rule is about the whole path, so this fits no check; did you mean {whole}?"
            yield str(rule.source.problem(advice, "path"))


def missing_bases(addresses: Addresses) -> Iterator[str]:
    """Yield a warning for the first check that needs a base which nothing sets."""
    profile = addresses.profile
    roles = {role.name: role for role in profile.roles}
    unset = {
        kind for kind in BASE_KINDS if not (addresses.endpoint(kind).url or getattr(profile.defaults, f"{kind}_base"))
    }
    for placed in every_check(profile) if unset else ():
        check = placed.check
        kind, address = (check.base, check.path) if check.path else ("web", check.route)
        if kind in unset and address and not is_absolute(address) and not address.startswith("${"):
            endpoints = (addresses.endpoint(kind, roles.get(name)) for name in placed.roles(profile))
            if addresses.endpoint(kind) in endpoints:
                unset.remove(kind)
                yield str(check.source.problem(f"would be BLOCKED: {addresses.endpoint(kind).blockers[0]}"))


def _written_paths(profile: Profile) -> list[tuple[BaseKind, str]]:
    placed = every_check(profile)
    actions = [action for each in placed for action in (each.check, *each.check.further_actions.values())]
    paths: list[tuple[BaseKind, str]] = [(each.base, each.path) for each in actions if each.path]
    paths += [("web", each.route) for each in actions if each.route]
    return sorted({(kind, path.partition("?")[0]) for kind, path in paths if path.startswith("/")})


def bases_on_different_systems(addresses: Addresses) -> Iterator[str]:
    """Yield a warning if the profile has both bases at one origin, and only one was pointed at another system."""
    defaults, (api, web) = addresses.profile.defaults, map(addresses.endpoint, BASE_KINDS)
    written = {urlsplit(each)[:2] for each in (defaults.api_base or "", defaults.web_base or "")}
    moved = [each for each in (api, web) if not each.source.startswith("config:")]
    if len(written) == len(moved) == 1 and api.url and web.url and urlsplit(api.url)[:2] != urlsplit(web.url)[:2]:
        kept = web if moved[0] is api else api
        yield (
            f"the {moved[0].kind} base is now {moved[0].url}, but the {kept.kind} base is still the profile's, "
            f"{kept.url}; if that is another system, set E2E_{kept.kind.upper()}_BASE too"
        )


def shared_accounts(variables: Variables, addresses: Addresses, redactor: Redactor) -> Iterator[str]:
    """Yield a warning for each role that has an earlier role's credentials at the same bases."""
    first: dict[Hashable, Role] = {}
    for role in variables.profile.roles:
        bases = tuple(addresses.endpoint(kind, role).url for kind in BASE_KINDS)
        for key, what, value in _credentials(role, variables, redactor):
            if (earlier := first.setdefault((bases, what, value), role)) is not role:
                doubt = f"so what passes for {role.name} may only be true of {earlier.name}; give each its own"
                yield str(role.source.problem(f"{role.name} has the same {what} as {earlier.name}, {doubt}", key))


def _credentials(role: Role, variables: Variables, redactor: Redactor) -> Iterator[tuple[str, str, Hashable]]:
    """Yield the key, the noun and the value of each of a role's credentials."""

    def value_of(variable: str | None) -> str | None:
        return variable and (variables.environ.get(variable) or f"${variable}")

    if account := role.account:
        if state := value_of(account.storage_state_env):
            yield "account", "saved state", os.path.realpath(state)
        name = variables.environ.get(account.id_env or "") or account.id or value_of(account.id_env)
        if who := name or value_of(account.password_env):  # An API key needs no name.
            yield "account", "account", (who.casefold(), account.mode, account.mode_selector)
    headers = {name.lower(): _sent(value, role, variables) for name, value in role.headers.items()}
    secret = {
        (name, text)
        for name, text in headers.items()
        if redactor.is_secret_field(name, text) or redactor.scrub_values(text) != text
    }
    if secret:
        yield "headers", "secret headers", frozenset(secret)


def _sent(value: Json, role: Role, variables: Variables) -> str:
    with suppress(Unresolved, Blocked):
        return as_text(render(value, variables.scope(role)))
    return f"{role.name}: unknown"
