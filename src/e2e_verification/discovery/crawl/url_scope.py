"""Turns the URLs that an application names into addresses, and tells which are safe to request."""

import re
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

import httpx

from e2e_verification.checks.tasks import planning_lookup
from e2e_verification.discovery.crawl.surfaces import SurfaceKind
from e2e_verification.documents.values import literal, render_url
from e2e_verification.drivers.auth.login_forms import is_login_page
from e2e_verification.drivers.target import Target
from e2e_verification.drivers.urls import origin_of

_LONGEST_ADDRESS = 300
_ASSET = re.compile(r"\.(?:css|m?js|map|png|jpe?g|gif|svg|ico|webp|avif|woff2?|ttf|eot|mp[34]|webm|webmanifest)$", re.I)
_SCRIPT = re.compile(r"\.(?:php|aspx?|jsp|cgi|do)$", re.IGNORECASE)  # There, the query picks the page.
_OBJECT_PARAMETER = re.compile(r"(?:^|_)id$|[a-z]Id$")
_LOGOUT = re.compile(
    r"(?:log|sign)[\W_]?(?:out|off)|end[\W_]?session|abmelden|d[eé]connexion|로그아웃|ログアウト", re.I
)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_VERBS = """delete remove destroy erase purge wipe truncate revoke reset cancel approve reject decline unsubscribe
    activate deactivate enable disable toggle impersonate suspend ban unban restart reboot shutdown regenerate
    resend refund terminate uninstall"""
# These are nouns too, or common in names, so they count only where a verb would stand.
_LEADING_VERBS = """accept archive unarchive block unblock clear clone close reopen confirm del drop duplicate enroll
    execute flush follow unfollow generate install join kill leave like lock unlock mark merge migrate move pay
    publish unpublish refresh renew restore retry revert rotate run send set star unstar start stop submit
    subscribe switch sync trash trigger verify vote watch unwatch"""
_ANYWHERE, _LEADING = frozenset(_VERBS.split()), frozenset(_LEADING_VERBS.split())
_GUARDED_LINK = re.compile(r"csrf|xsrf|nonce|token|sesskey|signature", re.IGNORECASE)


@dataclass(frozen=True)
class UrlScope:
    """Tells which URLs belong to the application, and turns them into the addresses of access rows."""

    target: Target
    bases: dict[SurfaceKind, str]  # Those that the profile has.

    def of(self, url: str, likely: SurfaceKind = SurfaceKind.PAGE) -> tuple[SurfaceKind, str] | None:
        """Return a URL's kind and address, or None if it lies outside.

        `likely` decides where both bases are the same.
        """
        found = {kind: rest for kind, base in self.bases.items() if (rest := _under(url, base))}
        if not found:
            return None
        kind = min(found, key=lambda each: (len(found[each]), each is not likely))
        place, _, fragment = found[kind].partition("#")
        path, _, query = place.partition("?")
        if _ASSET.search(path):
            return None
        if likely is SurfaceKind.PAGE and not _SCRIPT.search(path):
            query = urlencode([pair for pair in parse_qsl(query) if _OBJECT_PARAMETER.search(pair[0])])
        route = f"#{fragment.partition('?')[0]}" if kind is SurfaceKind.PAGE and fragment.startswith(("/", "!")) else ""
        return kind, literal(path + (f"?{query}" if query else "") + route)

    def of_template(self, url: str) -> tuple[SurfaceKind, str] | None:
        """Return the kind and address of a URL template, or None if it lies outside."""
        found = {kind: url.removeprefix(base) for kind, base in self.bases.items() if url.startswith(base + "/")}
        return min(found.items(), key=lambda each: (len(each[1]), each[0] is SurfaceKind.API), default=None)

    def url(self, kind: SurfaceKind, address: str) -> str:
        """Return the full URL of an address."""
        return self.bases[kind] + render_url(address, planning_lookup(self.target.variables.scope(), self.target))

    def is_login(self, kind: SurfaceKind, address: str) -> bool:
        """Say whether an address is a login page."""
        return is_login_page(self.url(kind, address), self.target.addresses.login_paths)

    def may_be_written(self, address: str) -> bool:
        """Say whether an address may stand in a committed file. One with a secret or an e-mail address may not."""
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


def is_action(address: str, *labels: str) -> bool:
    """Say whether requesting an address looks like it changes something. `labels` are link texts or operation ids."""
    place, _, query = address.partition("?")
    return (
        is_grave(address, *labels)
        or any(_LEADING.intersection(_words(text)[:1]) for text in (*_before_ids(place), *_orders(query), *labels))
        or any(_GUARDED_LINK.search(name) for name, _ in parse_qsl(query))  # Only a link that acts needs protection.
        or _words(place.rstrip("/").rpartition("/")[2])[-1:] == ["token"]  # Asking for a token often makes one.
    )


def is_grave(address: str, *labels: str) -> bool:
    """Say whether a request is not to be sent even when a page's own script asks for it."""
    place, _, query = address.partition("?")
    texts = [*(unquote(each) for each in place.split("/") if "{" not in each), *_orders(query), *labels]
    return any(_LOGOUT.search(text) or _ANYWHERE.intersection(_words(text)) for text in texts)


def _orders(query: str) -> list[str]:
    # Names and values, but for the address of a page to return to.
    return [text for pair in parse_qsl(query, keep_blank_values=True) for text in pair if "/" not in text]


def _before_ids(place: str) -> list[str]:
    # The last segment that is no id: `send` in `/invoices/7/send` and in `/invoices/send/7`.
    return [unquote(each) for each in place.split("/") if each and "{" not in each and not each.isdecimal()][-1:]


def _words(text: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(text[:300])]
