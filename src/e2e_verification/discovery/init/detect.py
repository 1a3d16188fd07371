"""Looks at an application as nobody, with GET only, for what a profile has to say about it."""

import asyncio
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import urljoin, urlsplit

from e2e_verification.discovery.crawl.links import is_shell, links_in_page
from e2e_verification.discovery.fetch import get, spec_in
from e2e_verification.discovery.init.login_forms import LoginForm, login_form_in
from e2e_verification.discovery.openapi.logins import ID, PASSWORD, login_in, whoamis_in
from e2e_verification.discovery.openapi.spec import Node, Spec
from e2e_verification.documents.errors import InvalidInput
from e2e_verification.documents.values import as_text
from e2e_verification.drivers.auth.login_forms import is_login_page
from e2e_verification.drivers.browser.locate import describe_browser
from e2e_verification.drivers.errors import CHECK_ERRORS, Stopped
from e2e_verification.drivers.http.messages import Response
from e2e_verification.drivers.target import Target
from e2e_verification.drivers.urls import join

API_PATH = re.compile(r"/api(?:/v\d+)?(?=/|$)")

_SPECS = (
    *("/openapi.json", "/api/openapi.json", "/swagger.json", "/api/swagger.json", "/swagger.v1.json", "/v3/api-docs"),
    *("/v2/api-docs", "/api/v1/openapi.json", "/swagger/v1/swagger.json", "/api-json", "/api/docs-json"),
    *("/api/schema/", "/openapi.yaml", "/api/openapi.yaml"),
)
_APIS = ("/api/v1/", "/api/")
_LOGIN_PAGES = (
    "/login",
    "/signin",
    "/user/login",
    "/users/sign_in",
    "/accounts/login/",
    "/auth/login",
    "/admin/login/",
)
_TOKEN_LOGINS = ("/login", "/login/", "/auth/login", "/token/", "/token", "/auth/token/", "/auth/login/")
_WHOAMIS = ("/me", "/me/", "/user", "/users/me", "/users/me/", "/auth/me", "/whoami")
_OWN_PAGES = ("/account", "/user/settings", "/profile", "/accounts/profile/", "/me", "/dashboard")
_NOWHERE = "/e2e-verify-no-such-path"  # What an application says here, it says of any guess.
_CSRF_HEADERS = {"csrftoken": "X-CSRFToken", "xsrf-token": "X-XSRF-TOKEN"}
_CSRF_COOKIE = re.compile(r"([\w.-]*[cx]srf[\w.-]*)=", re.IGNORECASE)


@dataclass
class Detected:
    """Paths are under `site`."""

    site: str
    api: str | None = None  # The API's base, as a path under the site or as a URL.
    spec: Spec | None = None
    api_login: Node | None = None
    api_whoami: Node | None = None
    guessed: bool = False  # The login's fields are the usual ones; nothing said so.
    form: LoginForm | None = None
    page_whoami: Node | None = None
    csrf: Node | None = None
    notes: list[str] = field(default_factory=list)


class Detector:
    """Finds an application's API, description and login by reading its public addresses."""

    def __init__(self, target: Target, found: Detected) -> None:
        self._target, self.found = target, found
        self._site = target.addresses.base("web")  # As this machine reaches it.
        self._turns = asyncio.Semaphore(4)

    async def look(self, login_page: str = "") -> None:
        """Read the start page and the usual addresses, and note what they show."""
        try:
            home = await get(self._target, self._site + "/", page=True)
        except Stopped as stopped:
            self.found.notes.append(f"the start page leads elsewhere: {stopped}")
            home = None
        self.found.spec = self.found.spec or await self._find_spec()
        if self.found.api is None:
            self.found.api = await self._find_api()
        if self.found.api is not None:
            await self._find_api_login()
        await self.find_form(login_page, home)

    async def _get(self, address: str, *, page: bool = False, follow: bool = False) -> Response | None:
        async with self._turns:
            with suppress(*CHECK_ERRORS):
                return await get(self._target, join(self._site, address), page=page, follow=follow)
        return None

    async def _answers(
        self, addresses: Iterable[str], *, page: bool = False, follow: bool = False
    ) -> dict[str, Response]:
        asked = list(dict.fromkeys(addresses))
        replies = await asyncio.gather(*(self._get(each, page=page, follow=follow) for each in asked))
        return {address: reply for address, reply in zip(asked, replies, strict=True) if reply}

    def _in_api(self, path: str) -> str:
        return (self.found.api or "") + path

    async def _find_spec(self) -> Spec | None:
        beside_the_api = [self._in_api(name) for name in ("/openapi.json", "/swagger.json")]
        for address, reply in (await self._answers([*beside_the_api, *_SPECS], follow=True)).items():
            with suppress(InvalidInput):
                if reply.ok:
                    return spec_in(reply, address)
        return None

    async def _find_api(self) -> str | None:
        if spec := self.found.spec:
            return spec.server.removeprefix(urlsplit(self._site).path)
        answers = await self._answers((*_APIS, _NOWHERE))
        statuses = {path: reply.status for path, reply in answers.items() if _is_json(reply)}
        telling = [path for path, status in statuses.items() if status != statuses.get(_NOWHERE)]
        return min(telling, key=lambda path: (statuses[path] == 404, len(path))).rstrip("/") if telling else None

    async def _find_api_login(self) -> None:
        found, base_path = self.found, urlsplit(join(self._site, self._in_api(""))).path.rstrip("/")
        described = whoamis_in(found.spec, base_path) if found.spec else []
        guesses: list[Node] = [] if found.spec else [{"path": path} for path in _WHOAMIS]
        paths = [as_text(each["path"]) for each in (*described, *guesses)]
        answers = await self._answers(map(self._in_api, (*paths, _NOWHERE)))
        refusals = {address: reply for address, reply in answers.items() if reply.status in (401, 403)}
        usable = described if self._in_api(_NOWHERE) in refusals else described + guesses
        found.api_whoami = next((each for each in usable if self._in_api(as_text(each["path"])) in refusals), None)
        scheme = next((reply.headers.get("www-authenticate", "") for reply in refusals.values()), "").partition(" ")[0]
        found.api_login = (found.spec and login_in(found.spec, base_path)) or await self._guess_login(scheme)

    async def _guess_login(self, scheme: str) -> Node | None:
        # A login answers a GET with 405. The challenge of a refusal names the word that goes before the token.
        answers = await self._answers(map(self._in_api, (_NOWHERE, *_TOKEN_LOGINS)))
        posts = [address for address, reply in answers.items() if reply.status == 405]
        if not posts or posts[0].endswith(_NOWHERE):
            return {"type": "basic"} if scheme.lower() == "basic" else None
        self.found.guessed = True
        login: Node = {"path": posts[0].removeprefix(self._in_api("")), "body": {"username": ID, "password": PASSWORD}}
        return (
            login
            | {"token_path": "token"}
            | ({"send": {"Authorization": "Token ${token}"}} if scheme == "Token" else {})
        )

    async def find_form(self, login_page: str, home: Response | None = None) -> None:
        """Find the login form, at the given page or by following the start page."""
        api_root = await self._get(self._in_api("/"), page=True) if self.found.api and home else None
        signposts = {url: page for page in (home, api_root) if page for url in _login_links(page)}
        pages = await self._answers([login_page] if login_page else [*signposts, *_LOGIN_PAGES], page=True, follow=True)
        if home and not login_page:
            pages = {"/": home, **pages}
            signposts["/"] = home
        forms = {url: form for url, page in pages.items() if page.ok and (form := self._form_in(page))}
        if forms:
            # An administrators' login turns the other roles away.
            chosen = min(forms, key=lambda url: "admin" in forms[url].path)
            self.found.form, self.found.csrf = forms[chosen], _csrf_of(pages[chosen])
            self.found.page_whoami = await self._own_page(signposts.get(chosen))
        else:
            await self._find_drawn_form([url for url, page in pages.items() if page.ok and is_shell(page.text)][:2])

    def _form_in(self, page: Response) -> LoginForm | None:
        return login_form_in(page.text, self._under_site(str(page.request.url)))

    def _under_site(self, url: str) -> str:
        parts = urlsplit(url)
        route = f"#{parts.fragment.partition('?')[0]}" if parts.fragment.startswith(("/", "!")) else ""
        return (parts.path.removeprefix(urlsplit(self._site).path) or "/") + route

    async def _own_page(self, signpost: Response | None) -> Node | None:
        # A page that any account is likely to have, and that nobody else gets.
        answers = await self._answers((_NOWHERE, *_OWN_PAGES), page=True)
        closed = [path for path, reply in answers.items() if _sends_to_login(reply)]
        if closed and closed[0] != _NOWHERE:
            return {"path": closed[0], "base": "web"}
        turned_away = [hop for hop in (*signpost.earlier, signpost) if _sends_to_login(hop)] if signpost else []
        return {"path": self._under_site(str(turned_away[0].request.url)), "base": "web"} if turned_away else None

    async def _find_drawn_form(self, addresses: list[str]) -> None:
        browser = describe_browser(self._target.settings.environ)
        if addresses and not browser.usable:
            self.found.notes.append(f"a script draws the pages, so its login form cannot be seen: {browser.advice}")
            return
        for address in addresses:
            from e2e_verification.discovery.crawl.browser import render_page

            with suppress(*CHECK_ERRORS):
                page = await render_page(self._target, None, join(self._site, address))
                if form := login_form_in(page.html, self._under_site(page.url), scripted=True):
                    self.found.form, self.found.page_whoami = form, {"route": "/"} if address == "/" else None
                    await self._learn_api_from(page.requests)
                    return

    async def _learn_api_from(self, requests: list[str]) -> None:
        # A single-page application shows where its API is by asking it who is logged in.
        bases = (API_PATH.match(self._under_site(url)) for url in requests if url.startswith(self._site + "/"))
        if self.found.api is None and (base := next(filter(None, bases), None)):
            self.found.api = base[0]
            await self._find_api_login()


def _is_json(reply: Response) -> bool:
    return "json" in reply.headers.get("content-type", "").lower()


def _login_links(page: Response) -> list[str]:
    links = (
        links_in_page(page.text, str(page.request.url))
        if "html" in page.headers.get("content-type", "").lower()
        else []
    )
    return [link.url for link in links if is_login_page(link.url)][:3]


def _sends_to_login(reply: Response) -> bool:
    with suppress(ValueError):
        return reply.status in (401, 403) or is_login_page(urljoin("/", reply.location or "/"))
    return False


def _csrf_of(page: Response) -> Node | None:
    cookies = (cookie for hop in (*page.earlier, page) for cookie in hop.headers.get_list("set-cookie"))
    name = next((found[1] for cookie in cookies if (found := _CSRF_COOKIE.match(cookie.strip()))), None)
    return {"cookie": name, "header": _CSRF_HEADERS.get(name.lower(), "X-CSRF-Token")} if name else None
