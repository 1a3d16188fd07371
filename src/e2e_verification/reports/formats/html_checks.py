"""The checks and their files, as the HTML report's templates and its script need them.

The problems and the first page of checks are markup. All checks are also embedded as data, from which the script draws
the page that the filters ask for, so the document stays small however many there are.
"""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from json.encoder import encode_basestring_ascii
from pathlib import Path
from urllib.parse import quote

import simplejson
from markupsafe import Markup

from e2e_verification.evidence.records import Artifact
from e2e_verification.evidence.verdicts import Status
from e2e_verification.reports.leaks import what_was_seen
from e2e_verification.reports.model import Entry, ReportModel
from e2e_verification.reports.problems import ReportedProblem
from e2e_verification.reports.wording import counted, duration, shorten, visible

_PAGE = 25
_MOST_PROBLEMS, _MOST_IN_A_PROBLEM, _MOST_EXPLAINED = 60, 10, 200
_DATA_BUDGET = 5_000_000
_TEXT_LIMITS = (20_000, 1000, 200, 60, 0)
_PICTURES = (".png", ".jpg", ".jpeg", ".webp")


@dataclass(frozen=True)
class Picture:
    """A screenshot of a check."""

    entry: Entry
    artifact: Artifact
    address: str  # Empty if a bundle has withheld it.

    @property
    def name(self) -> str:
        return self.artifact.page or self.artifact.case_id or self.entry.check.id

    @property
    def role(self) -> str:
        return self.artifact.role or self.entry.check.role

    @property
    def viewport(self) -> str:
        return _viewport_of(self.artifact)

    @property
    def note(self) -> str:
        parts = (self.role, self.artifact.state, self.viewport, self.artifact.variant.replace("_", " "))
        return ", ".join(filter(None, parts))

    @property
    def is_upright(self) -> bool:
        width, height = (self.artifact.viewport.get(side) for side in ("width", "height"))
        return isinstance(width, int) and isinstance(height, int) and height > width


class CheckList:
    """A run's checks, with their links, headings and files."""

    page_size = _PAGE

    def __init__(self, model: ReportModel, problems: Sequence[ReportedProblem]) -> None:
        self._model = model
        self.base = _address(model.stored.path.resolve(), model.folder.resolve())
        # A step that has no check is in the table of steps, so that this list counts as the verdict does.
        self.entries = [entry for entry in model.entries if not entry.is_whole_step]
        self.shown_problems = list(_within_limits(problems))
        self._explained = {id(entry) for _, entries in self.shown_problems for entry in entries}

    def name(self, entry: Entry) -> str:
        """Return a check's name in the page's address. It is the same in every run that has the check."""
        key = "\0".join((entry.step, *entry.check.key))
        return hashlib.blake2b(key.encode(errors="replace"), digest_size=6).hexdigest()

    def anchor(self, entry: Entry) -> str:
        """Return the id of a check's card. A whole step that has none is in the table of steps."""
        return "steps" if entry.is_whole_step and not self.is_explained(entry) else f"check={self.name(entry)}"

    def is_explained(self, entry: Entry) -> bool:
        """Return whether a check has a card among the problems."""
        return id(entry) in self._explained

    @property
    def total(self) -> str:
        """How many there are. A finding that belongs to no check is counted apart."""
        checks = sum(len(self._model.stored.checks(step)) for step in self._model.run.steps)
        findings = len(self.entries) - checks
        return counted(checks, "check") + (f" and {counted(findings, 'further finding')}" if findings > 0 else "")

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
        time = duration(check.elapsed_ms) if check.elapsed_ms else ""
        return [check.id, check.sent_by or check.role, entry.step, gist, time]

    def details(self, entry: Entry) -> list[tuple[str, str]]:
        """Return the labels and texts of a card in the list."""
        return self._model.details(entry.check)

    def controls(self, entry: Entry) -> list[Entry]:
        """Return the checks to compare a failed one with: at first, the allowed roles that got through."""
        beside = self._model.beside(entry)
        return sorted(beside, key=lambda each: not (each.check.access and each.check.access.allowed))[:6]

    def links(self, artifacts: Iterable[Artifact]) -> list[tuple[str, str]]:
        """Return a label and an address for each artifact that lies in the run directory, or that was withheld."""
        links = []
        for each in artifacts:
            if each.path in self._model.stored.withheld:
                links.append((f"{each.path.rpartition('/')[2]} (withheld)", ""))
            elif path := self._model.located.get(each.path):
                mark = "" if each.redacted else " (not redacted)"
                links.append((path.rpartition("/")[2] + mark, self.base + quote(path, errors="replace")))
        return links

    def pictures_of(self, entry: Entry) -> list[Picture]:
        """Return the screenshots that explain a check: the one with the most marks, and that of a faulty focus."""
        pictures = list(self._pictures((entry, each) for each in entry.check.artifacts))
        most = max(
            pictures, key=lambda each: len(each.artifact.marks) * (each.artifact.variant != "focus"), default=None
        )
        focus = [each for each in pictures if each.artifact.variant == "focus" and each.artifact.marks]
        return [most, *(each for each in focus if each is not most)] if most else []

    @property
    def pictures(self) -> list[Picture]:
        return list(self._pictures(self._model.artifacts))

    def _pictures(self, artifacts: Iterable[tuple[Entry, Artifact]]) -> Iterator[Picture]:
        for entry, artifact in artifacts:
            if _is_a_picture(artifact):
                yield from (Picture(entry, artifact, address) for _, address in self.links([artifact]))

    def other_files(self) -> Iterator[tuple[Artifact, str, str]]:
        """Yield the files that no card links to, each with its label and address."""
        for entry, artifact in self._model.artifacts:
            if not _is_a_picture(artifact) and artifact not in entry.check.artifacts:
                yield from ((artifact, *link) for link in self.links([artifact]))

    def filters(self) -> dict[str, list[str]]:
        """Return the choices of each filter."""
        entries, artifacts = self.entries, [artifact for _, artifact in self._model.artifacts]
        statuses = {entry.check.status for entry in entries}
        steps = list(dict.fromkeys(entry.step for entry in entries))
        choices = {
            "status": [status.value for status in reversed(Status) if status in statuses],
            "role": [it.check.sent_by or it.check.role for it in entries] + [artifact.role for artifact in artifacts],
            "step": steps if len(steps) > 1 else [],
            "state": [artifact.state for artifact in artifacts],
            "viewport": list(map(_viewport_of, artifacts)),
        }
        return {name: list(dict.fromkeys(filter(None, values))) for name, values in choices.items()}

    def data(self) -> Markup:
        """Return all checks as JSON: positions in one list of texts, which are shortened if it is too large."""
        for limit in _TEXT_LIMITS:
            texts, rows = _Texts(), []
            for entry in self.entries:
                rows.append(str(self._row(entry, texts, limit)).replace(" ", ""))  # Far smaller than lists of numbers.
                if limit and texts.size > _DATA_BUDGET:
                    break
            else:
                break
        names = list(map(self.name, self.entries))
        data = {"page": _PAGE, "total": self.total, "names": names, "texts": list(map(visible, texts))}
        whole = data | {"rows": simplejson.RawJSON(f"[{','.join(rows)}]")}
        return Markup(simplejson.dumps(whole, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c"))

    def _row(self, entry: Entry, texts: "_Texts", limit: int) -> list[int | list[int]]:
        """Return a check's texts by number, in the order that report.js reads."""
        check, (name, role, step, gist, time) = entry.check, self.heading(entry)
        pairs = self.details(entry) if limit else [("Notes", "Too many to show here: see the step's checks.jsonl.")]
        heading = (check.status, name[:300], role, step, gist[:limit], time)
        row: list[int | list[int]] = [texts[text] for text in heading]
        row.append([number for label, text in pairs for number in (texts[label], texts[shorten(text, limit or 99)])])
        if check.artifacts:
            row.append([texts[text] for link in self.links(check.artifacts) for text in link])
            row.append([texts[artifact.state] for artifact in check.artifacts])
            row.append([texts[_viewport_of(artifact)] for artifact in check.artifacts])
        return row


def _within_limits(problems: Sequence[ReportedProblem]) -> Iterator[tuple[ReportedProblem, list[Entry]]]:
    """Yield the first problems, each with those of its checks that get a card there."""
    room = _MOST_EXPLAINED
    for problem in problems[:_MOST_PROBLEMS]:
        entries = problem.entries[: max(1, min(room, _MOST_IN_A_PROBLEM))]
        room -= len(entries)
        yield problem, entries


def _is_a_picture(artifact: Artifact) -> bool:
    return artifact.kind == "screenshot" and artifact.path.lower().endswith(_PICTURES)


def _viewport_of(artifact: Artifact) -> str:
    """Return the name of a screenshot's viewport, or else its size."""
    size = artifact.viewport
    return str(size.get("name") or "x".join(str(size[key]) for key in ("width", "height") if key in size))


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
