"""`error_ux`: what a person would stumble on in the way that a page shows an error."""

import re
from collections.abc import Iterator, Sequence

from e2e_verification.documents.page_steps import PageStep
from e2e_verification.documents.substitution import Lookup, render, render_text
from e2e_verification.documents.values import as_text
from e2e_verification.target.browser.reading import look_at
from e2e_verification.target.browser.tab import Tab, script

_STACK_TRACE = re.compile(
    r"Traceback \(most recent call last\)|File \"[^\"\n]+\", line \d+"  # Python
    r"|\bat (?:async )?[\w$.<>\[\] ]{0,200}\(?\S{1,300}:\d+:\d+"  # JavaScript
    r"|\bat [\w$.<>]+\([\w$ ]+\.\w+:\d+\)|\bat [\w.<>`]+\([^)\n]{0,300}\) in .{1,300}:line \d+"  # Java, .NET
    r"|\.rb:\d+:in |#\d+ \S+\.php\(\d+\)|goroutine \d+ \["  # Ruby, PHP, Go
)
_RAW_JSON = re.compile(r"\{\s*\"[^\"\n]{1,100}\"\s*:")
_PLACEHOLDER = re.compile(r"\bundefined\b|\[object Object\]|\bNaN\b|(?:^|: )null$")
_SPINNERS = (
    "[role=progressbar]:not([aria-valuenow]), progress:not([value]), [aria-busy=true], [class*=spinner i], .loader"
)


async def stumbling_blocks(tab: Tab, message: str, steps: Sequence[PageStep], lookup: Lookup) -> list[str]:
    """Of a settled page that shows the message."""
    typed = {
        render_text(step.fill, lookup): as_text(render(step.value, lookup)) for step in steps if step.fill is not None
    }
    look = await look_at(tab, [message, _SPINNERS, *typed])
    shown = look.elements.get(message)
    found = list(_in_the_text(look.text, (shown.text or "") if shown else ""))
    if (spinner := look.elements.get(_SPINNERS)) and spinner.visible:
        found.append("a spinner stays after the error")
    for selector, value in typed.items():
        field = look.elements.get(selector)
        emptied = field is not None and value != "" and (field.value == "" or not field.count)
        if emptied and not await _is_password(tab, selector):  # Emptying that one is good manners.
            found.append(f"what was typed into {selector} is lost")
    messages = tab.page.locator(message).filter(visible=True)
    async with tab.responding():
        announced = await messages.evaluate_all(script("announced"))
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
