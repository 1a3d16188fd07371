"""Searches all that a page shows and has received for private texts."""

from urllib.parse import urlsplit

from e2e_verification.checks.action import ActionResult
from e2e_verification.checks.pages.interaction import PageInteraction
from e2e_verification.checks.private.answers import SearchedAnswer, Texts, answers_of_page, file_contents
from e2e_verification.checks.private.texts import PrivateText
from e2e_verification.checks.private.watch import PrivateWatch
from e2e_verification.documents.values import as_text, render
from e2e_verification.drivers.browser.snapshot import take_snapshot
from e2e_verification.drivers.browser.tab import Tab
from e2e_verification.drivers.browser.visit import Visit
from e2e_verification.drivers.clock import HALF_AGAIN
from e2e_verification.expect.observation import Download


class _SecondsNeeded(dict[str, float]):
    """By a page's path: how long an allowed role's page was open when it had a private text."""


async def search_page(page: PageInteraction, watch: PrivateWatch, result: ActionResult) -> None:
    """Let the page come to rest, for half again as long as an allowed role's needed, and search it."""
    context, tab = page.context, page.tab
    role = context.role_name
    needed, place = context.target.findings.shared(_SecondsNeeded, _SecondsNeeded), urlsplit(page.url or "").path
    await tab.settle()
    if (tab.status or 400) < 400 and any(role not in text.allow for text in watch.texts):
        await tab.sleep(HALF_AGAIN * needed.get(place, 0) - page.seconds_open)
    typed = [as_text(render(step.value, context.scope)) for step in page.action.do if step.value]
    found = await search_tab(tab, page.visit, watch, role, typed)
    result.note_private(role, found)
    if found and all(role in text.allow for text in found):
        needed.setdefault(place, page.seconds_open)


async def search_tab(tab: Tab, visit: Visit, watch: PrivateWatch, role: str, typed: list[str]) -> set[PrivateText]:
    """Search a tab as it is now, and return the texts that were found."""
    snapshot = await take_snapshot(tab)
    found = watch.search(role, answers_of_page(visit, snapshot.url, typed))
    # What came in an answer has its row, and what came from a mock is no leak.
    explained = [*typed, *(each.text for each in found), *(it.body.decode(errors="replace") for it in visit.intercepts)]
    if not any(each.pattern for each in found):
        shown = Texts([snapshot.title, snapshot.text, *snapshot.values])
        found |= watch.search(role, [SearchedAnswer("PAGE", snapshot.url, shown, Texts([snapshot.url, *explained]))])
    return found


def search_download(page: PageInteraction, download: Download, watch: PrivateWatch) -> None:
    """Search the file that a page gave."""
    url, role = page.visit.downloads[0].url if page.visit.downloads else "", page.context.role
    url = url if url.startswith("http") else page.tab.page.url
    pieces = file_contents(download.path)
    answers = (SearchedAnswer("GET", url, Texts(texts), Texts([url]), unreadable=why) for texts, why in pieces)
    watch.search(role.name if role else "", answers)
