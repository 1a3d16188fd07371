"""Adds to a miss the selectors that do match, if its own matches nothing."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from playwright.async_api import Error

from e2e_verification.checks.pages.interaction import PageInteraction, PageObservation
from e2e_verification.drivers.browser.selectors.checking import quoted_in
from e2e_verification.drivers.browser.selectors.nearest import best_of_all, nearest_selectors
from e2e_verification.drivers.browser.snapshot import shown_frames
from e2e_verification.drivers.errors import CHECK_ERRORS

_MOST_SELECTORS = 3
_WORD = re.compile(r"[^\W_]{3,}")


async def name_the_nearest(page: PageInteraction, observed: PageObservation) -> None:
    """Say, in the first miss about each selector that matches nothing, which ones are most like it."""
    result = observed.result
    if page.context.must_be_refused or result.shows_private or not page.unmatched:
        return
    may_be_shown = _what_may_be_shown(page, observed)
    for wanted in page.unmatched[:_MOST_SELECTORS]:
        about_it = (
            index
            for index, each in enumerate(result.comparisons)
            if not each.holds
            and re.search(rf"(?<!\S){re.escape(wanted)}(?![^\s:])", f"{each.expected} {each.observed}")
        )
        if (index := next(about_it, None)) is not None and (nearest := await _nearest(page, wanted, may_be_shown)):
            miss, listed = result.comparisons[index], ", ".join(nearest)
            result.comparisons[index] = replace(miss, observed=f"{miss.observed}; nearest on the page: {listed}")


async def _nearest(page: PageInteraction, wanted: str, may_be_shown: Callable[[str], bool]) -> list[str]:
    tab, found = page.tab, []
    with suppress(Error, *CHECK_ERRORS):  # The check has its verdict, with or without this advice.
        async with tab.responding():
            for frame in (tab.page.main_frame, *await shown_frames(tab)):
                place = " in a frame" if frame.parent_frame else ""
                near = await nearest_selectors(frame, wanted, may_be_shown)
                found += [(likeness, f"`{selector}`{place}") for likeness, selector in near]
    return best_of_all(found)


def _what_may_be_shown(page: PageInteraction, observed: PageObservation) -> Callable[[str], bool]:
    """Return the test of a selector. One that would be masked is of no use, and may hold a piece that would not be."""
    redactor, private, text = page.context.target.redactor, page.context.private, observed.snapshot.text
    text, masked = " ".join(text.split()), " ".join(redactor.scrub(text).split())
    texts = private.texts if private and observed.result.holds_private else ()
    private_words = {word for each in texts for word in _WORD.findall(each.text.casefold())}

    def may_be_shown(selector: str) -> bool:
        # Beside its label, the page's text gives a secret away that nothing would know in a selector.
        quotes_a_secret = any(each in text and each not in masked for each in quoted_in(selector))
        is_private = not private_words.isdisjoint(_WORD.findall(selector.casefold()))
        return redactor.scrub(selector) == selector and not (quotes_a_secret or is_private)

    return may_be_shown
