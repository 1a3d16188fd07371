"""What a login leaves in the browser, and the secrets in that."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from http.cookiejar import Cookie, CookieJar
from pathlib import Path

from playwright.async_api import StorageState

from e2e_verification.drivers.errors import Blocked
from e2e_verification.drivers.http.cookies import new_jar
from e2e_verification.evidence.redaction.credentials import (
    cookie_value,
    grants_in,
    tokens_in_headers,
    tokens_in_storage,
)
from e2e_verification.evidence.redaction.redactor import Redactor

_MOST_LEARNED_IN_PASSING = 500  # An application may set a new cookie or token with every answer.


@dataclass(frozen=True)
class LoginState:
    """The cookies and storage that a login leaves in the browser."""

    stored: StorageState = field(default_factory=lambda: StorageState(cookies=[], origins=[]), repr=False)
    session_origin: str = ""
    session_storage: dict[str, str] = field(default_factory=dict, repr=False)

    @classmethod
    def read(cls, path: Path) -> "LoginState":
        """Read a state that Playwright saved."""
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
    def local_storage_by_origin(self) -> dict[str, dict[str, str]]:
        origins = (each for each in self.stored["origins"] if each["localStorage"])
        return {each["origin"]: {item["name"]: item["value"] for item in each["localStorage"]} for each in origins}

    @property
    def databases(self) -> list[object]:
        """Those of IndexedDB, origin by origin."""
        return [saved for origin in self.stored["origins"] if (saved := origin.get("indexedDB"))]

    def values(self) -> set[tuple[str, str]]:
        """Return every cookie and stored item as a name and a value."""
        databases = {("indexedDB", json.dumps(each)) for each in self.databases}
        return {*self.cookies, *self.local_storage.items(), *self.session_storage.items(), *databases}

    def jar(self) -> CookieJar:
        """Return the cookies for our own HTTP client."""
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
    """Hands the browser's cookies and tokens to the redactor."""

    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self._seen: set[str] = set()

    def learn(self, state: LoginState, addresses: Iterable[str] = ()) -> None:
        """Mask what a login has stored, and the grants in the addresses that it went through."""
        for _, value in state.cookies:
            self._add_cookie(value)
        self._add(tokens_in_storage([state.local_storage, state.session_storage, state.databases]))
        self._add(grant for url in addresses for grant in grants_in(url))

    def learn_cookies(self, set_cookie_headers: Iterable[str]) -> None:
        """Mask the cookies that an answer sets."""
        self.learn_cookie_values(cookie_value(line) for header in set_cookie_headers for line in header.split("\n"))

    def learn_cookie_values(self, values: Iterable[str]) -> None:
        """Mask the cookies that a context holds."""
        if len(self._seen) < _MOST_LEARNED_IN_PASSING:
            for value in set(values) - self._seen:
                self._add_cookie(value)

    def learn_headers(self, headers: Mapping[str, str]) -> None:
        """Mask the credentials that a page's request carries."""
        self._add([headers.get("authorization", "").rpartition(" ")[2]])
        if len(self._seen) < _MOST_LEARNED_IN_PASSING:
            self._add(tokens_in_headers(headers))

    def _add_cookie(self, value: str) -> None:
        self._seen.add(value)
        self._redactor.add_cookie(value)

    def _add(self, values: Iterable[str]) -> None:
        for value in values:
            self._seen.add(value)
            self._redactor.add_secret(value)
