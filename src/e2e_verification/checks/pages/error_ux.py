"""`error_ux`: what a person would stumble on in the way that a page shows an error."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from e2e_verification.checks.pages.interaction import PageInteraction, PageObservation
from e2e_verification.documents.models.expectations import ErrorUx, Expect
from e2e_verification.documents.models.page_steps import PageStep
from e2e_verification.documents.values import Lookup, as_text, render, render_text
from e2e_verification.drivers.browser.snapshot import PageSnapshot, take_snapshot
from e2e_verification.drivers.browser.tab import SETTLED_SECONDS, Tab, script
from e2e_verification.drivers.browser.waiting import SPINNERS, lack_of_content
from e2e_verification.expect.observation import Comparison

_STACK_TRACE = re.compile(
    r"Traceback \(most recent call last\)|File \"[^\"\n]+\", line \d+"  # Python
    r"|\bat (?:async )?[\w$.<>\[\] ]{0,200}\(?\S{1,300}:\d+:\d+"  # JavaScript
    r"|\bat [\w$.<>]+\([\w$ ]+\.\w+:\d+\)|\bat [\w.<>`]+\([^)\n]{0,300}\) in .{1,300}:line \d+"  # Java, .NET
    r"|\.rb:\d+:in |#\d+ \S+\.php\(\d+\)|goroutine \d+ \["  # Ruby, PHP, Go
)
_RAW_JSON = re.compile(r"\{\s*\"[^\"\n]{1,100}\"\s*:")
_PLACEHOLDER = re.compile(r"\bundefined\b|\[object Object\]|\bNaN\b|(?:^|: )null$")
_ALL_TRANSPARENT = "(all) => all.length && !all.some((each) => each.checkVisibility({ opacityProperty: true }))"


async def shows_a_spinner(tab: Tab) -> bool:
    """Return whether the page shows a sign of work in progress."""
    spinner = (await take_snapshot(tab, [SPINNERS])).elements.get(SPINNERS)
    return spinner is not None and spinner.visible


def words_of(message: str) -> str:
    """Return a selector for the text within the message."""
    return f"{message} >> text=/\\S/"


def has_words(message: str, snapshot: PageSnapshot) -> list[Comparison]:
    """Return a miss if the message's box holds no text. Many pages keep an empty one at all times."""
    box, words = snapshot.elements.get(message), snapshot.elements.get(words_of(message))
    empty = box is not None and box.visible and box.value is None and not (words and words.visible)
    return [Comparison(False, f"a message in {message}", f"{message} holds no text")] if empty else []


async def check_recovery(page: PageInteraction, error_ux: ErrorUx, observed: PageObservation) -> None:
    """Note what a person would stumble on in the error that the page shows, and then recover from it."""
    result, scope = observed.result, page.context.scope
    found = await _usability_problems(
        page.tab, render_text(error_ux.message, scope), page.action.do, scope, observed.snapshot
    )
    result.usability = [*found, *(result.usability or ())]
    if not (error_ux.recover or error_ux.recovered):
        return
    if miss := await page.take_recovery_steps(error_ux.recover):
        result.comparisons.append(replace(miss, expected=f"to recover, {miss.expected}"))
        page.unmatched = miss.unmatched
        return
    waiter = page.waiter(error_ux.recovered or Expect.model_construct(hidden=[error_ux.message]))
    if not waiter.kinds_of_claim()[0]:
        waiter.further = lack_of_content
    judged = await waiter.wait(SETTLED_SECONDS if page.may_mutate else None, until_timeout=page.action.until is None)
    page.unmatched = judged.unmatched
    result.comparisons += [replace(each, expected=f"recovered: {each.expected}") for each in judged.comparisons]


async def _usability_problems(
    tab: Tab, message: str, steps: Sequence[PageStep], lookup: Lookup, shown: PageSnapshot
) -> list[str]:
    """Return the problems of a settled page that shows the message, or that did in the snapshot `shown`."""
    typed = {
        render_text(step.selector, lookup): as_text(render(step.value, lookup)) for step in steps if step.enters_text
    }
    snapshot = await take_snapshot(tab, [message, SPINNERS, *typed])
    texts = (element.text for each in (message, words_of(message)) if (element := shown.elements.get(each)))
    found = list(_in_the_text(shown.text, next(filter(None, texts), "")))
    if (spinner := snapshot.elements.get(SPINNERS)) and spinner.visible:
        found.append("a spinner stays after the error")
    for selector, value in typed.items():
        field = snapshot.elements.get(selector)
        emptied = field is not None and value != "" and (field.value == "" or not field.count)
        if emptied and not await _is_password(tab, selector):  # Emptying that one is good manners.
            found.append(f"what was typed into {selector} is lost")
    messages = tab.page.locator(message).filter(visible=True)
    if (box := snapshot.elements.get(message)) and box.value is None:
        messages = messages.filter(has_text=re.compile(r"\S"))
    async with tab.responding():
        announced = await messages.evaluate_all(script("announced"))
        if await messages.evaluate_all(_ALL_TRANSPARENT):
            found.append("the message is on the page, but wholly transparent")
    if announced is False:
        found.append("screen readers are not told of the message; give it role=alert, or move the focus to it")
    return found


def _in_the_text(page: str, message: str) -> Iterator[str]:
    if _STACK_TRACE.search(page):
        yield "the page shows a stack trace"
    if _RAW_JSON.search(message):
        yield "the message shows raw JSON"
    if found := _PLACEHOLDER.search(message):
        yield f"the message shows `{found[0].removeprefix(': ')}`"


async def _is_password(tab: Tab, selector: str) -> bool:
    async with tab.responding():
        return await tab.page.locator(selector).and_(tab.page.locator("input[type=password]")).count() > 0
