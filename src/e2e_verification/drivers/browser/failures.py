"""Playwright's errors as our own."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import httpx
from playwright.async_api import Error

from e2e_verification.drivers.endpoints import unreachable
from e2e_verification.drivers.errors import BrowserUnavailable, Failed, Unreachable
from e2e_verification.drivers.urls import port_of
from e2e_verification.evidence.verdicts import Reason, ReasonCode

_NO_CONNECTION = re.compile(r"REFUSED|NAME_|ADDRESS_|DISCONNECTED|CONNECTION_TIMED_OUT|UNSAFE_PORT")
_GONE = re.compile(r"crashed|has been closed|Connection closed", re.IGNORECASE)
BROWSER_GONE = Reason(
    ReasonCode.BROWSER_UNAVAILABLE, "the browser or its page crashed, froze or was closed; later checks get a new one"
)


def first_line(error: Exception) -> str:
    """Return Playwright's message without the call's name, and without its log, which quotes what was typed."""
    return re.sub(r"^\w+\.\w+: (Error: )?", "", str(error).partition("\n")[0]).strip()


def is_gone(error: Exception) -> bool:
    """Return whether the error says that the browser or its page is no more."""
    return bool(_GONE.search(first_line(error)))


@contextmanager
def playwright_errors() -> Iterator[None]:
    """Turn Playwright's errors in the block into Blocked."""
    try:
        yield
    except Exception as error:
        # When its driver has died, Playwright raises a bare Exception.
        if not isinstance(error, Error) and not (type(error) is Exception and is_gone(error)):
            raise
        raise BrowserUnavailable(
            BROWSER_GONE if is_gone(error) else f"the browser failed: {first_line(error)}"
        ) from None


def navigation_failure(error: Error, address: str) -> Exception:
    """Return our own error for a page that did not load, or the same error if it is not about the network."""
    found, url = re.search(r"net::(ERR_\w+)", str(error)), httpx.URL(address)
    if found is None:
        return error
    if "CERT" in found[1] or "SSL" in found[1]:
        return Unreachable(f"TLS with {url.host}:{port_of(url)} failed: {found[1]}; see defaults.tls")
    return (
        unreachable(url, found[1]) if _NO_CONNECTION.search(found[1]) else Failed(f"the page does not load: {found[1]}")
    )
