"""Turns a URL that was seen into the address that a profile has for it."""

from urllib.parse import unquote

import httpx

from e2e_verification.documents.values import literal
from e2e_verification.drivers.endpoints import BaseKind
from e2e_verification.drivers.http.build import build_url
from e2e_verification.drivers.target import Target
from e2e_verification.drivers.urls import origin_of
from e2e_verification.evidence.redaction.credentials import tokens_in_storage


def holds_a_token(path: str) -> bool:
    """Return whether a path holds a session's id or a token, which is secret and soon out of date."""
    segments = unquote(path).replace("-", " ").split("/")  # Words with hyphens are a title, however long.
    return any("sessionid=" in each.lower() or any(tokens_in_storage(each)) for each in segments)


def path_under(url: httpx.URL, base: str) -> str | None:
    """Return a URL's path below a base, or None if it lies elsewhere."""
    root = httpx.URL(base)
    path, start = (each.raw_path.partition(b"?")[0].decode() for each in (url, root))
    inside = origin_of(url) == origin_of(root) and f"{path}/".startswith(start.rstrip("/") + "/")
    return (path.removeprefix(start.rstrip("/")) or "/") if inside else None


def address_of(url: httpx.URL, target: Target, base: BaseKind = "api") -> str:
    """Return a URL without its query as a profile writes it: under this base, or else under the other."""
    for kind in (base, "web" if base == "api" else "api"):
        root = target.addresses.endpoint(kind).url
        if root and (path := path_under(url, root)):
            return ("" if kind == base else f"${{{kind}_base}}") + literal(path)
    return literal(str(url.copy_with(query=None, fragment=None)))


def endpoints_of(target: Target) -> dict[httpx.URL, str]:
    """Return the `path` of each of the profile's GraphQL endpoints, by its URL."""
    scope = target.variables.scope()
    return {build_url(each.path, each.base, {}, scope): each.path for each in target.profile.graphql}


def endpoint_name(url: httpx.URL, target: Target) -> str:
    """Return the name under which a profile has, or would have, the GraphQL endpoint at a URL."""
    return endpoints_of(target).get(url.copy_with(query=None, fragment=None)) or address_of(url, target)
