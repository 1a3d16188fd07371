"""Origins and paths, in the one form that the guard compares."""

import ipaddress
import posixpath
import re
from urllib.parse import unquote

import httpx

# A segment of a path that names one object among many.
ID_SEGMENT = re.compile(r"\d+|(?=.*\d)[0-9a-fA-F-]{7,}|[A-Za-z]{1,8}[-_]\d+|(?=(?:\D*\d){3})[\w-]{12,}")
NEXT_ADDRESS_SECONDS = 0.25  # After which a host's next address is tried as well (RFC 8305).
_ABSOLUTE = re.compile(r"https?://", re.IGNORECASE)
_WEB_SCHEMES = {"ws": "http", "wss": "https"}


def is_absolute(text: str) -> bool:
    """Return whether the text is an http or https URL."""
    return bool(_ABSOLUTE.match(text))


def hash_route(fragment: str) -> str:
    """Return the route in a URL's fragment, such as `#/orders`, without its query. Empty for a place in a page."""
    return f"#{fragment.partition('?')[0]}" if fragment.startswith(("/", "!")) else ""


def join(base: str, path: str) -> str:
    """Return a path under a base; a whole URL stays as it is."""
    if is_absolute(path):
        return path
    return f"{base.rstrip('/')}/{path.removeprefix('/')}" if path else base


def port_of(url: httpx.URL) -> int:
    """Return the URL's port, written or not."""
    return url.port or (443 if url.scheme in ("https", "wss") else 80)


def origin_of(url: httpx.URL) -> str:
    """Return `scheme://host:port`, with the port always written. A WebSocket has the origin of its HTTP twin."""
    host = url.raw_host.decode("ascii")
    return f"{_WEB_SCHEMES.get(url.scheme, url.scheme)}://{f'[{host}]' if ':' in host else host}:{port_of(url)}"


def is_loopback(host: str) -> bool:
    """Return whether a host is this machine's loopback."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.rstrip(".") == "localhost"


def readings_of(path: str) -> set[str]:
    """Return the paths that a server may take this one for: servers differ on `%2F` and on `;parameters`."""
    decoded = unquote(path)
    slashes_kept = unquote(re.sub("%2[fF]", "%252F", path))
    return {normalised(each) for each in (decoded, slashes_kept, re.sub(";[^/]*", "", decoded))}


def normalised(path: str) -> str:
    """Return a path without dot segments, backslashes and repeated slashes."""
    return posixpath.normpath("/" + path.replace("\\", "/").lstrip("/"))


def path_of(url: httpx.URL) -> str:
    """Return a URL's path as it is sent, with its escapes."""
    return url.raw_path.partition(b"?")[0].decode("ascii")
