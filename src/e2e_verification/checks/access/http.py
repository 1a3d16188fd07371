"""Tells how far a role got from the answer to an HTTP request."""

import asyncio
from collections.abc import Collection, Iterable
from urllib.parse import urljoin

from e2e_verification.checks.action import AccessSignals
from e2e_verification.checks.private.answers import LARGEST_MB, contents_of, file_contents, is_packed
from e2e_verification.documents.parse.markup import unescape
from e2e_verification.drivers.auth.login_forms import is_login_page, shows_login_form
from e2e_verification.drivers.http.messages import MEGABYTE, Response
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
    hops = (*reply.earlier, reply)
    if contains_text(proof, (text for hop in hops for text in (hop.text, *hop.headers.values()))):
        return True
    if reply.download:
        return await asyncio.to_thread(file_holds, reply.download, proof)
    return is_packed(reply.body) and await asyncio.to_thread(_any_holds, contents_of(reply), proof)


def file_holds(download: Download, proof: str) -> bool:
    """Return whether a file holds the text, in any of the usual encodings, or inside a workbook or an archive."""
    return _any_holds(file_contents(download.path, LARGEST_MB + download.size // MEGABYTE), proof)


def _any_holds(contents: Iterable[tuple[list[str], str]], proof: str) -> bool:
    # Workbooks escape as XML does. To try every other reading would take seconds for each megabyte of a binary file.
    return any(proof in text or proof in unescape(text) for texts, _ in contents for text in texts)
