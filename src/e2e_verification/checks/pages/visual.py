"""A page check's pictures, and the measurements of `visual_verification`."""

from collections.abc import Iterator

from e2e_verification.checks.action import ActionContext, ActionResult
from e2e_verification.documents.models.profile import VisualVerification
from e2e_verification.documents.values import render_text
from e2e_verification.drivers.browser.screenshots import Layout, is_above_the_fold, measure_layout, screenshot
from e2e_verification.drivers.browser.tab import Tab
from e2e_verification.evidence.records import Artifact


def artifact_name(acting: ActionContext) -> str:
    """Free of slashes, which would make folders."""
    role = acting.role.name if acting.role else ""
    return "-".join(filter(None, (acting.check_id, role))).replace("/", "_")


async def take_screenshots(tab: Tab, acting: ActionContext, performed: ActionResult) -> None:
    visual, context = acting.target.profile.visual_verification, acting.context
    for kind in visual.capture if visual else ("viewport",):
        full = kind == "full-page"
        name = f"screenshots/{artifact_name(acting)}-{'full' if full else 'viewport'}.png"
        path, relative = context.directory.new_artifact(context.step_id, name)
        if not await screenshot(tab, path, full_page=full):
            performed.notes.append(f"the page gave no {kind} screenshot")
            if visual:
                performed.usability = [*(performed.usability or ()), performed.notes[-1]]
            continue
        size = tab.page.viewport_size
        picture = Artifact(kind="screenshot", path=relative, redacted=False, case_id=acting.check_id)
        picture.variant, picture.role = kind.replace("-", "_"), acting.role.name if acting.role else ""
        if size:
            label = visual.viewport.name if visual else ""
            picture.viewport = {"name": label or f"{size['width']}x{size['height']}", **size}  # type: ignore[dict-item]
        performed.artifacts.append(picture)


async def measure(tab: Tab, visual: VisualVerification, acting: ActionContext, performed: ActionResult) -> None:
    layout = await measure_layout(tab)
    if layout is None:
        performed.usability = [*(performed.usability or ()), "the page could not be measured: it was still loading"]
        return
    selector = visual.title_selector
    title = await is_above_the_fold(tab, render_text(selector, acting.scope)) if selector else None
    performed.measurements.update(layout.measurements, title_visible=title)
    performed.usability = [*(performed.usability or ()), *_misses(visual, layout, title_visible=bool(title))]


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
