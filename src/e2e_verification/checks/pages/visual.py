"""A page check's pictures, and the measurements of `visual_verification`."""

from collections.abc import Iterator, Sequence

from e2e_verification.checks.action import ActionContext, ActionResult
from e2e_verification.documents.models.profile import VisualVerification
from e2e_verification.documents.values import render_text
from e2e_verification.drivers.browser.screenshots import (
    Box,
    Layout,
    is_above_the_fold,
    marks_on,
    measure_layout,
    screenshot,
)
from e2e_verification.drivers.browser.tab import Tab
from e2e_verification.evidence.records import Artifact


def artifact_name(context: ActionContext) -> str:
    """Return a name for the check's files, without slashes, which would make folders."""
    role = context.role_name
    return "-".join(filter(None, (context.check_id, role))).replace("/", "_")


async def take_screenshots(tab: Tab, context: ActionContext, result: ActionResult, boxes: Sequence[Box] = ()) -> None:
    """Add the page's screenshots to the result, with these elements marked."""
    visual, step = context.target.profile.visual_verification, context.step
    for kind in visual.capture if visual else ("viewport",):
        full = kind == "full-page"
        name = f"screenshots/{artifact_name(context)}-{'full' if full else 'viewport'}.png"
        path, relative = step.directory.new_artifact(step.step_id, name)
        if not await screenshot(tab, path, full_page=full):
            result.notes.append(f"the page gave no {kind} screenshot")
            if visual:
                result.usability = [*(result.usability or ()), result.notes[-1]]
            continue
        size = tab.page.viewport_size
        picture = Artifact(kind="screenshot", path=relative, redacted=False, case_id=context.check_id)
        picture.variant, picture.role = kind.replace("-", "_"), context.role_name
        if size:
            label = visual.viewport.name if visual else ""
            picture.viewport = {"name": label or f"{size['width']}x{size['height']}", **size}  # type: ignore[dict-item]
        picture.marks = marks_on(path, boxes, full_page=full) if boxes else []
        result.artifacts.append(picture)


async def measure(tab: Tab, visual: VisualVerification, context: ActionContext, result: ActionResult) -> list[Box]:
    """Add the page's layout to the result, and return the elements that `visual_verification` objects to."""
    layout = await measure_layout(tab)
    if layout is None:
        result.usability = [*(result.usability or ()), "the page could not be measured: it was still loading"]
        return []
    selector = visual.title_selector
    title = await is_above_the_fold(tab, render_text(selector, context.scope)) if selector else None
    result.measurements.update(layout.measurements, title_visible=title)
    result.usability = [*(result.usability or ()), *_misses(visual, layout, title_visible=bool(title))]
    is_too_wide = "horizontal-overflow" in visual.checks and layout.too_wide
    clipping = "clipping" in visual.checks
    return [*(layout.offscreen_boxes if clipping or is_too_wide else ()), *(layout.clipped_boxes if clipping else ())]


def _misses(visual: VisualVerification, layout: Layout, *, title_visible: bool) -> Iterator[str]:
    if "scroll-top" in visual.checks and layout.scroll_y:
        yield f"the page is scrolled down by {layout.scroll_y} px"
    if "title-in-first-viewport" in visual.checks and not title_visible:
        yield f"the title {visual.title_selector} is not visible in the first viewport"
    if "horizontal-overflow" in visual.checks and layout.too_wide:
        yield layout.too_wide
    if "clipping" in visual.checks and layout.offscreen:
        yield f"sticking out of the window: {', '.join(layout.offscreen)}"
    if "clipping" in visual.checks and layout.cut_off:
        yield layout.cut_off
