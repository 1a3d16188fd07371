"""Finds the lines that would fix a role's login, for `doctor`. A password that may be wrong is never sent again."""

from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING, Literal

import httpx

from e2e_verification.discovery.draft.yaml_file import flow
from e2e_verification.discovery.fetch import asks_for_basic, get
from e2e_verification.discovery.init.addresses import address_of, endpoint_name, endpoints_of
from e2e_verification.discovery.init.detect import GATE_PASSWORD
from e2e_verification.discovery.init.seen_login import login_like, sends_a_token, session_of, with_token
from e2e_verification.discovery.init.traffic import Watched
from e2e_verification.discovery.init.whoami import (
    Candidate,
    find_whoami,
    landing_route,
    pages_from,
    seen_in,
    usual_in_api,
)
from e2e_verification.discovery.openapi.logins import ID, PASSWORD
from e2e_verification.discovery.openapi.spec import Node, spec_of
from e2e_verification.documents.models.logins import ApiLogin, BrowserLogin
from e2e_verification.documents.models.profile import Role
from e2e_verification.documents.values import Json, as_text, literal
from e2e_verification.drivers.auth.http_session import http_session
from e2e_verification.drivers.auth.login_forms import is_login_page
from e2e_verification.drivers.browser.locate import describe_browser
from e2e_verification.drivers.errors import CHECK_ERRORS
from e2e_verification.drivers.http.build import build_url
from e2e_verification.drivers.target import Target
from e2e_verification.expect.http import content_type_of

if TYPE_CHECKING:
    from e2e_verification.drivers.browser.session import BrowserSession

LoginKind = Literal["api", "browser"]
LoginOutcome = Literal["proven", "without whoami", "failed", "rejected"]
FAILURES = frozenset({"failed", "rejected"})

_TOKEN_KEYS = ("token_path", "token_from", "send", "expected_status")


@dataclass(frozen=True)
class Fix:
    """A line for the profile, and where it goes."""

    login: LoginKind
    place: str
    line: str

    @classmethod
    def of(cls, login: LoginKind, place: str, key: str, value: Json) -> "Fix":
        """Return the fix that sets one key."""
        return cls(login, place, f"{key}: {flow(value)}")


class FixFinder:
    """Looks at why one role's logins failed, or at what their `whoami` could be."""

    def __init__(self, target: Target, role: Role, outcomes: dict[LoginKind, LoginOutcome]) -> None:
        self._target, self._role, self._outcomes = target, role, outcomes
        self._api = role.api_login or target.profile.api_login
        self._page = role.browser_login or target.profile.browser_login
        self._can_watch = describe_browser(target.settings.environ).usable

    async def fixes(self) -> list[Fix]:
        """Return all that was found before anything went wrong. None of it holds a secret."""
        found = []
        with suppress(*CHECK_ERRORS):
            async for fix in self._search():
                found.append(fix)
        return [each for each in dict.fromkeys(found) if self._target.redactor.scrub_values(each.line) == each.line]

    def _under(self, kind: LoginKind) -> str:
        owner = f"{self._role.name}'s " if getattr(self._role, f"{kind}_login") else ""
        return f"under {owner}{kind}_login"

    def _whoami_fix(self, kind: LoginKind, whoami: Node) -> Fix:
        return Fix.of(
            kind, f"under the role {self._role.name}" if self._role.whoami else self._under(kind), "whoami", whoami
        )

    async def _search(self) -> AsyncIterator[Fix]:
        api, browser = (self._outcomes.get(kind, "proven") for kind in ("api", "browser"))
        if FAILURES & {api, browser} and await self._meets_a_gate():
            gate: Node = {"id": "GATE_USER", "password_env": GATE_PASSWORD}
            place = "under defaults, with the user name of the gate that asks for HTTP Basic"
            yield Fix.of("api" if api in FAILURES else "browser", place, "basic_auth", gate)
            return
        watched = None
        if self._page and self._can_watch and self._page_took_the_password():
            from e2e_verification.discovery.init.watch import watch_login

            watched = await watch_login(self._target, self._role, self._page)
            for fix in self._for_stopped_requests(watched):
                yield fix
            is_stopped = bool(watched.refresh and watched.refresh.stopped)
            is_explained = browser == "failed" and (is_stopped or self._in_browser.setup.has_failed)
            if browser != "proven" and not is_explained and (whoami := await self._page_whoami(watched)):
                yield self._whoami_fix("browser", whoami)
        elif self._page and self._can_watch and browser == "failed":
            for fix in self._for_selectors(self._page, await self._watch_form(self._page)):
                yield fix
        if self._api is None or api == "proven":
            return
        # With HTTP Basic, every read is another try of the password.
        if not watched and (api == "rejected" or (api == "failed" and self._api.type == "basic")):
            return
        if whoami := await self._api_whoami(self._api, watched):
            yield self._whoami_fix("api", whoami)
        elif api in FAILURES and self._page and watched:
            for fix in await self._for_api_login(self._api, await self._watch_form(self._page), watched):
                yield fix

    async def _meets_a_gate(self) -> bool:
        if self._target.profile.defaults.basic_auth or (self._api and self._api.type == "basic" and not self._page):
            return False
        addresses = self._target.addresses
        base = addresses.endpoint("web", self._role).url or addresses.base("api", self._role)
        # An API may offer Basic beside its own login, so only a page's challenge is a gate's.
        reply = await get(self._target, base, page=True)
        return asks_for_basic(reply) and "json" not in content_type_of(reply.headers)

    @property
    def _in_browser(self) -> "BrowserSession":
        from e2e_verification.drivers.browser.session import browser_session

        return browser_session(self._target, self._role)

    def _page_took_the_password(self) -> bool:
        landing = self._in_browser.landing
        return landing is not None and not is_login_page(landing, self._target.addresses.login_paths)

    async def _watch_form(self, login: BrowserLogin) -> Watched:
        from e2e_verification.discovery.init.watch import watch_form

        url = build_url(login.path, "web", {}, self._target.variables.scope(self._role))
        return await watch_form(self._target, str(url), self._role)

    def _for_stopped_requests(self, watched: Watched) -> Iterator[Fix]:
        if watched.refresh and watched.refresh.stopped:
            yield Fix.of("browser", self._under("browser"), "refresh", literal(watched.refresh.url.path))
        declared = endpoints_of(self._target)
        if new := [endpoint_name(url, self._target) for url in watched.graphql if url not in declared]:
            place = "beside the entries of `graphql`" if declared else "at the top level"
            yield (
                Fix("browser", place, f"- {flow(new[0])}") if declared else Fix.of("browser", place, "graphql", [*new])
            )
        for rule in (rule for rule, tracks in watched.stray_writes() if tracks):
            yield Fix("browser", "under risks, for the page's tracking", f"- {flow(rule | {'drop': True})}")

    def _for_selectors(self, login: BrowserLogin, made_up: Watched) -> Iterator[Fix]:
        for key in ("id_selector", "password_selector", "submit_selector") if made_up.form else ():
            if getattr(login, key) in made_up.unmatched:
                yield Fix.of("browser", self._under("browser"), key, literal(getattr(made_up.form, key)))

    async def _page_whoami(self, watched: Watched) -> Node | None:
        if not sends_a_token(watched):
            reads = chain(pages_from(self._target, watched.landing, watched.html), seen_in(watched))
            if whoami := await find_whoami(session_of(watched), watched.user, reads):
                return whoami
        from e2e_verification.discovery.init.watch import watch_form

        # Only the page has its token. It does for a `whoami` if it shows a stranger the login form.
        route = landing_route(watched)
        return route if route and (await watch_form(self._target, watched.landing, self._role)).form else None

    async def _api_whoami(self, login: ApiLogin, watched: Watched | None) -> Node | None:
        # A session whose `whoami` did not hold still has what its login gave it.
        target, session = self._target, http_session(self._target, self._role)
        reads = [*(seen_in(watched) if watched else ()), *usual_in_api(target, spec_of(target.profile))]
        if site := target.addresses.endpoint("web", self._role).url:
            reads += pages_from(target, watched.landing, watched.html) if watched else ()
            reads += [Candidate(httpx.URL(f"{site}/"), is_page=True)] if login.type in ("form", "basic") else []
        return await find_whoami(session, as_text(target.variables.scope(self._role)("account.id")), reads)

    async def _for_api_login(self, written: ApiLogin, made_up: Watched, watched: Watched) -> list[Fix]:
        request, form = made_up.login, made_up.form
        if request and form and not request.is_by_script:
            fields: Node = {literal(form.id_field): ID, literal(form.password_field): PASSWORD}
            page = address_of(httpx.URL(made_up.landing), self._target, "web")
            seen: Node = {"type": "form", "base": "web", "path": page, "form": fields}
        else:
            seen = with_token(login_like(made_up) or {"type": "browser"}, watched)
        has = written.model_dump(by_alias=True, exclude_unset=True, exclude={"whoami"})
        has |= {"graphql": written.graphql.query} if written.graphql else {}
        differing = {key: value for key, value in seen.items() if has.get(key) != value}
        is_replaced = any(key in has and key not in seen for key in ("token_path", "token_from"))
        reads = chain(seen_in(watched), usual_in_api(self._target, None), pages_from(self._target, watched.landing, ""))
        whoami = await find_whoami(session_of(watched), watched.user, reads)
        if not is_replaced and differing.keys() <= set(_TOKEN_KEYS):
            lines = [Fix.of("api", self._under("api"), key, value) for key, value in differing.items()]
            return [*lines, self._whoami_fix("api", whoami)] if whoami and not written.whoami else lines
        place = f"in place of {self._under('api').removeprefix('under ')}, since the page takes the same password"
        return [Fix.of("api", place, "api_login", seen | ({"whoami": whoami} if whoami else {}))]
