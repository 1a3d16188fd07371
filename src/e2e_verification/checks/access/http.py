"""Tells how far a role got from the answer to an HTTP request."""

import asyncio
import mmap
from collections.abc import Collection
from contextlib import suppress
from urllib.parse import urljoin

from e2e_verification.checks.action import AccessSignals
from e2e_verification.drivers.auth.login_forms import is_login_page, shows_login_form
from e2e_verification.drivers.http.messages import Response
from e2e_verification.expect.http import content_type_of
from e2e_verification.expect.observation import Download
from e2e_verification.expect.text_search import contains_text

_LOGIN_PAGE_BYTES = 500_000


def signals_of(reply: Response, login_paths: Collection[str]) -> AccessSignals:
    """Return what an answer, and the redirects before it, say about access."""
    hops = [*reply.earlier, reply]
    may_be_html = "html" in content_type_of(reply.headers, "html")
    login_form = may_be_html and shows_login_form(_page_of(reply), login_paths)
    redirects = [_location(hop) for hop in hops if hop.location]
    if reply.earlier and reply.ok and reply.request.url == hops[0].request.url:
        redirects = []  # The way led through a login, and back to what was asked for.
    at_login_page = bool(login_form or redirects) and is_login_page(hops[0].request.url.path, login_paths)
    bodies = [hop.text for hop in hops if not hop.ok]
    return AccessSignals(reply.status, redirects, login_form, at_login_page=at_login_page, refusing_bodies=bodies)


def _page_of(reply: Response) -> str:
    # What was saved as an export may be the login page.
    if reply.download is None:
        return reply.text
    with reply.download.path.open("rb") as file:
        return file.read(_LOGIN_PAGE_BYTES).decode(errors="replace")


def _location(hop: Response) -> str:
    try:
        return urljoin(str(hop.request.url), hop.location)
    except ValueError:
        return ""


async def holds_proof(reply: Response, proof: str) -> bool:
    """Return whether the proof is in any body or header on the way, or in the download."""
    in_file = await asyncio.to_thread(file_holds, reply.download, proof) if reply.download else False
    return in_file or contains_text(
        proof, (text for hop in (*reply.earlier, reply) for text in (hop.text, *hop.headers.values()))
    )


def file_holds(download: Download, proof: str) -> bool:
    """Return whether a file holds the text in any of the usual encodings."""
    if not download.size:
        return False
    with download.path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        for encoding in ("utf-8", "utf-16-le", "cp1252"):
            with suppress(UnicodeEncodeError):  # A file in this encoding cannot hold the text.
                if content.find(proof.encode(encoding)) >= 0:
                    return True
    return False
