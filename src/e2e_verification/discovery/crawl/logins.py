"""Logs every role in, and settles with whose credentials the API and the pages are tried."""

from dataclasses import dataclass, field

from e2e_verification.discovery.crawl.surfaces import SurfaceKind
from e2e_verification.documents.models.profile import Role
from e2e_verification.drivers.addresses import BaseKind
from e2e_verification.drivers.browser.locate import describe_browser
from e2e_verification.drivers.errors import Blocked
from e2e_verification.drivers.target import Target

_BASES: dict[SurfaceKind, BaseKind] = {SurfaceKind.API: "api", SurfaceKind.PAGE: "web"}


@dataclass
class CrawlLogins:
    bases: dict[SurfaceKind, str]
    no_browser: str = ""  # Why pages are read without one.
    api_by_browser: bool = False
    shut_out: dict[str, str] = field(default_factory=dict)  # Roles that cannot log in to the pages, and why.
    landings: list[str] = field(default_factory=list)


async def log_in_roles(target: Target) -> CrawlLogins:
    """Raises Blocked rather than draft a matrix that lacks a role."""
    endpoints = {kind: target.endpoint(name) for kind, name in _BASES.items()}
    await target.preflight(endpoints.values(), dns=True, tcp=True)
    given = [kind for kind, endpoint in endpoints.items() if endpoint.url] or [SurfaceKind.API]
    entrances = CrawlLogins({kind: target.base(_BASES[kind]) for kind in given})
    members = [role for role in target.profile.roles if role.account]
    entrances.api_by_browser = bool(members) and not any(role.api_login or target.profile.api_login for role in members)
    for role in members:
        await target.http_session(role, "browser" if entrances.api_by_browser else "api").ensure()
    entrances.no_browser = _why_no_browser(target, entrances, members)
    for role in [] if entrances.no_browser else members:
        await _log_in_to_pages(target, role, entrances)
    if members and len(entrances.shut_out) == len(members):
        entrances.no_browser, entrances.shut_out = entrances.shut_out[members[0].name], {}
    return entrances


def _why_no_browser(target: Target, entrances: CrawlLogins, members: list[Role]) -> str:
    if SurfaceKind.PAGE not in entrances.bases:
        return "the profile has no web_base"
    able = (
        role.browser_login or target.profile.browser_login or (role.account and role.account.storage_state_env)
        for role in members
    )
    if members and not any(able):
        return "the profile has no browser_login"
    browser = describe_browser(target.operator.environ)
    return "" if browser.usable else browser.advice


async def _log_in_to_pages(target: Target, role: Role, entrances: CrawlLogins) -> None:
    from e2e_verification.drivers.browser.session import browser_session

    try:
        await target.http_session(role, "browser").ensure()
    except Blocked as refused:
        entrances.shut_out[role.name] = str(refused)
    else:
        entrances.landings += filter(None, [browser_session(target, role).landing])
