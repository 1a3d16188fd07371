"""What `discover` prints."""

from collections.abc import Iterator
from pathlib import Path

from e2e_verification.discovery.crawl.crawler import Crawler
from e2e_verification.discovery.draft.resource_summary import ResourcesView
from e2e_verification.discovery.draft.rows import Draft, Drafted
from e2e_verification.documents.models.base import CamelCase
from e2e_verification.documents.values import as_text
from e2e_verification.reports.wording import counted, defuse, listed, one_line

_WIDEST = 64
_NAMED_IN_A_HINT = 8
_WORDS = {"through": "yes", "refused": "-"}


class RowView(CamelCase):
    """One drafted row, as the summary shows it."""

    id: str
    address: str
    cells: dict[str, str]  # through, refused, error or unknown.
    proof: str | None
    suspicious: list[str]
    open_to_anonymous: bool


class HintView(CamelCase):
    """One hint, as the summary shows it."""

    kind: str
    reason: str
    requests: list[str]
    private: str | None  # The id of the entry that was drafted for it.


class DiscoveryView(CamelCase):
    """The summary of a discovery, for the terminal and for `--json`."""

    output: str
    roles: list[str]
    hints: list[HintView]
    rows: list[RowView]
    known: int
    left_out: dict[str, list[str]]
    left_alone: list[str]
    notes: list[str]
    add_to_profile: str
    next_commands: list[str]
    resources: ResourcesView = ResourcesView()

    def text(self) -> str:
        """Return the summary as the terminal shows it."""
        blocks = (self._grid(), self._omissions(), self.resources.lines(self.output), self._hints(), self._ending())
        return defuse("\n\n".join(filter(None, ("\n".join(one_line(line, 600) for line in block) for block in blocks))))

    def _grid(self) -> Iterator[str]:
        names = {row.id: f"{row.id.partition(' ')[0]} {row.address}" for row in self.rows}
        width = min(_WIDEST, max(map(len, names.values()), default=0))
        for title, suspicious in (("Suspicious", True), ("Other surfaces", False)):
            rows = [row for row in self.rows if bool(row.suspicious) is suspicious]
            if rows:
                if not suspicious and len(rows) < len(self.rows):
                    yield ""
                yield f"{title:<{width + 2}}  " + "  ".join(f"{role:<3}" for role in self.roles)
            for row in rows:
                cells = "  ".join(f"{_WORDS.get(row.cells[role], '?'):<{max(3, len(role))}}" for role in self.roles)
                yield f"  {names[row.id]:<{width}}  {cells}".rstrip()

    def _hints(self) -> Iterator[str]:
        if self.hints:
            yield "Hints, the gravest first:"
        for number, hint in enumerate(self.hints, 1):
            yield f"{number:>3}. {hint.reason}" + (
                f" (drafted under `private` as {hint.private})" if hint.private else ""
            )
            yield from (f"       {request}" for request in hint.requests[:_NAMED_IN_A_HINT])
            if more := len(hint.requests[_NAMED_IN_A_HINT:]):
                yield f"       and {more:,} more (see --json)"

    def _omissions(self) -> Iterator[str]:
        for reason, ids in self.left_out.items():
            yield f"Left out, {reason}: {_first_of(ids)}"
        for reason, labels in self.resources.left_out.items():
            yield f"No resource, as {reason}: {_first_of(labels)}"
        if self.left_alone:
            yield f"Never requested, as they look like actions: {_first_of(self.left_alone)}"
        yield from (f"Note: {note}" for note in self.notes)

    def _ending(self) -> Iterator[str]:
        known = f"; {counted(self.known, 'surface')} had a row already" if self.known else ""
        if not self.rows:
            unwritten = "" if self.resources.has_any else f", so {self.output} was not written"
            yield f"No new surface{unwritten}{known}."
            if self.resources.has_any and self.add_to_profile:
                yield f"To use the resources, give the profile this: {self.add_to_profile}"
            return
        suspicious = sum(bool(row.suspicious) for row in self.rows)
        yield f"Added {counted(len(self.rows), 'row')} to {self.output}, {suspicious:,} of them suspicious{known}."
        yield "They say what is, not what should be: correct who is allowed, then remove each row's draft mark."
        if undecided := sum(cell not in _WORDS for row in self.rows for cell in row.cells.values()):
            yield f"It could not judge {counted(undecided, 'cell')} (?), and each is REVIEW until you decide it."
        if self.add_to_profile:
            yield "To run these rows, give the profile this:"
            yield from (f"  {line}" for line in self.add_to_profile.splitlines())
        yield "To find leaks that no row names, say what is `private`, and run a leak scan; see docs/leaks.md."
        yield from ("", "Next:", *(f"  {command}" for command in self.next_commands))


def _first_of(ids: list[str]) -> str:
    some = listed(ids)
    return some if some == listed(ids, len(ids)) else f"{some} (see --json)"


def _address_of(draft: Draft) -> str:
    parts = (draft.action[key] for key in ("path", "route", "endpoint", "graphql") if key in draft.action)
    return " ".join(map(str, parts)).removeprefix("${web_base}")


def view_of(crawler: Crawler, drafted: Drafted, known: int, output: Path, lines: str, command: str) -> DiscoveryView:
    """Build the redacted summary of a discovery."""
    scrub = crawler.target.redactor.scrub
    anonymous = {role.name for role in crawler.target.profile.roles if role.account is None}
    rows = [
        RowView(
            id=each.id,
            address=_address_of(each),
            cells={role: cell.outcome for role, cell in each.cells.items()},
            proof=each.proof,
            suspicious=[hint.reason for hint in each.hints],
            open_to_anonymous=not anonymous.isdisjoint(each.allow),
        )
        for each in drafted.drafts
    ]
    return DiscoveryView(
        output=str(output),
        roles=list(crawler.target.roles),
        hints=[
            HintView(
                kind=hint.severity.name.lower().replace("_", "-"),
                reason=scrub(hint.reason),
                requests=[scrub(f"{surface.kind} {sample.address}") for surface, sample in hint.spots],
                private=as_text(hint.private["id"]) if hint.private else None,
            )
            for hint in drafted.hints
        ],
        rows=rows,
        known=known,
        left_out={scrub(reason): sorted(map(scrub, ids)) for reason, ids in sorted(drafted.left_out.items())},
        left_alone=sorted(map(scrub, crawler.catalogue.never_requested)),
        notes=list(map(scrub, crawler.notes)),
        add_to_profile=lines,
        next_commands=[command],
    )
