"""What a role's requests carry, and the only origins that they carry it to."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from http.cookiejar import CookieJar
from urllib.parse import unquote

import httpx

from e2e_verification.documents.models.logins import Csrf
from e2e_verification.documents.risk import Risk
from e2e_verification.drivers.http.cookies import merged_cookies, store_cookies, stored_cookies
from e2e_verification.drivers.http.messages import Request
from e2e_verification.drivers.permit import Permit
from e2e_verification.drivers.urls import origin_of
from e2e_verification.evidence.redaction.redactor import Redactor

# An application may issue a new cookie with every answer. Past this many, a cookie is handed
# to the redactor only when a check that saw it fails.
_COOKIES_MASKED_AT_ONCE = 200


@dataclass
class Credentials:
    """A role's headers and cookies, and the only origins that get them."""

    origins: Collection[str]
    redactor: Redactor
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    jar: CookieJar | None = field(default=None, repr=False)  # None for a role that never logs in.
    csrf: Csrf | None = None
    role: str = ""  # Whose they are.
    fetched_csrf_token: str | None = field(default=None, repr=False)  # The last one that `csrf.path` gave.
    _masked: set[str] = field(default_factory=set, repr=False)

    def _trusts(self, url: httpx.URL, permit: Permit) -> bool:
        origin = origin_of(url)
        return origin in self.origins or origin in permit.login_origins

    def headers_for(self, request: Request, permit: Permit) -> Mapping[str, str]:
        """Return the role's headers for this request, with the CSRF token if it writes."""
        if origin_of(request.url) not in self.origins:
            return {}
        token = self.csrf_token if self.csrf and Risk.of_method(request.method).mutates else None
        if self.csrf is None or token is None:
            return self.headers
        # Over HTTPS, Django and others also want to know which origin a form came from.
        origin = str(request.url.copy_with(raw_path=b"", fragment=None))
        return {"origin": origin, **self.headers, **({self.csrf.header.lower(): token} if self.csrf.header else {})}

    @property
    def csrf_token(self) -> str | None:
        if self.csrf and self.csrf.cookie:
            return unquote(self.cookie(self.csrf.cookie) or "") or None
        return self.fetched_csrf_token

    def cookie(self, name: str) -> str | None:
        """Return the value of a cookie."""
        return next((cookie.value for cookie in self.jar or () if cookie.name == name), None)

    @property
    def cookies(self) -> set[tuple[str, str | None]]:
        return {(cookie.name, cookie.value) for cookie in self.jar or ()}

    def cookie_header(self, request: Request, permit: Permit) -> str:
        """Return the check's own cookies, and the role's if the request may get them. An empty header sends none."""
        own = request.headers.get("cookie")
        if own is not None and not own.strip():
            return ""
        stored = stored_cookies(self.jar, request.url) if self.jar and self._trusts(request.url, permit) else ""
        written = self.headers.get("cookie", "") if origin_of(request.url) in self.origins else ""
        given = [header for header in (stored, written, own) if header]
        return merged_cookies(given) if len(given) > 1 else "".join(given)

    def keep_cookies(self, outgoing: httpx.Request, response: httpx.Response, permit: Permit) -> None:
        """Keep the cookies that a trusted origin sets."""
        if self.jar is not None and "set-cookie" in response.headers and self._trusts(outgoing.url, permit):
            store_cookies(self.jar, outgoing.url, response.headers)
            if len(self._masked) < _COOKIES_MASKED_AT_ONCE:
                self.mask_cookies()

    def mask_cookies(self) -> None:
        """Have the redactor mask the cookies that are new."""
        for value in {cookie.value for cookie in self.jar or () if cookie.value} - self._masked:
            self._masked.add(value)
            self.redactor.add_cookie(value)
