"""Finds the selectors of a page that are most like one that matches nothing."""

import re
from collections.abc import Callable, Sequence
from difflib import SequenceMatcher
from functools import cache, partial
from heapq import nlargest

from playwright.async_api import Frame

from e2e_verification.drivers.browser.selectors.checking import first_confirmed, goes_by_position
from e2e_verification.drivers.browser.tab import call

_MOST_NAMED = 3
_MOST_TRIED = 12
_MOST_ELEMENTS = 5000
_LEAST_LIKENESS = 0.5
_FOR_A_SCOPE = 0.05
_MARGIN = 0.15  # Beside a match that is better by this much, another is only noise.
_SYNTAX = re.compile(r"[\w:-]+(?:[*^$~|]?=|\()|[\W_]")  # Leaves the names and texts of a selector.
_PARTS = f"""(page) => (page.elements = page.shown().slice(0, {_MOST_ELEMENTS})).map((element) =>
    [page.partsOf(element), page.ancestorsOf(element).flatMap(page.partsOf).filter((part) => /[[#]/.test(part))])"""


async def nearest_selectors(frame: Frame, wanted: str, may_be_shown: Callable[[str], bool]) -> list[tuple[float, str]]:
    """Return selectors that each match one element, with how like the wanted one they are, from 0 to 1."""
    page, likeness = await frame.evaluate_handle(call("selectors", [])), cache(partial(_likeness, _words(wanted)))
    parts: list[tuple[list[str], list[str]]] = await page.evaluate(_PARTS)
    found = []
    for index in nlargest(_MOST_TRIED, range(len(parts)), key=lambda index: _best_of(*parts[index], likeness)):
        element = (await page.evaluate_handle("(page, index) => page.elements[index]", index)).as_element()
        made = await page.evaluate("(page, element) => page.selectorsOf(element, {byStyle: true})", element)
        usable = [each for each in made if not goes_by_position(each) and likeness(each) >= _LEAST_LIKENESS]
        ranked = sorted(filter(may_be_shown, usable), key=likeness, reverse=True)[:_MOST_NAMED]
        if element and (selector := await first_confirmed(frame, ranked, element)):
            found.append((likeness(selector), selector))
    return found


def best_of_all(found: Sequence[tuple[float, str]]) -> list[str]:
    """Return the few selectors that are worth naming, the nearest first."""
    ranked = sorted(found, key=lambda each: each[0], reverse=True)[:_MOST_NAMED]
    return [selector for likeness, selector in ranked if likeness >= ranked[0][0] - _MARGIN]


def _best_of(own: Sequence[str], around: Sequence[str], likeness: Callable[[str], float]) -> float:
    """Return about how near an element's best selector will be, which costs less than making it."""
    scope = max(around, key=likeness, default="")
    return max(likeness(each) for part in own for each in (part, f"{scope} >> {part}"))


def _likeness(wanted: str, selector: str) -> float:
    """Compare the whole selector, and also its last part alone: a scope may be there only to make it unique."""
    whole, last = (
        SequenceMatcher(None, wanted, _words(each)).ratio() for each in (selector, selector.rpartition(" >> ")[2])
    )
    return max(whole, last - _FOR_A_SCOPE)


def _words(selector: str) -> str:
    return " ".join(_SYNTAX.sub(" ", selector).casefold().split())
