"""`expect.file` of a page: the download that a click, or the route itself, starts."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from playwright.async_api import Error

from e2e_verification.checks.downloads import judge_download
from e2e_verification.checks.pages.interaction import PageInteraction, PageObservation
from e2e_verification.drivers.browser.failures import first_line, is_gone
from e2e_verification.drivers.browser.tab import Polling, Tab
from e2e_verification.drivers.browser.visit import DATA_KINDS, Exchange, Visit
from e2e_verification.drivers.clock import task_clock
from e2e_verification.drivers.errors import Failed, TimedOut
from e2e_verification.drivers.http.messages import MEGABYTE
from e2e_verification.evidence.seal import hash_file
from e2e_verification.expect.observation import Comparison, Download


async def await_download(tab: Tab, visit: Visit, place: Path) -> Download | None:
    """Return the first file that the visit downloads, whole. None if none begins."""
    polling = Polling(tab.timeout_seconds)
    while not visit.downloads:
        tab.check_alive()
        if visit.blocked or (tab.status or 0) >= 400 or not await polling.again():
            return None
    download = visit.downloads[0]
    try:
        async with task_clock().timeout(tab.timeout_seconds):
            await download.save_as(place)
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
    size, limit_mb = place.stat().st_size, tab.target.profile.defaults.max_download_mb
    if size > limit_mb * MEGABYTE:
        raise Failed(f"the download is larger than the limit of {limit_mb} MB (defaults.max_download_mb)")
    return Download(place, download.suggested_filename, size, await asyncio.to_thread(hash_file, place))


async def observe_export(page: PageInteraction, download: Download | None) -> PageObservation:
    """Compare the download, which must still be in its place, with the expectation."""
    waiter = page.waiter()
    observed = page.observation(await (waiter.wait(0) if download else waiter.judge_now()))
    result = observed.result
    if download is None:
        result.comparisons = [Comparison(False, "a download", "none began")]
        return observed
    # The file's own status counts; the page around it may be none at all.
    sources = () if page.context.must_be_refused else page.visit.exchanges[page.since :]
    result.seen.download, result.seen.status = download, _status_of_download(page.visit, sources)
    await judge_download(page.action, page.context, result)
    return replace(observed, claims_presence=True)


def _status_of_download(visit: Visit, sources: Sequence[Exchange]) -> int:
    """Return the download's status. A file that the page made has that of the answers it was made of."""
    address = visit.downloads[0].url
    own = next((each.status for each in visit.exchanges if each.url == address), None)
    answers = [each.status for each in sources if each.kind in DATA_KINDS and each.status]
    return own or (answers[-1] if answers and min(answers) >= 400 else 200)
