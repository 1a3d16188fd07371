"""Finds where elements lie on a screenshot, so that a report can point at them."""

import struct
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from playwright.async_api import Error

from e2e_verification.drivers.browser.tab import Tab, script
from e2e_verification.drivers.errors import CHECK_ERRORS
from e2e_verification.evidence.records import Mark

_MOST_MARKS = 12
_SIZE_IN_A_PNG = slice(16, 24)


@dataclass(frozen=True)
class Box:
    """Where an element lies in the window, in pixels, and how far the window was scrolled then."""

    label: str
    x: float
    y: float
    width: float
    height: float
    scroll_x: float = 0
    scroll_y: float = 0


async def boxes_of(tab: Tab, labels: Mapping[str, str]) -> list[Box]:
    """Return the boxes of what each selector matches, under that selector's label."""
    boxes: list[Box] = []
    for selector, label in list(labels.items())[:_MOST_MARKS]:
        with suppress(Error, *CHECK_ERRORS):  # The check has its verdict, with or without a mark.
            async with tab.responding():
                boxes += [Box(label, **each) for each in await tab.page.locator(selector).evaluate_all(script("boxes"))]
    return boxes


def marks_on(picture: Path, boxes: Iterable[Box], *, full_page: bool) -> list[Mark]:
    """Return a mark for each box of which the picture shows a part."""
    with picture.open("rb") as file:
        width, height = struct.unpack(">II", file.read(_SIZE_IN_A_PNG.stop)[_SIZE_IN_A_PNG])
    marks = []
    for box in boxes:
        x, y = (box.x + box.scroll_x, box.y + box.scroll_y) if full_page else (box.x, box.y)
        left, right = (_share(each, width) for each in (x, x + box.width))
        top, bottom = (_share(each, height) for each in (y, y + box.height))
        if left < right and top < bottom:
            marks.append(Mark(label=box.label, left=left, top=top, width=right - left, height=bottom - top))
    return marks[:_MOST_MARKS]


def _share(pixels: float, whole: int) -> int:
    return min(1000, max(0, round(1000 * pixels / whole)))
