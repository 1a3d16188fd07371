"""From a URL that the application named to an address under one of the profile's bases, if it is worth trying."""

import re
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

import httpx

from e2e_verification.checks.risks import sketching
from e2e_verification.discovery.surfaces import Kind
from e2e_verification.documents.substitution import literal, render_url
from e2e_verification.target.forms import is_login_page
from e2e_verification.target.target import Target
from e2e_verification.target.urls import origin_of

_LONGEST_ADDRESS = 300
_ASSET = re.compile(r"\.(?:css|m?js|map|png|jpe?g|gif|svg|ico|webp|avif|woff2?|ttf|eot|mp[34]|webm|webmanifest)$", re.I)
_SCRIPT = re.compile(r"\.(?:php|aspx?|jsp|cgi|do)$", re.IGNORECASE)  # There, the query picks the page.
_OBJECT_PARAMETER = re.compile(r"(?:^|_)id$|[a-z]Id$")


@dataclass(frozen=True)
class Places:
    target: Target
    bases: dict[Kind, str]  # Those that the profile has.

    def of(self, url: str, likely: Kind = Kind.PAGE) -> tuple[Kind, str] | None:
        """`likely` decides where the two bases are the same."""
        found = {kind: rest for kind, base in self.bases.items() if (rest := _under(url, base))}
        if not found:
            return None
        kind = min(found, key=lambda each: (len(found[each]), each is not likely))
        place, _, fragment = found[kind].partition("#")
        path, _, query = place.partition("?")
        if _ASSET.search(path):
            return None
        if likely is Kind.PAGE and not _SCRIPT.search(path):
            query = urlencode([pair for pair in parse_qsl(query) if _OBJECT_PARAMETER.search(pair[0])])
        route = f"#{fragment.partition('?')[0]}" if kind is Kind.PAGE and fragment.startswith(("/", "!")) else ""
        return kind, literal(path + (f"?{query}" if query else "") + route)

    def of_template(self, url: str) -> tuple[Kind, str] | None:
        found = {kind: url.removeprefix(base) for kind, base in self.bases.items() if url.startswith(base + "/")}
        return min(found.items(), key=lambda each: (len(each[1]), each[0] is Kind.API), default=None)

    def url(self, kind: Kind, address: str) -> str:
        return self.bases[kind] + render_url(address, sketching(self.target.variables.scope(), self.target))

    def is_login(self, kind: Kind, address: str) -> bool:
        return is_login_page(self.url(kind, address), self.target.login_paths)

    def may_be_written(self, address: str) -> bool:
        """An address with a secret or an e-mail address in it has no place in a file that is committed."""
        written = unquote(re.sub(r"(?<!\$)\$\{[^}]*\}", "0", address))
        return len(address) <= _LONGEST_ADDRESS and self.target.redactor.scrub(written) == written


def _under(url: str, base: str) -> str:
    with suppress(httpx.InvalidURL, ValueError):
        whole, start = httpx.URL(url), httpx.URL(base)
        path, prefix = whole.raw_path.decode(), start.raw_path.decode().rstrip("/")
        if origin_of(whole) == origin_of(start) and re.match(re.escape(prefix) + "(?:[/?]|$)", path):
            rest, fragment = path.removeprefix(prefix), urlsplit(str(whole)).fragment
            return ("" if rest.startswith("/") else "/") + rest + (f"#{fragment}" if fragment else "")
    return ""
