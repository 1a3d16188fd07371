"""Tells a login's own requests from whatever else its page sends."""

import base64
import json
import re
from collections.abc import Collection
from urllib.parse import unquote_plus

import httpx

from e2e_verification.documents.graphql.queries import UNKNOWN, Operation
from e2e_verification.documents.graphql.requests import may_hold_mutation, operations_in
from e2e_verification.documents.models.logins import BrowserLogin
from e2e_verification.documents.models.page_steps import PageStep
from e2e_verification.documents.values import names_in, render_text
from e2e_verification.drivers.classing import names_a_refresh
from e2e_verification.drivers.guard import Outgoing
from e2e_verification.drivers.http.build import build_url
from e2e_verification.drivers.urls import origin_of
from e2e_verification.drivers.variables import VariableScope

_NAMES_A_PASSWORD = re.compile(rb"pass|pwd|secret", re.IGNORECASE)
_SIGNS_OF_GRAPHQL = re.compile(rb"query|extensions", re.IGNORECASE)


class LoginRequests:
    """Tells the login's own requests from whatever else its pages send, which stays read-only."""

    def __init__(self, login: BrowserLogin, scope: VariableScope, origins: Collection[str]) -> None:
        self.own: list[Outgoing] = []
        self._secrets: dict[str, Operation | None] = {}  # Each with the mutation that first carried it.
        self._origins = origins
        self._path = render_text(login.request_path, scope) if login.request_path else None
        self._page = build_url(login.path, "web", {}, scope).path
        self._id = ""
        self._user = ""  # The id, until a request has carried it.
        self._id_went_out = False  # As a password that equals it.

    def typed(self, step: PageStep, text: str) -> None:
        """Note what a step has typed, by which the login's own request is known."""
        names = set(names_in(step.value))
        if "account.id" in names:
            self._id = self._user = text
        elif names - {"account.mode", "role"} and text:
            self._secrets.setdefault(text, None)

    def __call__(self, request: Outgoing, form_origin: str) -> bool:
        if is_own := request.method not in ("GET", "HEAD", "OPTIONS", "DELETE") and self._is_own(request, form_origin):
            self.own.append(request)
        return is_own

    def _is_own(self, request: Outgoing, form_origin: str) -> bool:
        at_provider = origin_of(request.url) in self._origins
        if not at_provider and (writes := [each for each in graphql_in(request) if each.may_write]):
            # Every operation has the same address, so only what it carries can show that it is the login.
            return len(writes) == 1 and self._is_the_mutation(writes[0], request.body)
        if carried := self._secrets_in(request.body):
            self._user, self._id_went_out = "", self._id_went_out or self._id in carried
            return True
        if request.method != "POST":
            return False
        # The identity provider's own steps, and its form that brings the role back.
        if at_provider or (form_origin and origin_in(form_origin) in self._origins):
            return True
        if request.url.path == self._path or (form_origin and request.url.path == self._page != "/"):
            return True
        return self._path is None and self._is_first_with_the_id(request.body)

    def carries_a_secret(self, body: bytes) -> bool:
        """Return whether a request's body holds a password or a code that was typed."""
        return bool(self._secrets_in(body))

    def _secrets_in(self, body: bytes) -> list[str]:
        # Where the password is the id, as on many a test system, the pages go on sending it as the id.
        is_only_the_id = self._id_went_out and not _NAMES_A_PASSWORD.search(body)
        return [
            each for each in self._secrets if _carries_whole(body, each) and not (is_only_the_id and each == self._id)
        ]

    def _is_the_mutation(self, mutation: Operation, body: bytes) -> bool:
        carried = self._secrets_in(body)
        if not carried:  # The page may hash the password first.
            return bool(self._secrets) and b"passw" in body.lower() and self._is_first_with_the_id(body)
        fitting = [secret for secret in carried if self._secrets[secret] in (None, mutation)]
        self._secrets |= dict.fromkeys(fitting, mutation)
        self._user = ""
        return bool(fitting)

    def _is_first_with_the_id(self, body: bytes) -> bool:
        """Return True once: for a login in two steps, or one that hashes the password first."""
        if found := bool(self._user) and _carries_whole(body, self._user):
            self._user = ""
        return found


def graphql_in(request: Outgoing) -> list[Operation]:
    """Return a request's operations, or none if it is no GraphQL. A persisted query gives UNKNOWN."""
    query, body = request.url.query, request.body
    if not (may_hold_mutation(query, body) or _SIGNS_OF_GRAPHQL.search(query + body)):
        return []
    operations = operations_in(query, body)
    is_graphql = b"persistedQuery" in query + body or any(each is not UNKNOWN for each in operations)
    return operations if is_graphql else []


def is_refresh(method: str, path: str) -> bool:
    """Return whether a request's path says that it renews a session, and says nothing else."""
    return method == "POST" and names_a_refresh("/".join(path.strip("/").split("/")[-2:]))


def origin_in(address: str) -> str:
    """Return the origin of a URL or of an Origin header, which may also be `null`."""
    return origin_of(httpx.URL(address)) if "://" in address else ""


def carries(body: bytes, value: str) -> bool:
    """Return whether a request's body holds a value, in any of the usual encodings."""
    text = body.decode(errors="replace")
    spellings = (value, json.dumps(value)[1:-1], json.dumps(value, ensure_ascii=False)[1:-1])
    encoded = base64.b64encode(value.encode()).decode()
    return any(each in text for each in spellings) or value in unquote_plus(text) or encoded in unquote_plus(text)


def _carries_whole(body: bytes, value: str) -> bool:
    """Return whether a body holds a value. A word or a number does not count within an address or a sentence."""
    if not (value.isascii() and value.isalnum()):
        return carries(body, value)
    text = body.decode(errors="replace")
    whole = re.compile(rf"(?<![\w/ +%-]){value}(?![\w/ +-])")
    texts = (each.replace(": ", ":") for each in (text, unquote_plus(text)))  # JSON may have a code as a number.
    return any(map(whole.search, texts)) or base64.b64encode(value.encode()).decode() in unquote_plus(text)
