"""How an API wants to be logged in to, as its OpenAPI document tells, in the keys of `api_login`."""

import re
from collections.abc import Iterator
from itertools import chain

from e2e_verification.discovery.openapi.spec import ApiOperation, Node, Spec, mapping
from e2e_verification.documents.values import Json, as_text, literal

ID, PASSWORD, KEY = "${account.id}", "${account.password}", "${api_key}"

_LOGIN = re.compile(r"log_?-?in|sign_?-?in|token|auth|session", re.IGNORECASE)
_NO_LOGIN = re.compile(r"regist|sign_?-?up|reset|change|forgot|refresh|admin|\{", re.IGNORECASE)
_ID_FIELD = re.compile(r"user_?(?:name|id)?|login|e?_?mail|identi(?:ty|fier)|account|name", re.IGNORECASE)
_PASSWORD_FIELD = re.compile(r"pass(?:word|wd)?|pwd", re.IGNORECASE)
_TOKEN_FIELDS = (r"access_?token", r"(?:auth_?|id_?)?token", r"access|jwt|key")
_WHOAMI = re.compile(
    r"(?:/[\w-]+){0,3}/(?:me|whoami|myself|self|current[_-]?user|userinfo|viewer)/?|/(?:user|account|profile)/?",
    re.IGNORECASE,
)


def login_in(spec: Spec, base_path: str) -> Node | None:
    """Return the best login that a description offers: a token login, else a key in a header, Basic or a cookie."""
    return next(chain(_token_logins(spec, base_path), _by_scheme(spec, base_path)), None)


def _token_logins(spec: Spec, base_path: str) -> Iterator[Node]:
    for operation in spec.operations:
        if not operation.is_under(base_path):
            continue
        if operation.method != "POST" or _NO_LOGIN.search(operation.path) or not _LOGIN.search(operation.path):
            continue
        fields, as_form = spec.request_fields(operation)
        user, password = (next(filter(each.fullmatch, fields), None) for each in (_ID_FIELD, _PASSWORD_FIELD))
        if user and password:
            sent: Node = {"grant_type": "password"} if "grant_type" in fields else {}
            login: Node = {"path": literal(operation.under(base_path))}
            login["form" if as_form else "body"] = sent | {user: ID, password: PASSWORD}
            statuses = [int(each) for each in mapping(operation.node.get("responses")) if re.fullmatch(r"2\d\d", each)]
            login |= {} if statuses in ([], [200]) else {"expected_status": [*statuses]}
            yield login | _use_of_token(spec, operation)


def _use_of_token(spec: Spec, operation: ApiOperation) -> Node:
    fields = spec.answer_fields(operation)
    found = (
        name for pattern in _TOKEN_FIELDS for name in fields if re.fullmatch(rf"(?i)(?:\w+\.)*(?:{pattern})", name)
    )
    token = next(found, None)
    header = None if _kinds(spec) & {"bearer", "oauth2"} else next(_key_headers(spec, "${token}", "header"), None)
    keys: Node = {"token_path": token} if token else {}
    return keys | ({"send": header} if token and header else {})


def _by_scheme(spec: Spec, base_path: str) -> Iterator[Node]:
    for scheme in spec.security_schemes:
        flow = scheme if scheme.get("flow") == "password" else mapping(mapping(scheme.get("flows")).get("password"))
        if url := flow.get("tokenUrl"):
            form: Node = {"grant_type": "password", "username": ID, "password": PASSWORD}
            path = literal(as_text(url).removeprefix(base_path))
            yield {
                "path": path if path.startswith(("/", "http")) else f"/{path}",
                "form": form,
                "token_path": "access_token",
            }
    if _kinds(spec) & {"bearer", "oauth2", "openidconnect"}:
        yield by_key("Authorization", "Bearer ")
    yield from ({"type": "headers", "send": header} for header in _key_headers(spec, KEY, "header"))
    if takes_basic(spec):
        yield {"type": "basic"}
    # Last, since such a cookie is often a session's, which nobody has at hand.
    yield from ({"type": "headers", "send": header} for header in _key_headers(spec, KEY, "cookie"))


def takes_basic(spec: Spec) -> bool:
    """Say whether a description accepts HTTP Basic."""
    return "basic" in _kinds(spec)


def _kinds(spec: Spec) -> set[str]:
    return {as_text(each.get("scheme", each.get("type"))).lower() for each in spec.security_schemes}


def by_key(header: str, prefix: str = "") -> Node:
    """Return the login that sends a fixed key in a header."""
    return {"type": "headers", "send": {header: prefix + KEY}}


def _key_headers(spec: Spec, value: str, place: str) -> Iterator[Json]:
    for scheme in sorted(spec.security_schemes, key=lambda each: each.get("name") != "Authorization"):
        name = as_text(scheme.get("name") or "")
        if scheme.get("type") == "apiKey" and scheme.get("in") == place and re.fullmatch(r"[\w.-]+", name):
            # The format has no field for the word before the key, so documents put it in the description.
            word = re.search(r"""["'`](bearer|token)\b""", as_text(scheme.get("description") or ""), re.IGNORECASE)
            prefix = f"{word[1] if word else 'Bearer'} " if name.lower() == "authorization" else ""
            yield {name: prefix + value} if place == "header" else {"Cookie": f"{name}={value}"}


def names_the_caller(path: str) -> bool:
    """Say whether a path is named like one that tells who is logged in."""
    return bool(_WHOAMI.fullmatch(path))


def whoamis_in(spec: Spec, base_path: str) -> list[Node]:
    """Return the addresses that may say who is logged in, the likeliest first."""
    reads = [each for each in spec.operations if each.method == "GET" and not each.public and each.is_under(base_path)]
    likely = sorted((each for each in reads if names_the_caller(each.path)), key=lambda each: len(each.path))
    return [{"path": each.under(base_path), **_names_the_account(spec, each)} for each in likely]


def _names_the_account(spec: Spec, operation: ApiOperation) -> Node:
    fields = spec.answer_fields(operation)
    name = next((each for each in ("login", "username", "userName") if each in fields), None)
    return {"expect": {"json": {f"$.{name}": ID}}} if name else {}
