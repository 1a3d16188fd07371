"""Logs every role in, and settles with whose credentials the API and the pages are tried."""

import asyncio
from dataclasses import dataclass, field

from e2e_verification.discovery.crawl.surfaces import SurfaceKind
from e2e_verification.documents.models.profile import Role
from e2e_verification.drivers.auth.http_session import http_session
from e2e_verification.drivers.browser.locate import describe_browser
from e2e_verification.drivers.endpoints import BaseKind
from e2e_verification.drivers.errors import Blocked
from e2e_verification.drivers.target import Target

_BASES: dict[SurfaceKind, BaseKind] = {SurfaceKind.API: "api", SurfaceKind.PAGE: "web"}


@dataclass
class CrawlLogins:
    """What logging the roles in for a crawl found out."""

    bases: dict[SurfaceKind, str]
    no_browser: str = ""  # Why pages are read without one.
    api_by_browser: bool = False
    shut_out: dict[str, str] = field(default_factory=dict)  # Roles that cannot log in to the pages, and why.
    landings: list[str] = field(default_factory=list)


async def log_in_roles(target: Target) -> CrawlLogins:
    """Log every role in for a crawl. Raises Blocked rather than draft a matrix that lacks a role."""
    endpoints = {kind: target.addresses.endpoint(name) for kind, name in _BASES.items()}
    await target.addresses.preflight(endpoints.values(), dns=True, tcp=True)
    given = [kind for kind, endpoint in endpoints.items() if endpoint.url] or [SurfaceKind.API]
    logins = CrawlLogins({kind: target.addresses.base(_BASES[kind]) for kind in given})
    members = [role for role in target.profile.roles if role.account]
    logins.api_by_browser = bool(members) and not any(role.api_login or target.profile.api_login for role in members)
    for role in members:
        await http_session(target, role, "browser" if logins.api_by_browser else "api").ensure()
    logins.no_browser = _why_no_browser(target, logins, members)
    if not logins.no_browser:
        await asyncio.gather(*(_log_in_to_pages(target, role, logins) for role in members))
    logins.landings.sort()  # Whichever login ended first.
    if members and len(logins.shut_out) == len(members):
        logins.no_browser, logins.shut_out = logins.shut_out[members[0].name], {}
    return logins


def _why_no_browser(target: Target, logins: CrawlLogins, members: list[Role]) -> str:
    if SurfaceKind.PAGE not in logins.bases:
        return "the profile has no web_base"
    able = (
        role.browser_login or target.profile.browser_login or (role.account and role.account.storage_state_env)
        for role in members
    )
    if members and not any(able):
        return "the profile has no browser_login"
    browser = describe_browser(target.settings.environ)
    return "" if browser.usable else browser.advice


async def _log_in_to_pages(target: Target, role: Role, logins: CrawlLogins) -> None:
    from e2e_verification.drivers.browser.session import browser_session

    try:
        await http_session(target, role, "browser").ensure()
    except Blocked as refused:
        logins.shut_out[role.name] = str(refused)
    else:
        logins.landings += filter(None, [browser_session(target, role).landing])
