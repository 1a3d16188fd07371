"""What a login leaves in the browser, and the secrets in that."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from http.cookiejar import Cookie, CookieJar
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

from playwright.async_api import StorageState

from e2e_verification.drivers.auth.http_session import SECRET_NAME
from e2e_verification.drivers.errors import Blocked
from e2e_verification.drivers.http.credentials import new_jar

_OPAQUE = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w.~+/=-]{24,}")
_IDENTIFIER = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|/.*", re.IGNORECASE)
_CREDENTIAL_NAME = re.compile(r"auth(?!or)|bearer|credential|csrf|xsrf|(?<![a-z])sid$", re.IGNORECASE)
_WRAPPERS = ("value", "data", "v")  # Under which storage libraries keep a value beside its expiry.
_GRANT_NAME = re.compile(r"code|ticket|SAMLart|sid|session|.*token", re.IGNORECASE)
_A_WORD = re.compile(r"[A-Za-z][a-z]{0,14}")  # Such as `anonymous`, where a token would be.
_TOKEN_HEADER = re.compile(r"(token|secret|jwt|api-?key|auth(orization|entication)?|session(-?id)?)$")
_MOST_LEARNED_IN_PASSING = 500  # An application may set a new cookie or token with every answer.


@dataclass(frozen=True)
class LoginState:
    stored: StorageState = field(default_factory=lambda: StorageState(cookies=[], origins=[]), repr=False)
    session_origin: str = ""
    session_storage: dict[str, str] = field(default_factory=dict, repr=False)

    @classmethod
    def read(cls, path: Path) -> "LoginState":
        try:
            saved = json.loads(path.read_bytes())
            state = cls(StorageState(cookies=saved.get("cookies", []), origins=saved.get("origins", [])))
            state.values()
        except OSError as error:
            raise Blocked(f"the saved state {path} cannot be read: {error.strerror}") from None
        except (ValueError, AttributeError, KeyError, TypeError):
            raise Blocked(f"{path} is no Playwright storage state; save one with `playwright codegen`") from None
        return state

    @property
    def cookies(self) -> set[tuple[str, str]]:
        return {(each["name"], each["value"]) for each in self.stored["cookies"]}

    @property
    def local_storage(self) -> dict[str, str]:
        return {item["name"]: item["value"] for origin in self.stored["origins"] for item in origin["localStorage"]}

    @property
    def databases(self) -> list[object]:
        """Those of IndexedDB, origin by origin."""
        return [saved for origin in self.stored["origins"] if (saved := origin.get("indexedDB"))]

    def values(self) -> set[tuple[str, str]]:
        databases = {("indexedDB", json.dumps(each)) for each in self.databases}
        return {*self.cookies, *self.local_storage.items(), *self.session_storage.items(), *databases}

    def jar(self) -> CookieJar:
        jar = new_jar()
        for each in self.stored["cookies"]:
            domain, wide = each["domain"], each["domain"].startswith(".")
            cookie = Cookie(
                version=0,
                name=each["name"],
                value=each["value"],
                port=None,
                port_specified=False,
                domain=domain if "." in domain else f"{domain}.local",  # As the jar files a host without a dot.
                domain_specified=wide,
                domain_initial_dot=wide,
                path=each.get("path", "/"),
                path_specified=True,
                secure=each.get("secure", False),
                expires=None,
                discard=True,
                comment=None,
                comment_url=None,
                rest={},
            )
            jar.set_cookie(cookie)
        return jar


class SecretCollector:
    """Hands cookies and tokens to the redactor, each once."""

    def __init__(self, mask: Callable[[str], object]) -> None:
        self._mask = mask
        self._known: set[str] = set()

    def learn(self, state: LoginState) -> None:
        for _, value in state.cookies:
            self._add_cookie(value)
        for token in _tokens_in([state.local_storage, state.session_storage, state.databases]):
            self._add(token)

    def learn_addresses(self, urls: Iterable[str]) -> None:
        """Those of a login, in which an identity provider hands over a code or a ticket."""
        for parts in map(urlsplit, urls):
            for name, value in parse_qsl(f"{parts.query}&{parts.fragment.rpartition('?')[2]}"):
                if _GRANT_NAME.fullmatch(name):
                    self._add(value)

    def learn_cookies(self, set_cookie_headers: Iterable[str]) -> None:
        if len(self._known) < _MOST_LEARNED_IN_PASSING:
            for line in (line for header in set_cookie_headers for line in header.split("\n")):
                self._add_cookie(line.partition(";")[0].partition("=")[2].strip())

    def learn_headers(self, headers: Mapping[str, str]) -> None:
        """A token that the page keeps in memory shows nowhere else."""
        if "authorization" in headers:
            self.learn_authorization(headers["authorization"])
        if len(self._known) < _MOST_LEARNED_IN_PASSING:
            for name, value in headers.items():
                if _TOKEN_HEADER.search(name) and not _A_WORD.fullmatch(value):
                    self._add(value.removeprefix("Bearer "))

    def learn_authorization(self, header: str) -> None:
        self._add(header.rpartition(" ")[2])

    def _add_cookie(self, value: str) -> None:
        if not unquote(value).startswith("/"):  # A cookie that remembers a page is no reason to hide its path.
            self._add(value.strip('"'))
            self._add(unquote(value))

    def _add(self, value: str) -> None:
        if value and value not in self._known:
            self._known.add(value)
            self._mask(value)


def _tokens_in(value: object, name: str = "") -> Iterator[str]:
    if isinstance(value, str) and value.startswith(("{", "[", '"')):
        with suppress(ValueError, RecursionError):
            yield from _tokens_in(json.loads(value), name)
    elif isinstance(value, str):
        named = SECRET_NAME.search(name) or _CREDENTIAL_NAME.search(name)
        if named or (_OPAQUE.fullmatch(value) and not _IDENTIFIER.fullmatch(value)):
            yield value.removeprefix("Bearer ")
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _tokens_in(item, name if key in _WRAPPERS else key)
    elif isinstance(value, list):
        for item in value:
            yield from _tokens_in(item, name)
