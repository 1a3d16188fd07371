"""`expect.file` of a page: the download that a click, or the route itself, starts."""

import asyncio
import hashlib
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from playwright.async_api import Error

from e2e_verification.drivers.browser.failures import first_line, is_gone
from e2e_verification.drivers.browser.tab import POLL_SECONDS, Tab
from e2e_verification.drivers.browser.visit import DATA_KINDS, Exchange, Visit
from e2e_verification.drivers.errors import Failed, TimedOut
from e2e_verification.drivers.http.messages import MEGABYTE
from e2e_verification.expect.observation import Download


async def await_download(tab: Tab, visit: Visit, place: Path) -> Download | None:
    """The first file that the visit downloads, whole. None if none begins."""
    deadline = time.monotonic() + tab.timeout_seconds
    while not visit.downloads:
        tab.check_alive()
        if visit.blocked or (tab.status or 0) >= 400 or time.monotonic() >= deadline:
            return None
        await asyncio.sleep(POLL_SECONDS)
    download = visit.downloads[0]
    try:
        await asyncio.wait_for(download.save_as(place), tab.timeout_seconds)
    except TimeoutError:
        with suppress(Error):
            await download.cancel()
        raise TimedOut(f"the download was not complete within {tab.timeout_seconds:g} s") from None
    except Error as error:
        if is_gone(error):
            raise
        if visit.blocked:
            return None
        status = next((each.status for each in visit.exchanges if each.url == download.url), None)
        raise Failed(f"the download failed: {f'status {status}' if status else first_line(error)}") from None
    await download.delete()
    size, limit_mb = place.stat().st_size, tab.window.target.profile.defaults.max_download_mb
    if size > limit_mb * MEGABYTE:
        raise Failed(f"the download is larger than the limit of {limit_mb} MB (defaults.max_download_mb)")
    return Download(place, download.suggested_filename, size, await asyncio.to_thread(_sha256, place))


def status_of_download(visit: Visit, sources: Sequence[Exchange]) -> int:
    """A file that the page has made has none, unless all that it can be made of is an error's answer."""
    address = visit.downloads[0].url
    own = next((each.status for each in visit.exchanges if each.url == address), None)
    answers = [each.status for each in sources if each.kind in DATA_KINDS and each.status]
    return own or (answers[-1] if answers and min(answers) >= 400 else 200)


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
