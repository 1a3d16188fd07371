"""Finds a `whoami`: a read that holds for a role, and not for a stranger."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from urllib.parse import unquote

import httpx

from e2e_verification.discovery.crawl.links import links_in_page
from e2e_verification.discovery.init.addresses import address_of, endpoint_name, endpoints_of, holds_a_token, path_under
from e2e_verification.discovery.init.traffic import Watched, texts_by_keys
from e2e_verification.discovery.openapi.logins import ID, names_the_caller, whoamis_in
from e2e_verification.discovery.openapi.spec import Node, Spec, mapping
from e2e_verification.documents.values import as_text, json_or, literal
from e2e_verification.drivers.acting_addresses import is_action
from e2e_verification.drivers.auth.http_session import HttpSession, anonymous_session
from e2e_verification.drivers.auth.login_forms import is_login_page, shows_login_form
from e2e_verification.drivers.errors import CHECK_ERRORS
from e2e_verification.drivers.http.build import json_bytes
from e2e_verification.drivers.http.messages import Request, Response
from e2e_verification.drivers.permit import Permit
from e2e_verification.drivers.target import Target
from e2e_verification.drivers.urls import ID_SEGMENT, hash_route, join

USUAL_WHOAMIS = ("/me", "/me/", "/user", "/users/me", "/users/me/", "/auth/me", "/whoami")
_MOST_TRIED = 25
_OWN_PAGE = re.compile(r"account|profile|settings|preferences|\bme\b", re.IGNORECASE)


@dataclass(frozen=True)
class Candidate:
    """A read that may do for a `whoami`."""

    url: httpx.URL
    fields: tuple[str, ...] = ()  # For GraphQL: the fields to ask for, each within the one before.
    is_page: bool = False

    @property
    def query(self) -> str:
        return "{" + " {".join(self.fields) + "}" * len(self.fields)

    @property
    def is_named_so(self) -> bool:
        return names_the_caller(f"/{self.fields[0]}" if self.fields else self.url.path)

    def keys(self, target: Target) -> Node:
        """Return it as a profile writes it, without an expectation."""
        if self.fields:
            return {"graphql": self.query, "endpoint": endpoint_name(self.url, target)}
        path = address_of(self.url, target, "web" if self.is_page else "api")
        return {"path": path, "base": "web"} if self.is_page else {"path": path}

    async def ask(self, session: HttpSession) -> Response:
        """Send it through the guard, as a read."""
        request = Request("GET", self.url)
        if self.fields:
            request = Request("POST", self.url, {"content-type": "application/json"}, json_bytes({"query": self.query}))
        return await session.send(request, Permit())


def seen_in(watched: Watched) -> list[Candidate]:
    """Return the page's own reads that name the account or are named like a `whoami`, the likeliest first."""
    found = []
    for request in (each for each in watched.own_requests if each.is_by_script):
        url = request.url.copy_with(query=None, fragment=None)
        places = [keys for keys, text in texts_by_keys(request.answer_json) if text == watched.user]
        asked = [each.field for each in request.operations if each.kind == "query"]
        found += [Candidate(url, keys[1:]) for keys in places if keys[1:2] and keys[1] in asked]
        found += [each for name in asked if (each := Candidate(url, (name, "__typename"))).is_named_so]
        if request.method == "GET" and not request.operations and (places or names_the_caller(url.path)):
            found.append(Candidate(url))
    return sorted(dict.fromkeys(found), key=lambda each: (not each.is_named_so, "__typename" in each.fields))


def usual_in_api(target: Target, spec: Spec | None) -> Iterator[Candidate]:
    """Yield the reads that the API's description offers, and then those that many APIs have."""
    if base := target.addresses.endpoint("api").url:
        described = [as_text(each["path"]) for each in whoamis_in(spec, httpx.URL(base).path)] if spec else []
        yield from (Candidate(httpx.URL(join(base, path))) for path in (*described, *USUAL_WHOAMIS))
        yield from (Candidate(url, (name, "__typename")) for url in endpoints_of(target) for name in ("me", "viewer"))


def pages_from(target: Target, landing: str, html: str) -> Iterator[Candidate]:
    """Yield the page on which a login ends, and the pages about one's own account that it links to."""
    links = (each for each in links_in_page(html, landing) if not each.acts and not is_action(each.url, each.label))
    for address in (landing, *(each.url for each in links if _OWN_PAGE.search(each.url.partition("//")[2]))):
        with suppress(httpx.InvalidURL):
            url = httpx.URL(address).copy_with(query=None, fragment=None)
            if path_under(url, target.addresses.base("web")) and not is_login_page(str(url)):
                yield Candidate(url, is_page=True)


async def find_whoami(session: HttpSession, user: str, candidates: Iterable[Candidate]) -> Node | None:
    """Return the first read that names the account, or else the first that only a session gets."""
    target, lesser = session.target, None
    stranger = anonymous_session(target)
    await stranger.ensure()
    for candidate in islice((each for each in dict.fromkeys(candidates) if _is_for_any_role(each, user)), _MOST_TRIED):
        with suppress(*CHECK_ERRORS):
            if (own := _shown(await candidate.ask(session), candidate)) is None:
                continue
            other = _shown(await candidate.ask(stranger), candidate)
            for keys in (keys for keys, text in own.items() if text == user != (other or {}).get(keys)):
                return candidate.keys(target) | {"expect": {"json": {".".join(("$", *keys)): ID}}}
            if other is None:
                lesser = lesser or without_the_id(candidate, target)
                if candidate.is_page:
                    break
    return lesser


def without_the_id(candidate: Candidate, target: Target) -> Node:
    """Return a `whoami` that holds for any session. GraphQL may give a stranger `null` and no error."""
    expected: Node = {"json": {".".join(("$.data", *candidate.fields)): {"exists": True}}}
    return candidate.keys(target) | ({"expect": expected} if candidate.fields else {})


async def refuses_a_stranger(candidate: Candidate, target: Target) -> bool:
    """Return whether a read is there, and is withheld from somebody who is not logged in."""
    stranger = anonymous_session(target)
    with suppress(*CHECK_ERRORS):
        await stranger.ensure()
        reply = await candidate.ask(stranger)
        is_there = bool(candidate.fields) and "data" in mapping(json_or(reply.text))
        return reply.status in (401, 403) or (is_there and _shown(reply, candidate) is None)
    return False


def landing_route(watched: Watched) -> Node | None:
    """Return the page on which a login ended as a `whoami`, unless its address is that role's own."""
    url = httpx.URL(watched.landing)
    path = path_under(url, watched.target.addresses.base("web"))
    route = hash_route(url.fragment)
    is_shared = _is_for_any_role(Candidate(url.copy_with(path=url.path + route[1:])), watched.user)
    return {"route": literal(path + route)} if path and is_shared and not is_login_page(watched.landing) else None


def _is_for_any_role(candidate: Candidate, user: str) -> bool:
    segments = unquote(candidate.url.path).split("/")
    is_own = user in segments or any(map(ID_SEGMENT.fullmatch, segments)) or holds_a_token(candidate.url.path)
    return not (is_own or is_action(candidate.url.path))


def _shown(reply: Response, candidate: Candidate) -> dict[tuple[str, ...], str] | None:
    """Return the texts of an answer that gives what was asked for, and None for any other."""
    answer = json_or(reply.text)
    texts = dict(texts_by_keys(answer))
    if candidate.fields:
        return texts if ("data", *candidate.fields) in texts and not mapping(answer).get("errors") else None
    return texts if reply.ok and not shows_login_form(reply.text) else None
