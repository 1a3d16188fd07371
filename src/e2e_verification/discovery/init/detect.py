"""Looks at an application as nobody, with GET only, for what a profile has to say about it."""

import asyncio
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import urljoin, urlsplit

from e2e_verification.discovery.crawl.links import is_shell, links_in_page
from e2e_verification.discovery.fetch import HTML, asks_for_basic, get, spec_in
from e2e_verification.discovery.init.login_forms import LoginForm, login_form_in
from e2e_verification.discovery.init.whoami import USUAL_WHOAMIS
from e2e_verification.discovery.openapi.logins import ID, PASSWORD, login_in, whoamis_in
from e2e_verification.discovery.openapi.spec import Node, Spec, mapping
from e2e_verification.documents.errors import InvalidInput
from e2e_verification.documents.values import as_text, json_or, literal
from e2e_verification.drivers.auth.http_session import HttpSession, anonymous_session
from e2e_verification.drivers.auth.login_forms import is_login_page
from e2e_verification.drivers.errors import CHECK_ERRORS, Blocked, Stopped
from e2e_verification.drivers.http.build import parse_url
from e2e_verification.drivers.http.messages import Request, Response
from e2e_verification.drivers.permit import Permit
from e2e_verification.drivers.target import Target
from e2e_verification.drivers.urls import hash_route, is_absolute, join
from e2e_verification.expect.http import content_type_of

API_PATH = re.compile(r"/api(?:/v\d+)?(?=/|$)")
GATE_PASSWORD = "E2E_GATE_PASSWORD"
GATE_ADVICE = f"Put the gate's password in {GATE_PASSWORD}, and run `init` again with --basic-auth USER"

# No page shows where the description is. The other lists are for what no browser can watch: a login that only
# programs use, a login page that nothing links to, and a `whoami` before there is an account.
_SPECS = (
    *("/openapi.json", "/api/openapi.json", "/swagger.json", "/api/swagger.json", "/swagger.v1.json", "/v3/api-docs"),
    *("/v2/api-docs", "/api/v1/openapi.json", "/swagger/v1/swagger.json", "/api-json", "/api/docs-json"),
    *("/api/schema/", "/openapi.yaml", "/api/openapi.yaml", "/server/specs/oas"),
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
_OWN_PAGES = ("/account", "/user/settings", "/profile", "/accounts/profile/", "/me", "/dashboard")
_NOWHERE = "/e2e-verify-no-such-path"  # What an application says here, it says of any guess.
_SESSION_IN_PATH = re.compile(r";\w*sessionid=[^/]*", re.IGNORECASE)  # Java adds it until it has seen a cookie.
_CSRF_HEADERS = {"csrftoken": "X-CSRFToken", "xsrf-token": "X-XSRF-TOKEN"}
_CSRF_COOKIE = re.compile(r"([\w.-]*[cx]srf[\w.-]*)=", re.IGNORECASE)


@dataclass
class Detected:
    """Paths are under `site`."""

    site: str
    api: str | None = None  # The API's base, as a path under the site or as a URL.
    api_looked_at: tuple[str | None, ...] = ()
    spec: Spec | None = None
    spec_address: str = ""  # Where the description was found.
    graphql: list[str] = field(default_factory=list)  # The endpoints, under the API's base.
    gate: str = ""  # The user name for a gate of HTTP Basic.
    challenged: bool = False  # The start page asks for HTTP Basic.
    api_login: Node | None = None
    api_whoami: Node | None = None
    guessed: bool = False  # The login's fields are the usual ones; nothing said so.
    token_is_known: bool = False  # A real login has shown where the token is, or that there is none.
    form: LoginForm | None = None
    drawn_pages: list[str] = field(default_factory=list)  # Pages in which a script may draw the form.
    page_whoami: Node | None = None
    csrf: Node | None = None
    refresh: str | None = None
    tracking: list[Node] = field(default_factory=list)  # Writes that pages send by themselves, as keys of rules.
    stray_writes: list[Node] = field(default_factory=list)  # Those that may be more than tracking.
    logged_in_as: str = ""
    notes: list[str] = field(default_factory=list)

    @property
    def origin(self) -> str:
        return "/".join(self.site.split("/")[:3])

    def note(self, text: str) -> None:
        """Keep something to tell the user, once."""
        if text not in self.notes:
            self.notes.append(text)


class Detector:
    """Finds an application's API, description and login by reading its public addresses."""

    def __init__(self, target: Target, found: Detected, session: HttpSession | None = None) -> None:
        self._target, self.found, self._session = target, found, session
        self._site = target.addresses.base("web")  # As this machine reaches it.
        self._turns = asyncio.Semaphore(4)

    async def look(self, login_page: str = "") -> None:
        """Read the start page and the usual addresses, and note what they show."""
        found = self.found
        try:
            home = await get(self._target, self._site + "/", page=True)
        except Stopped as stopped:
            found.note(f"the start page leads elsewhere: {stopped}")
            home = None
        found.challenged = home is not None and asks_for_basic(home)
        if found.challenged and found.gate:
            raise Blocked(f"{found.site} answers 401 to the gate's user {found.gate}; is {GATE_PASSWORD} right?")
        await self.look_for_spec()
        if found.api is None:
            found.api = await self._find_api()
        await self.look_at_api()
        await self.find_form(login_page, home)
        if found.challenged and not found.form:
            found.api = found.api or ""
            found.api_login = found.api_login or {"type": "basic"}
            found.api_whoami = found.api_whoami or {"path": "/", "base": "web"}

    async def look_at_api(self) -> None:
        """Look for the API's description, GraphQL endpoint and login, once for each base."""
        found = self.found
        if found.api_looked_at == (found.api,):
            return
        if found.api_looked_at:
            await self.look_for_spec()
        found.api_looked_at = (found.api,)
        if await self.takes_graphql(self._in_api("/graphql")):
            found.api, found.graphql = found.api or "", list(dict.fromkeys([*found.graphql, "/graphql"]))
        if found.api is not None:
            await self._find_api_login()

    async def takes_graphql(self, address: str) -> bool:
        """Return whether an address answers the smallest query, sent by GET."""
        # Without a content type, servers take a query by GET for a forged one.
        reply = await self._get(f"{address}?query=%7B__typename%7D", {"content-type": "application/json"})
        return reply is not None and "__typename" in mapping(mapping(json_or(reply.text)).get("data"))

    async def _get(self, address: str, headers: dict[str, str], *, follow: bool = False) -> Response | None:
        async with self._turns:
            with suppress(*CHECK_ERRORS):
                session = self._session or anonymous_session(self._target)
                if self._session is None:
                    await session.ensure()
                request = Request("GET", parse_url(join(self._site, address)), headers, follow_redirects=follow)
                return await session.send(request, Permit())
        return None

    async def _answers(
        self, addresses: Iterable[str], *, page: bool = False, follow: bool = False
    ) -> dict[str, Response]:
        asked = list(dict.fromkeys(addresses))
        replies = await asyncio.gather(*(self._get(each, HTML if page else {}, follow=follow) for each in asked))
        return {address: reply for address, reply in zip(asked, replies, strict=True) if reply}

    def _in_api(self, path: str) -> str:
        api, origin = self.found.api or "", self.found.origin
        reached = "/".join(self._site.split("/")[:3])
        return (reached + api.removeprefix(origin) if f"{api}/".startswith(f"{origin}/") else api) + path

    async def look_for_spec(self) -> None:
        """Find the OpenAPI description. A session reads one that was found again, since it may list more for a role."""
        found = self.found
        if found.spec and not (self._session and found.spec_address):
            return
        root = API_PATH.sub("", self._in_api("")) if found.api and is_absolute(found.api) else ""
        usual = [*map(self._in_api, ("/openapi.json", "/swagger.json")), *(root + path for path in _SPECS)]
        for address, reply in (await self._answers([found.spec_address] if found.spec else usual, follow=True)).items():
            with suppress(InvalidInput):
                if reply.ok:
                    found.spec, found.spec_address = spec_in(reply, address), address
                    return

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
        guesses: list[Node] = [] if described else [{"path": path} for path in USUAL_WHOAMIS]
        paths = [as_text(each["path"]) for each in (*described, *guesses)]
        answers = await self._answers(map(self._in_api, (*paths, _NOWHERE)))
        refusals = {address: reply for address, reply in answers.items() if reply.status in (401, 403)}
        usable = described if self._in_api(_NOWHERE) in refusals else described + guesses
        found.api_whoami = next((each for each in usable if self._in_api(as_text(each["path"])) in refusals), None)
        if found.api_whoami:
            found.api_whoami["path"] = literal(as_text(found.api_whoami["path"]))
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
        api_root = await self._get(self._in_api("/"), HTML) if self.found.api and home else None
        linked_from = {url: page for page in (home, api_root) if page for url in _login_links(page)}
        pages = await self._answers(
            [login_page] if login_page else [*linked_from, *_LOGIN_PAGES], page=True, follow=True
        )
        if home and not login_page:
            pages = {"/": home, **pages}
            linked_from["/"] = home
        forms = {url: form for url, page in pages.items() if page.ok and (form := self._form_in(page))}
        if forms:
            # An administrators' login turns the other roles away.
            chosen = min(forms, key=lambda url: "admin" in forms[url].path)
            self.found.form, self.found.csrf = forms[chosen], _csrf_of(pages[chosen])
            self.found.page_whoami = await self._own_page(linked_from.get(chosen), forms[chosen].path)
        else:
            self.found.drawn_pages = [url for url, page in pages.items() if page.ok and is_shell(page.text)][:2]

    def _form_in(self, page: Response) -> LoginForm | None:
        return login_form_in(page.text, self.under_site(str(page.request.url)))

    def under_site(self, url: str) -> str:
        """Return a page's path and route under the site, or its whole URL if it lies beside the site."""
        parts, start = urlsplit(url), urlsplit(self._site).path
        route = hash_route(parts.fragment)
        path = _SESSION_IN_PATH.sub("", parts.path)
        inside = f"{path}/".startswith(f"{start}/")
        return ((path.removeprefix(start) or "/") if inside else self.found.origin + path) + route

    async def _own_page(self, linking_page: Response | None, login_page: str) -> Node | None:
        """Return a page that any account is likely to get, and that nobody else gets."""
        above = login_page.rstrip("/").rpartition("/")[0] + "/"
        answers = await self._answers((_NOWHERE, f"{_NOWHERE}/", *_OWN_PAGES, above), page=True)
        closed = [path for path, reply in answers.items() if _sends_to_login(reply)]
        # Where a made-up address leads to the login too, that says nothing of a guess.
        if (guess := next((each for each in _OWN_PAGES if each in closed), None)) and _NOWHERE not in closed[0]:
            return {"path": guess, "base": "web"}
        turned_away = (
            [hop for hop in (*linking_page.earlier, linking_page) if _sends_to_login(hop)] if linking_page else []
        )
        path = self.under_site(str(turned_away[0].request.url)) if turned_away else above if above in closed else None
        return {"path": literal(path), "base": "web"} if path else None


def _is_json(reply: Response) -> bool:
    return "json" in content_type_of(reply.headers)


def _login_links(page: Response) -> list[str]:
    links = links_in_page(page.text, str(page.request.url)) if "html" in content_type_of(page.headers) else []
    return [link.url for link in links if is_login_page(link.url)][:3]


def _sends_to_login(reply: Response) -> bool:
    with suppress(ValueError):
        return reply.status in (401, 403) or is_login_page(urljoin("/", reply.location or "/"))
    return False


def _csrf_of(page: Response) -> Node | None:
    cookies = (cookie for hop in (*page.earlier, page) for cookie in hop.headers.get_list("set-cookie"))
    name = next((found[1] for cookie in cookies if (found := _CSRF_COOKIE.match(cookie.strip()))), None)
    return {"cookie": name, "header": _CSRF_HEADERS.get(name.lower(), "X-CSRF-Token")} if name else None
