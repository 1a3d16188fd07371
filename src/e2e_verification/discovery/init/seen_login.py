"""The keys of an `api_login` that sends what the login page was seen to send."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote

from e2e_verification.discovery.graphql.request_text import on_one_line
from e2e_verification.discovery.init.addresses import address_of, endpoint_name, holds_a_token
from e2e_verification.discovery.init.traffic import SeenRequest, Watched, texts_by_keys
from e2e_verification.discovery.openapi.logins import ID, PASSWORD
from e2e_verification.discovery.openapi.spec import Node, mapping
from e2e_verification.documents.graphql.queries import UNKNOWN
from e2e_verification.documents.models.profile import Role
from e2e_verification.documents.parse.markup import parse_markup
from e2e_verification.documents.values import Json, as_text, dump_json, leaves_of, literal, map_texts
from e2e_verification.drivers.auth.http_session import HttpSession, NoLogin
from e2e_verification.drivers.auth.login_requests import carries
from e2e_verification.drivers.http.build import FORM
from e2e_verification.evidence.redaction.credentials import CREDENTIAL_NAME, CSRF_NAME, tokens_in_storage
from e2e_verification.expect.http import content_type_of

BY_BROWSER: Node = {"type": "browser"}

_SHORTEST_TOKEN = 8
_BEARER = {"Authorization": "Bearer ${token}"}


def login_like(made_up: Watched) -> Node | None:
    """Return the login that repeats a script's request, `type: browser` if only the page can make it, or None."""
    request = made_up.login
    if request is None or not request.is_by_script or request not in made_up.own_requests:
        return None
    csrf = csrf_in(made_up)
    carriers = {
        as_text(value).lower() for key, value in mapping(csrf.get("csrf")).items() if key in ("header", "field")
    }
    as_form = content_type_of(request.headers).startswith(FORM) and request.json is None
    sent: Node = dict(parse_qsl(request.body.decode(errors="replace"), True)) if as_form else mapping(request.json)
    fields = {literal(name): value for name, value in sent.items() if name.lower() not in carriers}
    headers: Node = {
        name: value for name, value in request.headers.items() if name.startswith("x-") and name not in carriers
    }
    password, user = made_up.password, made_up.user
    keys: Node = {"form" if as_form else "body": fields}
    keys |= {"headers": headers} if headers else {}
    keys = mapping(map_texts(keys, lambda text: literal(text).replace(password, PASSWORD).replace(user, ID)))
    written = dump_json(keys)
    has_a_client = request.headers.get("authorization", "").startswith("Basic ")
    if PASSWORD not in written or ID not in written or _holds_a_secret(keys, made_up) or has_a_client:
        return dict(BY_BROWSER)
    if holds_a_token(request.url.path) or any(carries(request.url.raw_path, each) for each in (user, password)):
        return dict(BY_BROWSER)
    if not request.operations:
        method: Node = {} if request.method == "POST" else {"method": request.method}
        query = f"?{literal(request.url.query.decode())}" if request.url.query else ""
        if _holds_a_secret(dict(request.url.params), made_up):
            return dict(BY_BROWSER)
        return {"path": address_of(request.url, made_up.target) + query, **method, **keys, **csrf}
    body = mapping(keys.pop("body", None))
    if (
        len(request.operations) > 1
        or UNKNOWN in request.operations
        or not isinstance(query_text := body.get("query"), str)
    ):
        return dict(BY_BROWSER)
    login: Node = {"graphql": on_one_line(query_text), "endpoint": endpoint_name(request.url, made_up.target)}
    return login | ({"variables": body["variables"]} if body.get("variables") else {}) | keys | csrf


def _holds_a_secret(sent: Node, watched: Watched) -> bool:
    """Return whether a value is a key, or made anew for each try. Neither belongs in a profile."""
    for leaf in leaves_of(sent):
        text = leaf.value if isinstance(leaf.value, str) and ID not in leaf.value and PASSWORD not in leaf.value else ""
        is_masked = watched.target.redactor.scrub_values(text) != text
        if text and (is_masked or CSRF_NAME.search(leaf.name) or any(tokens_in_storage(text, leaf.name))):
            return True
    return False


def csrf_in(watched: Watched) -> Node:
    """Return `csrf`, and any `before` that it needs, if a script sent back a token that the page was given."""
    requests = watched.own_requests
    for index, request in enumerate(requests):
        if not request.is_by_script or request.method == "GET":
            continue
        body = mapping(request.json) or dict(parse_qsl(request.body.decode(errors="replace")))
        carried = [("header", *each) for each in request.headers.items()] + [("field", *each) for each in body.items()]
        for carrier, name, token in carried:
            if not (CSRF_NAME.search(name) and isinstance(token, str) and len(token) >= _SHORTEST_TOKEN):
                continue
            for read in (each for each in requests[:index] if each.method == "GET"):
                path = address_of(read.url, watched.target)
                for source, key in _places_of(token, read):
                    csrf: Node = {source: literal(key), carrier: literal(name)}
                    if source == "cookie":
                        return {"before": [{"path": path}], "csrf": csrf}
                    return {"csrf": csrf | {"path": path}}
    return {}


def _places_of(token: str, answered: SeenRequest) -> Iterator[tuple[str, str]]:
    yield from (("cookie", name) for name, value in answered.cookies_set.items() if token in (value, unquote(value)))
    yield from (("json", ".".join(("$", *keys))) for keys, text in texts_by_keys(answered.answer_json) if text == token)
    if answered.kind == "document":
        for tag in parse_markup(answered.answer).select("meta[name], input[name]"):
            if token in (tag.get("content"), tag.get("value")):
                yield tag.name, str(tag["name"])


@dataclass(frozen=True)
class _HeaderToken:
    """The token that a page's requests carry in a header."""

    token: str = field(repr=False)
    send: Node


def _header_token(watched: Watched) -> _HeaderToken | None:
    """Return the token of the page's first request after the login that has one."""
    before = {value for each in watched.requests if each not in watched.after_login for value in each.headers.values()}
    headers = [
        (name, value)
        for request in watched.after_login
        for name, value in request.headers.items()
        if request.is_by_script and value not in before and name != "cookie" and not CSRF_NAME.search(name)
    ]
    for name, value in sorted(headers, key=lambda each: each[0] != "authorization"):
        word, space, token = value.rpartition(" ")
        if (CREDENTIAL_NAME.search(name) or "auth" in name) and len(token) >= _SHORTEST_TOKEN and len(word) < 16:
            return _HeaderToken(token, {name.title(): f"{literal(word)}{space}${{token}}"})
    return None


def sends_a_token(watched: Watched) -> bool:
    """Return whether the page proves its login with a header, so that its cookies may not."""
    return _header_token(watched) is not None


def with_token(login: Node, watched: Watched) -> Node:
    """Return a login with what a real one has shown: its status, where its token comes from and how that is sent."""
    request, carried = watched.login, _header_token(watched)
    csrf = csrf_in(watched)
    send: Node = {"send": carried.send} if carried and carried.send != _BEARER else {}
    if login.get("type") != "browser" and request:
        status: Node = {} if request.status in (200, None) else {"expected_status": [request.status]}
        source = next(_sources_of(carried.token, request), None) if carried else {}
        if source is not None:
            return login | status | source | send | ({} if "csrf" in login else _for_later_requests(csrf))
    stored = next(_stores_of(carried.token, watched), None) if carried else None
    return BY_BROWSER | ({"token_from": stored, **send} if stored else {}) | _for_later_requests(csrf)


def _for_later_requests(csrf: Node) -> Node:
    return {key: value for key, value in csrf.items() if key != "before"}


def _sources_of(token: str, login: SeenRequest) -> Iterator[Node]:
    for keys, text in texts_by_keys(login.answer_json):
        if text == token:
            yield {"token_path": ".".join(keys)}
    for name, value in login.answer_headers.items():
        if value.rpartition(" ")[2] == token:
            yield {"token_from": {"header": name}}
    for name, value in login.cookies_set.items():
        if token in (value, unquote(value)):
            yield {"token_from": {"cookie": literal(name)}}


def _stores_of(token: str, watched: Watched) -> Iterator[Json]:
    state = watched.state
    assert state is not None
    stores = {"local_storage": state.local_storage, "session_storage": state.session_storage}
    for store, items in (stores | {"cookie": dict(state.cookies)}).items():
        for key, value in items.items():
            if value in (token, dump_json(token)):
                yield {store: literal(key)}


def session_of(watched: Watched) -> HttpSession:
    """Return a session for HTTP with the cookies and the token of a login that was watched."""
    assert watched.state is not None
    session = NoLogin(watched.target, Role.model_construct(name="init"))
    if carried := _header_token(watched):
        name = next(iter(carried.send)).lower()  # The page may have renewed the token since.
        last = next(each.headers[name] for each in reversed(watched.after_login) if name in each.headers)
        session.carry_token(last.rpartition(" ")[2], carried.send, watched.state.jar())
    else:
        session.carry({}, watched.state.jar())
    return session
