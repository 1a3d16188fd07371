"""Has Playwright confirm the selectors that our script has made."""

import re
from collections.abc import Sequence
from contextlib import suppress

from playwright.async_api import ElementHandle, Error, Frame

_IS_ALONE = "(found, element) => found.length === 1 && found[0] === element"
QUOTED = re.compile(r'(?P<key>[\w-]+)(?P<sign>[=(])"(?P<text>(?:[^"\\]|\\.)*)"')


def quoted_in(selector: str) -> list[str]:
    """Return the texts of the page that a selector of ours quotes, without their escapes."""
    return [re.sub(r"\\(.)", r"\1", found["text"]) for found in QUOTED.finditer(selector)]


def goes_by_position(selector: str) -> bool:
    """Return whether a selector that we made counts elements, for want of anything better."""
    return selector.rpartition(" >> ")[2].startswith("nth=")


async def names_only(frame: Frame, selector: str, element: ElementHandle) -> bool:
    """Return whether the element is the only visible one that the selector matches."""
    with suppress(Error):  # Playwright cannot read the selector, or the page has gone on.
        return bool(await frame.locator(selector).filter(visible=True).evaluate_all(_IS_ALONE, element))
    return False


async def first_confirmed(frame: Frame, selectors: Sequence[str], element: ElementHandle) -> str | None:
    """Return the first of the selectors that names the element and no other."""
    for selector in selectors:
        if await names_only(frame, selector, element):
            return selector
    return None
