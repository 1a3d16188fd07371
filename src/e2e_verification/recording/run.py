"""One recording from beginning to end: the login, the person's steps, and the scenario's file."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from e2e_verification.documents.models.profile import Role
from e2e_verification.documents.risk import Risk
from e2e_verification.documents.values import literal
from e2e_verification.drivers.browser.failures import playwright_errors
from e2e_verification.drivers.browser.session import ready_session
from e2e_verification.drivers.browser.visit import Exchange
from e2e_verification.drivers.errors import Blocked
from e2e_verification.drivers.http.build import build_url
from e2e_verification.drivers.permit import Ticket
from e2e_verification.drivers.target import Target
from e2e_verification.evidence.files import encode, replace_file
from e2e_verification.evidence.journal.events import JOURNAL, JournalFile
from e2e_verification.recording.files import scenario_text
from e2e_verification.recording.recorded import Recording
from e2e_verification.recording.recorder import Recorder
from e2e_verification.recording.scenario import DraftedScenario, draft_scenario
from e2e_verification.recording.substitutions import mask_typed_secrets
from e2e_verification.recording.summary import RecordingView, summary_of
from e2e_verification.recording.visit import RecordingJournal, RecordingVisit
from e2e_verification.reports.wording import visible


@dataclass
class RecordingRun:
    """Records one scenario. When `run` has returned, `view` and `risks` say what came of it."""

    target: Target
    role: Role
    approved: frozenset[Risk]
    name: str  # The scenario's id.
    path: Path
    journal_folder: Path
    say: Callable[[str], None]

    def __post_init__(self) -> None:
        self.view = RecordingView()
        self.risks: set[Risk] = set()  # The classes that a replay needs.

    async def run(self, route: str, interrupted: asyncio.Event) -> None:
        """Record until the window is closed or `interrupted` is set."""
        try:
            await self._record(route, interrupted)
        finally:
            await self.target.resources.close()

    async def _record(self, route: str, interrupted: asyncio.Event) -> None:
        visit = RecordingVisit(approved=self.approved, keep_bodies=True, has_a_person=True)
        journal, redactor = self._start_journal(), self.target.redactor
        visit.announce = journal.announce if journal else None  # Until the first page is open.
        recorder = await self._open(route, visit)

        def mask_secrets() -> None:
            mask_typed_secrets(recorder.steps, redactor)
            if journal:
                journal.mask_again()

        def announce(to: RecordingJournal, subject: str, ticket: Ticket) -> None:
            mask_typed_secrets(recorder.steps, redactor)  # One may be in the request's path.
            to.announce(subject, ticket)

        def tell(exchange: Exchange) -> None:
            mask_secrets()
            line = f"  {'sent  ' if exchange.ticket else 'mocked'}  {visit.describe(exchange)}"
            self.say(visible(redactor.scrub(line)))

        visit.announce = partial(announce, journal) if journal else None
        classes = " or ".join(sorted(self.approved, key=lambda each: each.gravity))
        sends = f"Requests of class {classes} really reach the target." if journal else "No write reaches the target."
        self.say(f"Recording as {self.role.name}. {sends} Close the window or press Ctrl-C when you are done.")
        try:
            await recorder.run(interrupted, tell)
        finally:
            visit.end_acting()
            self._save(recorder.recording)  # Now, since a second Ctrl-C does not wait.
            mask_secrets()
        await recorder.finish(tell)
        scenario = self._save(recorder.recording)
        self.view, self.risks = summary_of(visit, recorder.recording, scenario, redactor), scenario.risks
        if journal:
            journal.finish()
            self.view.journal_path = self.journal_folder / JOURNAL

    async def _open(self, route: str, visit: RecordingVisit) -> Recorder:
        target = self.target
        await target.addresses.preflight([target.addresses.endpoint("web", self.role)], dns=True, tcp=True)
        session = await ready_session(target, self.role, headed=True)
        start = route or self.role.home_path or literal(session.landing or "/")
        url = str(build_url(start, "web", {}, session.scope))
        with playwright_errors():
            tab = await (await session.tabs()).borrow_tab()
            await tab.resize(None)
            tab.begin_visit(visit)
            recorder = Recorder(tab, visit, url)
            await recorder.open()
        if tab.status is None and visit.blocked:
            raise Blocked(visit.blocked)
        return recorder

    def _start_journal(self) -> RecordingJournal | None:
        if not any(each.mutates for each in self.approved):
            return None
        self.journal_folder.mkdir(parents=True)
        return RecordingJournal(JournalFile(self.journal_folder), self.name, self.role.name, self.target.redactor)

    def _save(self, recording: Recording) -> DraftedScenario:
        scenario = draft_scenario(recording, self.target, self.role)
        if recording.steps[1:]:
            replace_file(self.path, encode(scenario_text(scenario, self.name, self.role.name)))
        return scenario
