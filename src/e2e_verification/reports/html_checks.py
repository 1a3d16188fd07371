"""The HTML report's checks and screenshots.

The first page of checks is markup. All of them are also embedded as data, from which the script draws the page that the
filters ask for, so the document stays small however many there are.
"""

import json
import os
from collections.abc import Iterable, Iterator
from json.encoder import encode_basestring_ascii
from pathlib import Path
from urllib.parse import quote

from e2e_verification.evidence.records import Artifact
from e2e_verification.evidence.verdicts import Status
from e2e_verification.reports.markup import Content, Html, badge, definitions, section, tag
from e2e_verification.reports.model import Concern, Entry, ReportModel
from e2e_verification.reports.wording import counted, details, duration, name_of, shorten, visible

_PAGE = 50
_MOST_CONCERNS = 30
_OPEN_CONCERNS = 2  # With more, all stay folded, so that the first screen can name them.
_EAGER_PICTURES = 24
_DATA_BUDGET = 5_000_000
_TEXT_LIMITS = (20_000, 1000, 200, 60, 0)
_PICTURES = (".png", ".jpg", ".jpeg", ".webp")


class CheckList:
    def __init__(self, outline: ReportModel, folder: Path) -> None:
        self._outline = outline
        self._entries = outline.entries
        self._numbers = {id(entry): number for number, entry in enumerate(self._entries)}
        self._base = _address(outline.stored.path.resolve(), folder.resolve())

    def link(self, entry: Entry) -> str:
        return f"#check-{self._numbers[id(entry)]}"

    def attention(self) -> Content:
        concerns = self._outline.concerns
        if not concerns:
            return None
        cards = [self._concern(each, len(concerns) <= _OPEN_CONCERNS) for each in concerns[:_MOST_CONCERNS]]
        rest = len(concerns) - len(cards)
        more = tag("p", tag("a", f"{rest:,} more are among the checks below", href="#checks")) if rest else None
        return section("attention", "Needs attention", tag("div.list", cards), more)

    def section(self) -> Html:
        total = len(self._entries)
        rows = (self._card(entry, anchor=f"check-{number}") for number, entry in enumerate(self._entries[:_PAGE]))
        pager = tag(
            "div.pager",
            tag("span.note", f"Showing {min(total, _PAGE):,} of {total:,}", id="count", role="status"),
            tag("button", "Previous", type="button", id="previous", hidden=True),
            tag("button", "Next", type="button", id="following", hidden=True),
        )
        return section("checks", "Checks", self._filters(), pager, tag("div.list", rows, id="list"), self._gallery())

    def data(self) -> Html:
        """Texts repeat a lot, so rows hold positions in one list of them. If that is too large, texts are shortened."""
        for limit in _TEXT_LIMITS:
            texts = _Texts()
            rows = []
            for entry in self._entries:
                rows.append(self._row(entry, texts, limit))
                if limit and texts.size > _DATA_BUDGET:
                    break
            else:
                break
        data = {"page": _PAGE, "texts": [visible(text) for text in texts], "rows": rows}
        return Html(json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c"))

    def _row(self, entry: Entry, texts: "_Texts", limit: int) -> list[int | list[int]]:
        """The order is the one that report.js reads."""
        check = entry.check
        pairs = details(check) if limit else [("Notes", "Too many to show here: see the step's checks.jsonl.")]
        head = [check.status, check.id[:300], check.role, entry.step, _gist(entry)[:limit], _time(entry)]
        row: list[int | list[int]] = [texts[text] for text in head]
        row.append([number for label, text in pairs for number in (texts[label], texts[shorten(text, limit or 99)])])
        if check.artifacts:
            row.append([texts[text] for link in self._links(check.artifacts) for text in link])
            row.append([texts[artifact.state] for artifact in check.artifacts])
            row.append([texts[_viewport(artifact)] for artifact in check.artifacts])
        return row

    def _concern(self, concern: Concern, is_open: bool) -> Html:
        if not concern.others:
            return self._card(concern.first, is_open=is_open)
        step, check = concern.first
        names = [name_of(entry.check) for entry in [concern.first, *concern.others[:19]]]
        rest = len(concern.others) + 1 - len(names)
        pairs = [("Reason", check.reason), ("Checks", "\n".join(names) + (f"\nand {rest:,} more" if rest else ""))]
        head = [counted(len(concern.others) + 1, "check"), "", step, _gist(concern.first), ""]
        return tag("details.check", _summary(check.status, head), definitions("details", pairs), open=is_open)

    def _card(self, entry: Entry, *, anchor: str = "", is_open: bool = False) -> Html:
        check = entry.check
        pairs: list[tuple[str, Content]] = list(details(check))
        if links := [tag("a", label, href=address) for label, address in self._links(check.artifacts)]:
            pairs.append(("Files", links))
        summary = _summary(check.status, [check.id, check.role, entry.step, _gist(entry), _time(entry)])
        return tag("details.check", summary, definitions("details", pairs) if pairs else None, id=anchor, open=is_open)

    def _links(self, artifacts: Iterable[Artifact]) -> Iterator[tuple[str, str]]:
        for artifact in artifacts:
            if path := self._outline.located.get(artifact.path):
                label = path.rpartition("/")[2] + ("" if artifact.redacted else " (not redacted)")
                yield label, self._base + quote(path, errors="replace")

    def _filters(self) -> Html:
        artifacts = [artifact for _, artifact in self._outline.artifacts]
        statuses = {entry.check.status for entry in self._entries}
        choices = {
            "status": [status.value for status in reversed(Status) if status in statuses],
            "role": [entry.check.role for entry in self._entries] + [artifact.role for artifact in artifacts],
            "state": [artifact.state for artifact in artifacts],
            "viewport": [_viewport(artifact) for artifact in artifacts],
        }
        selects = (_select(name, list(dict.fromkeys(filter(None, values)))) for name, values in choices.items())
        search = _labelled("search", tag("input", type="search", id="search", placeholder="Path, id, reason…"))
        return tag("div.filters", search, selects, id="filters", role="search", hidden=True)

    def _gallery(self) -> Content:
        figures: list[Html] = []
        files = []
        for entry, artifact in self._outline.artifacts:
            for label, address in self._links([artifact]):
                if artifact.kind == "screenshot" and address.lower().endswith(_PICTURES):
                    figures.append(_figure(entry, artifact, address, lazy=len(figures) >= _EAGER_PICTURES))
                elif artifact not in entry.check.artifacts:
                    files.append(tag("li", tag("a", label, href=address), f" {artifact.description}"))
        heading = tag("h3", "Screenshots", tag("span.note", " not redacted, and linked from the run directory"))
        return [
            (heading, tag("div.gallery", figures, id="gallery")) if figures else None,
            (tag("h3", "Other files"), tag("div.card", tag("ul", files))) if files else None,
        ]


class _Texts(dict[str, int]):
    """Gives each distinct text a number, and keeps count of the bytes that they will take in the page."""

    size = 0

    def __missing__(self, text: str) -> int:
        self.size += len(encode_basestring_ascii(visible(text))) + 5 * text.count("<")
        self[text] = number = len(self)
        return number


def _summary(status: Status, texts: list[str]) -> Html:
    parts = zip(("name", "role", "step", "gist", "time"), texts, strict=True)
    return tag("summary", badge(status), (tag(f"span.{kind}", text) for kind, text in parts))


def _gist(entry: Entry) -> str:
    check = entry.check
    if check.status is Status.PASS:
        return check.title[:200] or ("" if check.subject == check.id else check.subject[:200])
    said = check.reason or next(iter(check.usability), "") or check.title
    return ("Access leak: " if check.is_leak else "") + said[:200].partition("\n")[0]


def _time(entry: Entry) -> str:
    return duration(entry.check.elapsed_ms) if entry.check.elapsed_ms else ""


def _viewport(artifact: Artifact) -> str:
    viewport = artifact.viewport
    return str(viewport.get("name") or "x".join(str(viewport[key]) for key in ("width", "height") if key in viewport))


def _labelled(name: str, control: Html) -> Html:
    return tag("div", tag("label", name.capitalize(), **{"for": name}), control)


def _select(name: str, values: list[str]) -> Content:
    options = [Html('<option value="">All</option>'), *(tag("option", value, value=value) for value in values)]
    return _labelled(name, tag("select", options, id=name)) if values else None


def _figure(entry: Entry, artifact: Artifact, address: str, *, lazy: bool) -> Html:
    check = entry.check
    role = artifact.role or check.role
    name = artifact.page or artifact.case_id or check.id
    about = ", ".join(filter(None, [role, artifact.state, _viewport(artifact), artifact.variant.replace("_", " ")]))
    picture = tag("img", src=address, alt=f"Screenshot of {name}: {about}", loading="lazy" if lazy else None)
    width, height = (artifact.viewport.get(side) for side in ("width", "height"))
    upright = isinstance(width, int) and isinstance(height, int) and height > width
    return tag(
        "figure.upright" if upright else "figure",
        tag("a", picture, href=address),
        tag("figcaption", badge(check.status), " ", tag("strong", name), tag("div.note", about)),
        data_status=check.status.value,
        data_role=role,
        data_state=artifact.state,
        data_viewport=_viewport(artifact),
        data_text=f"{check.id} {name} {about} {artifact.description}",
    )


def _address(run: Path, folder: Path) -> str:
    """How a page in `folder` reaches the run directory."""
    try:
        return "" if run == folder else quote(os.fsencode(Path(os.path.relpath(run, folder)).as_posix())) + "/"
    except ValueError:  # They are on different Windows drives.
        return run.as_uri() + "/"
