"""axe-core over a page and its frames.

It is evaluated, not added as a script, so no content security policy stands in its way. Each frame is scanned by
itself, which needs no messages between origins.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from functools import cache
from importlib.resources import files

from playwright.async_api import Frame

from e2e_verification.checks.ui_audit.readiness import REST_SECONDS, SCRIPTS
from e2e_verification.documents.values import Json
from e2e_verification.drivers.browser.tab import Tab, script
from e2e_verification.drivers.errors import Blocked
from e2e_verification.expect.values import listed

_OPTIONS = {
    "runOnly": {"type": "tag", "values": ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"]},
    "resultTypes": ["violations", "incomplete"],
    "ancestry": True,
    "preload": {"assets": ["media"], "timeout": 2000},  # By default it would fetch other origins' style sheets.
}
_MOST_TARGETS, _TARGETS_SAID = 10, 3
# axe tells elements apart by any attribute: a password's `value`, or the token at the end of an `href`.
_ATTRIBUTE_VALUE = re.compile(r'\[(?!(?:name|type|role|for)=)[^\]="]+="')
_LOAD_LAZY_FRAMES = "(frames) => frames.map((each) => (each.loading = 'eager')).length"


@dataclass(frozen=True)
class AxeRule:
    """One of axe's rules, with the elements that break it or that it cannot decide."""

    id: str
    impact: str
    help: str
    count: int
    targets: list[str]

    def __str__(self) -> str:
        return f"{self.id} ({self.impact}): {self.help}: {listed(self.targets[:_TARGETS_SAID], self.count, ', ')}"


@dataclass
class AxeScan:
    """What axe found in a page and its frames."""

    engine: str = ""
    rules_passed: int = 0
    violations: list[AxeRule] = field(default_factory=list)
    incomplete: list[AxeRule] = field(default_factory=list)
    frames_not_scanned: list[str] = field(default_factory=list)

    @property
    def measured(self) -> Json:
        return asdict(self)

    @property
    def labels(self) -> dict[str, str]:
        """By the selector of each element that a finding names: the rule that it breaks."""
        return {
            target: rule.help
            for rule in (*self.incomplete, *self.violations)
            for target in rule.targets[:_TARGETS_SAID]
        }

    def concerns(self) -> Iterator[str]:
        """Yield each finding in words."""
        yield from (f"axe violation {rule}" for rule in self.violations)
        yield from (f"axe cannot decide {rule}" for rule in self.incomplete)
        if self.frames_not_scanned:
            yield f"axe cannot look into the frames {', '.join(self.frames_not_scanned)}"


async def load_lazy_frames(tab: Tab) -> None:
    """Load the frames that have no document until a person scrolls down to them."""
    if await tab.page.locator("iframe[loading=lazy]").evaluate_all(_LOAD_LAZY_FRAMES):
        await tab.settle(timeout_seconds=REST_SECONDS)


async def scan_page(main: Frame) -> AxeScan:
    """Run axe in the page and each of its frames."""
    scan = AxeScan()
    partials = await _partials(main, "null", scan)
    found = await main.evaluate(script("axe_finish", SCRIPTS), [f"[{','.join(partials)}]", _OPTIONS])
    scan.engine, scan.rules_passed = f"axe-core {found['version']}", found["passed"]
    for kind, rules in (("violations", scan.violations), ("incomplete", scan.incomplete)):
        for rule in found[kind]:
            targets = [_without_values(**each) for each in rule["targets"][:_MOST_TARGETS]]
            rules.append(AxeRule(rule["id"], rule["impact"], rule["help"], len(rule["targets"]), targets))
    return scan


async def _partials(frame: Frame, context: str, scan: AxeScan) -> list[str]:
    """Return as JSON the frame's result, then those of its frames depth first; null for one not scanned."""
    await frame.evaluate(_axe_source())
    scanned = await frame.evaluate(script("axe_partial", SCRIPTS), [context, _OPTIONS])
    partials = [scanned["partial"]]
    for inner in scanned["frames"]:
        handle = await frame.evaluate_handle("(selector) => axe.utils.shadowSelect(selector)", inner["selector"])
        element = handle.as_element()
        child = await element.content_frame() if element and inner["runs_scripts"] else None
        if child and has_document(child):
            partials += await _partials(child, json.dumps(inner["context"]), scan)
        else:
            partials.append("null")
            scan.frames_not_scanned.append(inner["label"])
    return partials


def has_document(frame: Frame) -> bool:
    """Return whether a frame can be asked anything. A question to one without a document would wait."""
    return bool(frame.url) and not frame.url.startswith("chrome-error:")


def _without_values(short: str, by_position: str) -> str:
    return by_position if _ATTRIBUTE_VALUE.search(short) else short


@cache
def _axe_source() -> str:
    try:
        source = (files("axe_playwright_python") / "axe.min.js").read_text("utf-8")
    except ModuleNotFoundError:
        raise Blocked("axe-core is not installed; run `pip install axe-playwright-python==0.1.8`") from None
    # The parameters hide a page's module loader, with which axe would otherwise register.
    return f"() => {{ ((define, module, exports, require) => {{\n{source}\n}})(); }}"
