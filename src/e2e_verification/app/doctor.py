"""`doctor`: is this machine, this profile and this target fit for a run?"""

import asyncio
import os
import platform
import shutil
from collections import Counter
from collections.abc import Awaitable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import httpx
from pydantic import BaseModel

from e2e_verification.app.options import Options
from e2e_verification.checks.logged_in import prove_logged_in
from e2e_verification.documents.models.base import CamelCase
from e2e_verification.documents.models.profile import Profile, Role
from e2e_verification.drivers.auth.http_session import HttpSession, http_session
from e2e_verification.drivers.auth.session import Session
from e2e_verification.drivers.browser.locate import describe_browser
from e2e_verification.drivers.endpoints import Endpoint, connect, in_container, look_up
from e2e_verification.drivers.errors import CHECK_ERRORS, Blocked
from e2e_verification.drivers.http.transport import proxy_for
from e2e_verification.drivers.target import Target
from e2e_verification.drivers.urls import origin_of
from e2e_verification.engine.run import Progress
from e2e_verification.evidence.redaction.redactor import Redactor
from e2e_verification.evidence.verdicts import Verdict
from e2e_verification.loading.traversal import every_check
from e2e_verification.reports.wording import one_line

if TYPE_CHECKING:
    from e2e_verification.discovery.init.fixes import LoginKind, LoginOutcome

Health = Literal["PASS", "WARN", "BLOCKED"]

_NO_WHOAMI = "it has no `whoami`, so a refusal cannot always be told from a dead session"
_NO_BROWSER_LOGIN = "it takes its session from the browser's login, which failed"
_STOPPED = "the guard stops a request that the pages send by themselves"


class Runtime(BaseModel):
    """The machine, as `doctor` prints it."""

    system: str
    machine: str
    python: str
    in_container: bool
    docker_cli: bool
    docker_socket: bool
    playwright: str | None
    chromium: str | None
    source_revision: str
    proxy: str | None
    ca: str


class Remedy(BaseModel):
    """A line to paste into the profile, and where."""

    place: str
    line: str


class HealthCheck(BaseModel):
    """One line of `doctor`'s findings."""

    status: Health
    check: str
    detail: str
    fixes: list[Remedy] = []

    def lines(self) -> Iterator[str]:
        """Yield it as the terminal shows it. A fix has a line to itself, so that it can be copied."""
        yield f"{self.status:<8}{self.check}: {one_line(self.detail, 900)}"
        for fix in self.fixes:
            yield from (f"        Put this {one_line(fix.place, 200)}:", f"          {fix.line}")


class Diagnosis(CamelCase):
    """All that `doctor` prints."""

    runtime: Runtime
    target_mode: str
    host_alias: str
    endpoints: list[Endpoint]
    checks: list[HealthCheck]
    summary: dict[str, int]

    def text(self) -> str:
        """Return it as the terminal shows it."""
        facts = [f"{name:<16} {'none' if value is None else value}" for name, value in self.runtime]
        checks = [line for each in self.checks for line in each.lines()]
        counts = ", ".join(f"{count} {name}" for name, count in self.summary.items())
        return "\n".join([*facts, f"{'target_mode':<16} {self.target_mode}", "", *checks, "", counts])


def diagnose(options: Options, *, connect: bool, login: bool, progress: Progress = lambda *_: None) -> Diagnosis:
    """Check the machine, the profile's addresses and credentials, and if asked each role's login."""
    redactor = Redactor()
    target = options.profile_target(redactor)
    endpoints = [each for each in target.addresses.endpoints if _is_given(each, target)]
    checks = asyncio.run(_examine(target, endpoints, progress, tcp=connect or login, login=login))
    checks += [_evidence_directory(options.run_dir, target), *_browser(target)]
    for check in checks:
        check.detail = redactor.scrub(check.detail)
    counts = Counter(check.status.lower() for check in checks)
    return Diagnosis(
        runtime=_runtime(target),
        target_mode=target.addresses.addressing.mode,
        host_alias=target.addresses.addressing.host_alias,
        endpoints=endpoints,
        checks=checks,
        summary={name: counts[name] for name in ("pass", "warn", "blocked")},
    )


def _is_given(endpoint: Endpoint, target: Target) -> bool:
    # A base that is neither set nor needed is no finding.
    profile = target.profile
    if not endpoint.source.startswith("config:defaults") or getattr(profile.defaults, f"{endpoint.kind}_base"):
        return True
    if any(getattr(role, f"{endpoint.kind}_base") for role in profile.roles):
        return False
    if endpoint.kind == "web":
        return _needs_browser(profile)
    return any(check.path and check.base == "api" for check in (each.check for each in every_check(profile)))


def _needs_browser(profile: Profile) -> bool:
    pages = any(check.route for check in (each.check for each in every_check(profile)))
    return pages or bool(profile.browser_probes) or any(role.menus or role.routes for role in profile.roles)


def _runtime(target: Target) -> Runtime:
    environ, tls = target.settings.environ, target.profile.defaults.tls
    browser = describe_browser(environ)
    urls = [each.url for each in target.addresses.endpoints if each.url] or [
        "https://example.invalid",
        "http://example.invalid",
    ]
    proxy = next(filter(None, (proxy_for(httpx.URL(url), environ) for url in urls)), None)
    store = environ.get("SSL_CERT_FILE") or environ.get("SSL_CERT_DIR") or "certifi"
    return Runtime(
        system=platform.system(),
        machine=platform.machine(),
        python=platform.python_version(),
        in_container=in_container(),
        docker_cli=shutil.which("docker") is not None,
        docker_socket=Path("/var/run/docker.sock").exists(),
        playwright=browser.playwright,
        chromium=browser.chromium,
        source_revision=environ.get("E2E_SOURCE_SHA", "unknown"),
        proxy=origin_of(proxy) if proxy else None,
        ca="not verified" if tls and not tls.verify else f"{store} and {tls.ca_file}" if tls and tls.ca_file else store,
    )


async def _examine(
    target: Target, endpoints: list[Endpoint], progress: Progress, *, tcp: bool, login: bool
) -> list[HealthCheck]:
    checks = [check for endpoint in endpoints for check in await _endpoint(endpoint, target, tcp=tcp)]
    checks += [check for role in target.profile.roles for check in _credentials(role, target)]
    warnings = [*map(str, target.loaded.warnings), *target.warnings]
    checks += [HealthCheck(status="WARN", check="profile", detail=warning) for warning in warnings]
    try:
        if login:
            checks += await _try_logins(target, progress)
    finally:
        await target.resources.close()
    return checks


async def _endpoint(endpoint: Endpoint, target: Target, *, tcp: bool) -> list[HealthCheck]:
    status: Health = "BLOCKED" if endpoint.blockers else "WARN" if endpoint.warnings else "PASS"
    detail = "; ".join(endpoint.blockers or endpoint.warnings) or f"{endpoint.url} ({endpoint.source})"
    checks = [HealthCheck(status=status, check=f"endpoint:{endpoint.kind}", detail=detail)]
    if endpoint.blockers:
        return checks
    if endpoint.url.startswith("https:"):
        checks.append(
            await _tried(f"tls:{endpoint.kind}", "the certificate files can be read", _read_tls_files(target))
        )
    # Behind a proxy, only the proxy need be within reach.
    url = proxy_for(httpx.URL(endpoint.url), target.settings.environ) or httpx.URL(endpoint.url)
    checks.append(await _tried(f"dns:{endpoint.kind}", f"{url.host} resolves", look_up(url)))
    if tcp and checks[-1].status == "PASS":
        checks.append(await _tried(f"tcp:{endpoint.kind}", f"{origin_of(url)} accepts connections", connect(url)))
    return checks


async def _read_tls_files(target: Target) -> None:
    _ = target.client.transports.ssl_context


async def _tried(name: str, success: str, attempt: Awaitable[None]) -> HealthCheck:
    try:
        await attempt
    except CHECK_ERRORS as error:
        return HealthCheck(status="BLOCKED", check=name, detail=str(error))
    return HealthCheck(status="PASS", check=name, detail=success)


def _credentials(role: Role, target: Target) -> Iterator[HealthCheck]:
    profile, account = target.profile, role.account
    if account is None or not (role.api_login or role.browser_login or profile.api_login or profile.browser_login):
        return
    environ: Mapping[str, str] = target.settings.environ
    parts = {"id": (account.id_env, account.id), "password": (account.password_env, None)}
    if account.storage_state_env:
        parts = {"storage-state": (account.storage_state_env, None)}
    for part, (variable, literal) in parts.items():
        if variable or literal:
            there = bool(environ.get(variable or "") or literal)
            written = literal and not environ.get(variable or "")
            detail = "in the profile" if written else f"{variable} is {'set' if there else 'not set'}"
            yield HealthCheck(
                status="PASS" if there else "BLOCKED", check=f"credential:{role.name}:{part}", detail=detail
            )


async def _try_logins(target: Target, progress: Progress) -> list[HealthCheck]:
    checks: list[HealthCheck] = []
    answered: set[object] = set()  # Roles that share their logins and their trouble get one answer.
    for done, role in enumerate(target.profile.roles):
        progress("logins", done, len(target.profile.roles))
        rows: dict[LoginKind, HealthCheck] = {}
        outcomes: dict[LoginKind, LoginOutcome] = {}
        sessions = dict(_sessions(role, target))
        for kind, session in sessions.items():
            row = rows[kind] = await _tried(f"login:{role.name}:{kind}", "logged in", _proven(session))
            proven = session.whoami or _borrows_cookies(session)
            if row.status == "BLOCKED":
                outcomes[kind] = "rejected" if session.rejection else "failed"
            else:
                outcomes[kind] = "proven" if proven else "without whoami"
        if _lacks_the_browsers_login(sessions):
            rows["api"].detail = _NO_BROWSER_LOGIN
        checks += rows.values()
        trouble = (id(role.api_login), id(role.browser_login), id(role.whoami), *outcomes.items())
        if set(outcomes.values()) <= {"proven"} or trouble in answered or not _has_its_account(role, target):
            continue
        from e2e_verification.discovery.init.fixes import FixFinder

        fixes = await FixFinder(target, role, outcomes).fixes()
        if fixes or all(row.status == "PASS" for row in rows.values()):
            answered.add(trouble)
        for kind, row in rows.items():
            own = [Remedy(place=fix.place, line=fix.line) for fix in fixes if fix.login == kind]
            if row.status == "BLOCKED":
                row.fixes = own
            elif own:
                detail = _STOPPED if outcomes[kind] == "proven" else _NO_WHOAMI
                checks.append(HealthCheck(status="WARN", check=f"profile:{kind}_login", detail=detail, fixes=own))
    return checks


def _borrows_cookies(session: Session) -> bool:
    """Return whether a session has the browser's cookies, and with them the browser's proof."""
    return isinstance(session, HttpSession) and session.login.type == "browser" and not session.login.token_from


def _lacks_the_browsers_login(sessions: Mapping["LoginKind", Session]) -> bool:
    """Return whether the API's login is the browser's, and that has never succeeded. Its own line says why."""
    api, browser = sessions.get("api"), sessions.get("browser")
    return (
        isinstance(api, HttpSession) and api.login.type == "browser" and browser is not None and not browser.generation
    )


def _has_its_account(role: Role, target: Target) -> bool:
    return all(each.status == "PASS" for each in _credentials(role, target))


def _sessions(role: Role, target: Target) -> Iterator[tuple["LoginKind", Session]]:
    if role.account and (role.api_login or target.profile.api_login):
        yield "api", http_session(target, role)
    if role.account and (role.browser_login or target.profile.browser_login):
        from e2e_verification.drivers.browser.session import browser_session

        yield "browser", browser_session(target, role)


async def _proven(session: Session) -> None:
    """Log in, and raise Blocked if the `whoami` that holds would hold for anybody."""
    await session.ensure()
    if session.whoami and isinstance(doubt := await prove_logged_in(session.in_use), Verdict):
        raise Blocked(doubt.reason)


def _evidence_directory(given: Path | None, target: Target) -> HealthCheck:
    path = given or target.evidence_folder
    nearest = next(each for each in (path.absolute(), *path.absolute().parents) if each.exists())
    writable = nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)
    detail = f"{path} can be written" if writable else f"{path} cannot be written; set E2E_EVIDENCE_DIR or --run-dir"
    return HealthCheck(status="PASS" if writable else "BLOCKED", check="evidence-directory", detail=detail)


def _browser(target: Target) -> Iterator[HealthCheck]:
    if _needs_browser(target.profile):
        browser = describe_browser(target.settings.environ)
        for name, found in (("playwright-package", browser.playwright), ("chromium", browser.chromium)):
            yield HealthCheck(status="PASS" if found else "BLOCKED", check=name, detail=found or browser.advice)
