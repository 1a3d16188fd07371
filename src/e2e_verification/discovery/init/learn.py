"""Adds to what `init` has found, by watching the login page and, if there is an account, one login."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import replace
from itertools import chain

import httpx

from e2e_verification.discovery.init.addresses import endpoint_name, path_under
from e2e_verification.discovery.init.detect import API_PATH, GATE_ADVICE, Detected, Detector
from e2e_verification.discovery.init.seen_login import (
    BY_BROWSER,
    login_like,
    sends_a_token,
    session_of,
    with_token,
)
from e2e_verification.discovery.init.traffic import Watched
from e2e_verification.discovery.init.whoami import (
    Candidate,
    find_whoami,
    landing_route,
    pages_from,
    refuses_a_stranger,
    seen_in,
    usual_in_api,
    without_the_id,
)
from e2e_verification.discovery.openapi.logins import ID
from e2e_verification.discovery.openapi.spec import Node
from e2e_verification.documents.models.logins import ApiLogin
from e2e_verification.documents.models.profile import Role
from e2e_verification.documents.values import as_text, dump_json, literal
from e2e_verification.drivers.auth.http_session import HttpSession, http_session
from e2e_verification.drivers.auth.login_forms import is_login_page, shows_login_form
from e2e_verification.drivers.auth.session import LoginRejected
from e2e_verification.drivers.browser.locate import describe_browser
from e2e_verification.drivers.errors import CHECK_ERRORS
from e2e_verification.drivers.target import Target
from e2e_verification.drivers.urls import join, origin_of

# Gives the target of the profile as it would be written now, so that the guard lets out what that names and no more.
Drafted = Callable[[], AbstractAsyncContextManager[Target]]


class Learner:
    """Watches the application in a browser, and notes what it really sends."""

    def __init__(self, found: Detected, drafted: Drafted) -> None:
        self._found, self._drafted = found, drafted
        self._login_was_seen = False  # `api_login` repeats the page's own request.

    async def watch_form(self) -> None:
        """Send the login form with made-up credentials, and learn from the request that the guard stops."""
        found = self._found
        for page in [found.form.path] if found.form else found.drawn_pages:
            watched = await self._watch_form_at(page)
            if watched and watched.form:
                await self._take_form(watched)
                return
            if watched and (elsewhere := {origin_of(each.url) for each in watched.requests if each.stopped}):
                for origin in sorted(elsewhere - watched.target.guard.bases)[:3]:
                    found.notes.append(f"{page} shows no login form, and was not let to read from {origin}")

    async def _watch_form_at(self, page: str, *, again: bool = True) -> Watched | None:
        found = self._found
        async with self._drafted() as target:
            browser = describe_browser(target.settings.environ)
            if not browser.usable:
                unseen = "what the login page sends" if found.form else "the login form, which a script draws,"
                found.note(f"without a browser, {unseen} was not seen: {browser.advice}")
                return None
            from e2e_verification.discovery.init.watch import watch_form

            try:
                watched = await watch_form(target, join(target.addresses.base("web"), page))
            except CHECK_ERRORS as error:
                found.note(f"{page} cannot be watched in a browser: {error}")
                return None
        known = len(found.graphql)
        self._take_api(watched)
        await self._take_traffic(watched)
        if again and watched.login is None and known != len(found.graphql):
            return await self._watch_form_at(page, again=False)  # The page may have needed the answers to its queries.
        return watched

    def _take_api(self, watched: Watched) -> None:
        found, site = self._found, httpx.URL(watched.target.addresses.base("web"))
        login = watched.login if watched.login and watched.login.is_by_script else None
        if login and login not in watched.own_requests:
            found.note(
                f"the page sends the login to {origin_of(login.url)}, which was not asked. "
                f"If that is the application's API, run `init` again with --api-base {origin_of(login.url)}"
            )
        own = [each.url for each in watched.requests if each.is_by_script and origin_of(each.url) == origin_of(site)]
        sure = [url for url in (login and login.url, *watched.graphql) if url and origin_of(url) == origin_of(site)]
        marked = (url.path[: api.end()] for url in sure[:1] or own if (api := API_PATH.search(url.path)))
        if found.api is None and (root := next(marked, "" if sure else None)) is not None:
            under = path_under(site.copy_with(path=root or "/"), str(site))
            found.api = under.rstrip("/") if under else found.origin + root

    async def _take_traffic(self, watched: Watched) -> None:
        found = self._found
        async with self._drafted() as target:  # The API's base may be new.
            found.graphql = list(
                dict.fromkeys([*found.graphql, *(endpoint_name(url, target) for url in watched.graphql)])
            )
        if refresh := watched.refresh:
            found.refresh = literal(refresh.url.path)
        for rule, tracks in watched.stray_writes():
            listed = found.tracking if tracks else found.stray_writes
            listed += [] if rule in listed or _is_masked(watched, dump_json(rule)) else [rule]

    async def _take_form(self, watched: Watched) -> None:
        found, login = self._found, watched.login
        assert watched.form is not None
        async with self._drafted() as target:
            detector = Detector(target, found)
            if found.form is None:
                found.form = replace(watched.form, path=detector.under_site(watched.landing))
            elif login and login.is_by_script:
                found.form = replace(found.form, scripted=True)
            if found.api is None:
                return
            await detector.look_at_api()
            seen = login_like(replace(watched, target=target))
            if login and seen and self._is_better(seen, path_under(login.url, target.addresses.base("api"))):
                found.api_login, found.guessed, self._login_was_seen = seen, False, True
            for candidate in seen_in(watched):
                if await refuses_a_stranger(candidate, target):
                    same = (found.api_whoami or {}).get("path") == candidate.keys(target).get("path", "")
                    found.api_whoami = found.api_whoami if same else without_the_id(candidate, target)
                    break

    def _is_better(self, seen: Node, path_in_api: str | None) -> bool:
        known = self._found.api_login
        if known is None or self._found.guessed:
            return known is None or path_in_api is not None
        # A described login says where its token is. And a login of the pages alone may not open the API.
        return "token_path" not in known and path_in_api is not None and seen != BY_BROWSER

    async def log_in(self, name: str) -> None:
        """Log in once as a role, through the page if possible, and learn what only a session shows."""
        found = self._found
        async with self._drafted() as target:
            role = target.roles[name]
            through_page = role.browser_login or target.profile.browser_login
            try:
                if through_page and describe_browser(target.settings.environ).usable:
                    from e2e_verification.discovery.init.watch import watch_login

                    watched = await watch_login(target, role, through_page)
                elif login := role.api_login or target.profile.api_login:
                    return await self._log_in_over_http(target, role, login.model_copy(update={"whoami": None}))
                else:
                    return None
            except CHECK_ERRORS as error:
                doubt = "; are the id and password right?" if isinstance(error, LoginRejected) else ""
                return found.note(f"the login as {name} failed, and was not tried again: {error}{doubt}")
        found.logged_in_as = name
        await self._take_traffic(watched)
        if (refresh := watched.refresh) and not refresh.stopped and not (refresh.cookies_set or refresh.answer):
            found.refresh = None
            found.note(f"POST {refresh.url.path} gave neither a token nor a cookie, so it is not named as `refresh`")
        async with self._drafted() as target:
            target.redactor.add_secret(watched.password)
            await self._take_session(replace(watched, target=target))
        return None

    async def _take_session(self, watched: Watched) -> None:
        found, target, session = self._found, watched.target, session_of(watched)
        if found.form and (self._login_was_seen or (found.api_login is None and found.form.scripted)):
            found.api_login, found.token_is_known = with_token(found.api_login or BY_BROWSER, watched), True
        in_api = await self._look_as(session, watched.user, seen_in(watched))
        if sends_a_token(watched):
            found.page_whoami = landing_route(watched)
            return
        pages = chain(self._guessed_page(target), pages_from(target, watched.landing, watched.html))
        found.page_whoami = await find_whoami(session, watched.user, pages) or in_api

    async def _log_in_over_http(self, target: Target, role: Role, login: ApiLogin) -> None:
        found, user = self._found, as_text(target.variables.scope(role)("account.id"))
        session = http_session(target, role.model_copy(update={"api_login": login}))
        await session.ensure()
        start = Candidate(httpx.URL(target.addresses.base("web") + "/"), is_page=True)
        if login.type == "basic":
            # Each read sends the password, so one that is refused must be the last.
            path = as_text((found.api_whoami or {}).get("path") or "/")
            first = start if found.challenged else Candidate(httpx.URL(join(target.addresses.base("api"), path)))
            reply = await first.ask(session)
            if reply.status == 401:
                return found.note(f"{role.name} is refused with 401; are the id and password right?")
            if not (reply.ok or found.challenged):
                return None
            if found.challenged and (shows_login_form(reply.text) or is_login_page(reply.location or "")):
                found.note(f"a login of the application's own stands behind HTTP Basic. {GATE_ADVICE}")
        found.logged_in_as, found.guessed = role.name, False
        await self._look_as(session, user, [])
        if login.type == "form":
            found.page_whoami = await find_whoami(session, user, [*self._guessed_page(target), start])
        return None

    async def _look_as(self, session: HttpSession, user: str, seen: list[Candidate]) -> Node | None:
        """Read the API's description as a role, and return the `whoami` that holds there."""
        found, target = self._found, session.target
        if found.api is None:
            return None
        await Detector(target, found, session).look_for_spec()
        in_api = [each for each in seen if each.fields or path_under(each.url, target.addresses.base("api"))]
        whoami = await find_whoami(session, user, chain(in_api, usual_in_api(target, found.spec)))
        if whoami and (ID in dump_json(whoami) or ID not in dump_json(found.api_whoami)):
            found.api_whoami = whoami
        return whoami

    def _guessed_page(self, target: Target) -> list[Candidate]:
        path = as_text((self._found.page_whoami or {}).get("path") or "")
        return [Candidate(httpx.URL(join(target.addresses.base("web"), path)), is_page=True)] if path else []


def _is_masked(watched: Watched, text: str) -> bool:
    return watched.target.redactor.scrub_values(text) != text
