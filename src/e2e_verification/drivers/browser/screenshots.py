"""Takes screenshots, measures a page's layout, and finds where elements lie on a picture."""

import asyncio
import base64
import struct
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from playwright.async_api import Error

from e2e_verification.documents.models.page_steps import Viewport
from e2e_verification.documents.values import Json
from e2e_verification.drivers.browser.tab import Tab, script
from e2e_verification.drivers.errors import CHECK_ERRORS
from e2e_verification.evidence.records import Mark

_MOST_MARKS = 12
_SIZE_IN_A_PNG = slice(16, 24)
_PASSWORDS = "input[type=password], input[autocomplete$=password], input[autocomplete=one-time-code]"
_SCREENSHOT_SECONDS = 10
_TALLEST_WINDOW = 10_000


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


@dataclass(frozen=True)
class Layout:
    """How a page sits in its window."""

    scroll_y: int
    overflow_x: int  # By how many pixels the document is wider than the window.
    offscreen: list[str]  # Up to 20 shown elements that stick out to the left or right.
    clipped: list[str]  # Up to 20 whose text is cut off by `overflow: hidden` or `clip`.
    offscreen_boxes: Sequence[Box] = ()
    clipped_boxes: Sequence[Box] = ()

    @property
    def measurements(self) -> dict[str, Json]:
        return {
            "scroll_y": self.scroll_y,
            "overflow_x": self.overflow_x > 1,
            "offscreen_candidates": [*self.offscreen],
            "clipped_candidates": [*self.clipped],
        }

    @property
    def too_wide(self) -> str:
        return f"the page is {self.overflow_x} px wider than the window" if self.overflow_x > 1 else ""

    @property
    def cut_off(self) -> str:
        return f"cut off by its own box: {', '.join(self.clipped)}" if self.clipped else ""


async def measure_layout(tab: Tab) -> Layout | None:
    """Measure the page; None while it is between two documents."""
    measured = await tab.evaluate("layout")
    if not measured:
        return None
    boxes = {key: [Box(**each) for each in measured[key]] for key in ("offscreen_boxes", "clipped_boxes")}
    return Layout(**(measured | boxes))


async def is_above_the_fold(tab: Tab, selector: str) -> bool:
    """Return whether some match is visible, and lies at least partly in the first window of the page."""
    some_is = (
        "(all) => all.map((each) => each.getBoundingClientRect())"
        ".some((box) => box.top + scrollY < innerHeight && box.bottom + scrollY > 0)"
    )
    async with tab.responding():
        return bool(await tab.page.locator(selector).filter(visible=True).evaluate_all(some_is))


async def screenshot(tab: Tab, path: Path, *, full_page: bool = False) -> bool:
    """Save a PNG with password fields painted over. False if the page gives none."""
    for _ in range(2):  # The first may fall into a navigation.
        try:
            async with asyncio.timeout(max(_SCREENSHOT_SECONDS, tab.timeout_seconds)):
                async with _unrolled(tab) if full_page else nullcontext():
                    path.write_bytes(await _png(tab, full_page=full_page))
                return True
        except TimeoutError:
            break
        except Error:
            await asyncio.sleep(0.1)
    return False


async def ask_of_the_pane(tab: Tab, question: Literal["offset", "toTheEnd", "unseenHeight"]) -> int | None:
    """Return a number of pixels about the pane: the part of an app that scrolls while the window stands still."""
    pixels: int | None = await tab.evaluate("pane", question)
    return pixels


@asynccontextmanager
async def _unrolled(tab: Tab) -> AsyncIterator[None]:
    """Make the window tall enough for all of its pane, which a picture of the full page would otherwise lack."""
    size, unseen = tab.page.viewport_size, await ask_of_the_pane(tab, "unseenHeight")
    if not (size and unseen):
        yield
        return
    await tab.page.set_viewport_size({**size, "height": min(size["height"] + unseen, _TALLEST_WINDOW)})
    try:
        yield
    finally:
        await tab.resize(Viewport.model_construct(width=size["width"], height=size["height"]))


async def _png(tab: Tab, *, full_page: bool) -> bytes:
    frames = tab.page.frames
    if full_page or len(frames) > 1 or await tab.evaluate("may_hold", _PASSWORDS) is not False:
        masks = [frame.locator(_PASSWORDS) for frame in frames if frame.url]
        return await tab.page.screenshot(full_page=full_page, mask=masks, caret="initial")
    # With nothing to paint over, Chromium's own command takes half the time.
    taken = await tab.cdp.send("Page.captureScreenshot", {"optimizeForSpeed": True})
    return base64.b64decode(taken["data"])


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
