"""What `record` tells the person at the end: what was sent, what may be left, and what is still to do."""

from collections.abc import Iterator
from pathlib import Path

from e2e_verification.documents.models.base import CamelCase
from e2e_verification.drivers.browser.visit import how_to_drop
from e2e_verification.evidence.journal.events import Effect
from e2e_verification.evidence.redaction.redactor import Redactor
from e2e_verification.recording.recorded import Recording
from e2e_verification.recording.scenario import DraftedScenario
from e2e_verification.recording.visit import RecordingVisit
from e2e_verification.reports.wording import visible

_MOST_STOPS = 5


class RecordingView(CamelCase):
    """What `record` prints."""

    scenario_path: Path | None = None  # None if nothing was done.
    workflow_path: Path | None = None
    journal_path: Path | None = None
    sent: list[str] = []
    left_behind: list[str] = []
    mocked: list[str] = []
    to_do: list[str] = []
    include: str = ""
    next_commands: list[str] = []

    def text(self) -> str:
        """Return it for a terminal."""
        sections = {
            f"Sent to the target, and journaled in {self.journal_path}:": self.sent,
            "`record` cleans nothing up, so these may be left behind:": self.left_behind,
            "Not sent, and written as mocks (to send them, give --approve with their class):": self.mocked,
            "To do:": self.to_do,
            "Put this line into the profile, in place of any `include` that it has:": self.include.splitlines(),
            "Then replay it:": self.next_commands,
        }
        wrote = f"Wrote {self.scenario_path} and {self.workflow_path}."
        listed = ("\n  ".join([title, *map(visible, lines)]) for title, lines in sections.items() if lines)
        return "\n\n".join([wrote if self.scenario_path else "Nothing was done, so no file is written.", *listed])


def summary_of(
    visit: RecordingVisit, recording: Recording, scenario: DraftedScenario, redactor: Redactor
) -> RecordingView:
    """Return what there is to say of a recording, but for its files."""
    return RecordingView(
        sent=[redactor.scrub(visit.describe(each)) for each in visit.exchanges if each.ticket],
        mocked=list(dict.fromkeys(redactor.scrub(visit.describe(each)) for each in visit.exchanges if each.mocked)),
        left_behind=[redactor.scrub(each) for each in _left_behind(visit, scenario)],
        to_do=[redactor.scrub(each) for each in dict.fromkeys([*_to_do(visit, scenario), *recording.remarks])],
    )


def _left_behind(visit: RecordingVisit, scenario: DraftedScenario) -> Iterator[str]:
    for made in scenario.objects:
        ticket = made.deletion[1].ticket if made.deletion else None
        if not (ticket and ticket.effect is Effect.DONE):
            with_id = f" with the id {made.id}" if made.id else ""
            yield f'the {made.kind} "{made.texts[0]}"{with_id}, from {made.write.subject}'
    for each in visit.exchanges:
        is_accounted_for = any(made.has_write(each) for made in scenario.objects)
        if each.ticket and each.ticket.effect is not Effect.REFUSED and not is_accounted_for:
            yield f"whatever {each.subject} has changed"


def _to_do(visit: RecordingVisit, scenario: DraftedScenario) -> Iterator[str]:
    for check in scenario.checks:
        yield from (f"{check.id}: {each}" for each in check.remarks)
        if check.cleanup and check.cleanup.gaps:
            yield f"{check.id} is not sent while its `cleanup` is a comment: {'; '.join(check.cleanup.gaps)}"
    yield from (f"set {name} to what was typed" for name in scenario.variables)
    yield from (f"the page sends {subject} by itself; {how_to_drop(it)}" for subject, it in visit.strays.items())
    yield from [str(stop.with_advice) for stop in visit.stops if stop.blocks][:_MOST_STOPS]
