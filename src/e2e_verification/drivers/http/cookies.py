"""Keeps and sends cookies by the rules of browsers (RFC 6265), where those of the standard library's jar differ."""

import re
import urllib.request
from collections.abc import Iterable
from dataclasses import dataclass
from http.cookiejar import Cookie, CookieJar, DefaultCookiePolicy
from typing import Self
from urllib.parse import urlsplit

import httpx

from e2e_verification.drivers.urls import is_loopback

# A browser passes over any other attribute, where the jar would drop the cookie for it.
_HEEDED = re.compile(r"secure\s*(=.*)?|(domain|path|expires)\s*=.+|max-age\s*=\s*-?[0-9]{1,18}", re.IGNORECASE)


class _LoopbackIsSecure(DefaultCookiePolicy):
    """Sends `Secure` cookies to loopback over plain HTTP too."""

    def return_ok_secure(self, cookie: Cookie, request: urllib.request.Request) -> bool:
        return is_loopback(urlsplit(request.full_url).hostname or "") or super().return_ok_secure(cookie, request)


@dataclass
class _Answer:
    """An answer's `Set-Cookie` lines, in the form in which the jar asks for them."""

    lines: list[str]

    def info(self) -> Self:
        return self

    def get_all(self, name: str, default: list[str]) -> list[str]:
        return self.lines if name == "Set-Cookie" else default


def new_jar() -> CookieJar:
    """Return an empty cookie jar."""
    return CookieJar(_LoopbackIsSecure())


def store_cookies(jar: CookieJar, url: httpx.URL, headers: httpx.Headers) -> None:
    """Keep the cookies that an answer sets. Their bytes go back as they came, in whatever encoding."""
    lines = (value.decode(errors="surrogateescape") for name, value in headers.raw if name.lower() == b"set-cookie")
    answer = _Answer([_as_heeded(line, url.host) for line in lines])
    jar.extract_cookies(answer, urllib.request.Request(str(url)))  # type: ignore[arg-type]


def _as_heeded(line: str, host: str) -> str:
    pair, *attributes = (part.strip(" \t") for part in line.split(";"))
    # The jar takes no `Domain` without a dot. For the host itself, none is needed.
    needless = {f"domain={host}", f"domain=.{host}"} if "." not in host else set()
    heeded = (each for each in attributes if _HEEDED.fullmatch(each) and each.replace(" ", "").lower() not in needless)
    return "; ".join([pair, *heeded])


def stored_cookies(jar: CookieJar, url: httpx.URL) -> str:
    """Return the value of the `Cookie` header that the jar has for a URL."""
    request = urllib.request.Request(str(url))
    jar.add_cookie_header(request)
    return request.get_header("Cookie", "")


def merged_cookies(headers: Iterable[str]) -> str:
    """Join `Cookie` headers into one. Of cookies with the same name, those of the later header stand."""
    pairs: list[str] = []
    for header in headers:
        newer = [pair.strip(" \t") for pair in header.split(";") if pair.strip()]
        names = {pair.partition("=")[0] for pair in newer}
        pairs = [pair for pair in pairs if pair.partition("=")[0] not in names] + newer
    return "; ".join(pairs)
