"""What a page must show for its picture to be of the right page in the right state."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from playwright.async_api import Error, Locator, Page

from e2e_verification.documents.models.ui_audit import Case, Proof
from e2e_verification.documents.values import Lookup, render_text
from e2e_verification.drivers.browser.failures import is_gone
from e2e_verification.drivers.browser.snapshot import selector_fault, take_snapshot
from e2e_verification.drivers.browser.tab import POLL_SECONDS, SETTLED_SECONDS, WAITING_SECONDS, Polling, Tab, script
from e2e_verification.drivers.browser.waiting import is_finished, rest_before_giving_up
from e2e_verification.loading.ui_audit import Scene

SCRIPTS = "e2e_verification.checks.ui_audit"  # The package that holds the audit's scripts/.
REST_SECONDS = 5  # The longest wait for a page to settle; some never do.
_ANY_WORD = re.compile(r"\S")


@dataclass(frozen=True)
class ExpectedElement:
    """An element that the page must show."""

    label: str
    matches: Locator
    must_be_painted: bool = False  # Then it is not enough that it has a box.

    @property
    def shown(self) -> Locator:
        return self.matches.filter(visible=True)

    async def is_shown(self) -> bool:
        """Return whether it is visible now."""
        try:
            if self.must_be_painted:
                return bool(await self.shown.evaluate_all(script("seen", SCRIPTS)))
            return await self.shown.count() > 0
        except Error as error:
            if is_gone(error):
                raise
            if fault := selector_fault(error, self.label):
                raise fault from None
            return False  # The page is between two documents.


def by_selector(page: Page, what: str, selector: str, lookup: Lookup) -> ExpectedElement:
    """Return the element that a selector of the audit names."""
    return ExpectedElement(f"{what} {selector}", page.locator(render_text(selector, lookup)))


def title_of(page: Page, case: Case, lookup: Lookup) -> ExpectedElement:
    """Return the element that is the case's title."""
    if case.title_selector:
        return by_selector(page, "the title", case.title_selector, lookup)
    return ExpectedElement(
        f'a heading with "{case.title}"', page.get_by_role("heading", name=render_text(case.title, lookup))
    )


def elements_of_state(page: Page, scene: Scene, lookup: Lookup) -> list[ExpectedElement]:
    """Return the elements that prove the page to be in the case's state."""
    elements = list(_proofs(page, scene.proof, lookup))
    if scene.state == "data" and scene.case.data_selector:
        elements.insert(0, by_selector(page, "the data", scene.case.data_selector, lookup))
    return [replace(element, must_be_painted=True) for element in elements]


def _proofs(page: Page, proof: Proof, lookup: Lookup) -> Iterator[ExpectedElement]:
    name, text, retry = (each and render_text(each, lookup) for each in (proof.name, proof.text, proof.retry_text))
    if proof.role:
        label = f"the role {proof.role}"
        label += f' named "{proof.name}"' if name else ""
        label += f' with "{proof.text}"' if text else ""
        # Pages keep an empty alert at hand, to fill it when there is something to say.
        words = text or (_ANY_WORD if proof.role.lower() == "alert" and not name else None)
        yield ExpectedElement(label, page.get_by_role(proof.role, name=name).filter(has_text=words))  # type: ignore[arg-type]
    elif text:
        yield ExpectedElement(f'the text "{proof.text}"', page.get_by_text(text))
    if retry:
        controls = page.get_by_text(retry).or_(page.get_by_role("button", name=retry))
        yield ExpectedElement(f'the retry text "{proof.retry_text}"', controls)


async def wait_for(tab: Tab, elements: Sequence[ExpectedElement], seconds: float) -> list[ExpectedElement]:
    """Wait for the elements, and return those still missing when time is up or the page is finished without them."""
    polling, pause = Polling(seconds), POLL_SECONDS
    while True:
        over = polling.is_over or _is_settled_error(tab) or await _is_finished(tab, polling.left)
        missing = await missing_of(tab, elements)
        if over or not missing:
            return missing
        await tab.sleep(pause)
        pause = min(pause * 2, SETTLED_SECONDS)


async def missing_of(tab: Tab, elements: Sequence[ExpectedElement]) -> list[ExpectedElement]:
    """Return the elements that are not shown now."""
    await tab.evaluate("stillness")  # Starts the clock of settling, and raises if the page hangs.
    return [element for element in elements if not await element.is_shown()]


async def comes_true(tab: Tab, condition: Callable[[], bool]) -> bool:
    """Wait until the condition holds, and return whether it does."""
    polling = Polling(tab.timeout_seconds, tab.sleep)
    while not (condition() or await _is_finished(tab, polling.left)) and await polling.again(WAITING_SECONDS):
        pass
    return condition()


async def _is_finished(tab: Tab, seconds_left: float) -> bool:
    may_be = tab.network_quiet_seconds >= rest_before_giving_up(tab)  # Spares most looks at the page.
    return may_be and await is_finished(tab, await take_snapshot(tab), seconds_left)


def _is_settled_error(tab: Tab) -> bool:
    return (tab.status is None or tab.status >= 400) and tab.network_quiet_seconds >= 2 * SETTLED_SECONDS
