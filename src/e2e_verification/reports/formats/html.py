"""The HTML report: one file that asks the network for nothing. Its markup is in templates/.

The first page of checks is markup. All of them are also embedded as data, from which the script draws the page that the
filters ask for, so the document stays small however many there are.
"""

import json
import os
from collections.abc import Iterable, Iterator
from functools import cache
from json.encoder import encode_basestring_ascii
from pathlib import Path
from urllib.parse import quote

from jinja2 import Environment
from markupsafe import Markup

from e2e_verification.evidence.files import encode
from e2e_verification.evidence.records import Artifact
from e2e_verification.evidence.verdicts import Status
from e2e_verification.reports import model as report_model
from e2e_verification.reports import wording
from e2e_verification.reports.leaks import Leaks, what_was_seen
from e2e_verification.reports.matrix import Matrix, cell_word
from e2e_verification.reports.model import Entry, ReportModel
from e2e_verification.reports.resources import LEGEND, ResourceTable
from e2e_verification.reports.templating import environment
from e2e_verification.reports.timelines import timelines
from e2e_verification.reports.wording import details, duration, shorten, visible

_STATIC = Path(__file__).parent.with_name("static")
_PAGE = 50
_DATA_BUDGET = 5_000_000
_TEXT_LIMITS = (20_000, 1000, 200, 60, 0)
_PICTURES = (".png", ".jpg", ".jpeg", ".webp")


def render(model: ReportModel) -> bytes:
    """Return the page."""
    page = _environment().get_template("report.html.j2")
    parts = {
        "checks": CheckList(model),
        "leaks": Leaks(model),
        "resources": ResourceTable(model),
        "matrix": Matrix(model.entries, model.run.scope.roles),
        "scenarios": timelines(model),
    }
    return encode(page.render(parts, model=model, run=model.run))


@cache
def _environment() -> Environment:
    made = environment(visible)
    made.globals |= {"Status": Status, "wording": wording, "about": report_model, "cell_word": cell_word}
    made.globals |= {"what_was_seen": what_was_seen, "resource_legend": LEGEND}
    made.globals["static"] = {path.suffix[1:]: Markup(path.read_text("utf-8")) for path in _STATIC.glob("report.*")}
    return made


class CheckList:
    """The checks and their artifacts, as the templates and the script need them."""

    page_size = _PAGE

    def __init__(self, model: ReportModel) -> None:
        self._model = model
        self._numbers = {id(entry): number for number, entry in enumerate(model.entries)}
        self._base = _address(model.stored.path.resolve(), model.folder.resolve())

    def anchor(self, entry: Entry) -> str:
        """Return the id of a check's card."""
        return f"check-{self._numbers[id(entry)]}"

    def heading(self, entry: Entry) -> list[str]:
        """Return the texts on a check's closed card: its id, role, step, gist and time."""
        check = entry.check
        if check.sighting:
            gist = f"{check.subject[:200]}: {what_was_seen(check)[:200]}"
        elif check.status is Status.PASS:
            gist = check.title[:200] or ("" if check.subject == check.id else check.subject[:200])
        else:
            said = check.reason or next(iter(check.usability), "") or check.title
            gist = ("Access leak: " if check.is_leak else "") + said[:200].partition("\n")[0]
        return [check.id, check.role, entry.step, gist, duration(check.elapsed_ms) if check.elapsed_ms else ""]

    def links(self, artifacts: Iterable[Artifact]) -> list[tuple[str, str]]:
        """Return a label and an address for each artifact that lies in the run directory."""
        paths = ((self._model.located.get(each.path), "" if each.redacted else " (not redacted)") for each in artifacts)
        return [
            (path.rpartition("/")[2] + mark, self._base + quote(path, errors="replace")) for path, mark in paths if path
        ]

    def files(self, *, pictures: bool) -> Iterator[tuple[Entry, Artifact, str, str]]:
        """Yield the screenshots, or else the other files that no card links to, each with its label and address."""
        for entry, artifact in self._model.artifacts:
            for label, address in self.links([artifact]):
                is_picture = artifact.kind == "screenshot" and address.lower().endswith(_PICTURES)
                if is_picture == pictures and (is_picture or artifact not in entry.check.artifacts):
                    yield entry, artifact, label, address

    def filters(self) -> dict[str, list[str]]:
        """Return the choices of each filter."""
        entries, artifacts = self._model.entries, [artifact for _, artifact in self._model.artifacts]
        statuses = {entry.check.status for entry in entries}
        choices = {
            "status": [status.value for status in reversed(Status) if status in statuses],
            "role": [entry.check.role for entry in entries] + [artifact.role for artifact in artifacts],
            "state": [artifact.state for artifact in artifacts],
            "viewport": [self.viewport(artifact) for artifact in artifacts],
        }
        return {name: list(dict.fromkeys(filter(None, values))) for name, values in choices.items()}

    def viewport(self, artifact: Artifact) -> str:
        """Return the name of a screenshot's viewport, or else its size."""
        size = artifact.viewport
        return str(size.get("name") or "x".join(str(size[key]) for key in ("width", "height") if key in size))

    def data(self) -> Markup:
        """Return all checks as JSON: positions in one list of texts, which are shortened if it is too large."""
        for limit in _TEXT_LIMITS:
            texts, rows = _Texts(), []
            for entry in self._model.entries:
                rows.append(self._row(entry, texts, limit))
                if limit and texts.size > _DATA_BUDGET:
                    break
            else:
                break
        data = {"page": _PAGE, "texts": [visible(text) for text in texts], "rows": rows}
        return Markup(json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c"))

    def _row(self, entry: Entry, texts: "_Texts", limit: int) -> list[int | list[int]]:
        """Return a check's texts by number, in the order that report.js reads."""
        check, (name, role, step, gist, time) = entry.check, self.heading(entry)
        pairs = details(check) if limit else [("Notes", "Too many to show here: see the step's checks.jsonl.")]
        row: list[int | list[int]] = [
            texts[text] for text in (check.status, name[:300], role, step, gist[:limit], time)
        ]
        row.append([number for label, text in pairs for number in (texts[label], texts[shorten(text, limit or 99)])])
        if check.artifacts:
            row.append([texts[text] for link in self.links(check.artifacts) for text in link])
            row.append([texts[artifact.state] for artifact in check.artifacts])
            row.append([texts[self.viewport(artifact)] for artifact in check.artifacts])
        return row


class _Texts(dict[str, int]):
    """Gives each distinct text a number, and keeps count of the bytes that they will take in the page."""

    size = 0

    def __missing__(self, text: str) -> int:
        self.size += len(encode_basestring_ascii(visible(text))) + 5 * text.count("<")
        self[text] = number = len(self)
        return number


def _address(run: Path, folder: Path) -> str:
    """Return how a page in `folder` reaches the run directory."""
    try:
        return "" if run == folder else quote(os.fsencode(Path(os.path.relpath(run, folder)).as_posix())) + "/"
    except ValueError:  # They are on different Windows drives.
        return run.as_uri() + "/"
