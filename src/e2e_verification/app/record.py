"""`record`: from a person's steps in a role's browser to a scenario in a file."""

import asyncio
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from e2e_verification.app.discover import how_to_use
from e2e_verification.app.next_commands import target_flags
from e2e_verification.app.options import Options, check_names
from e2e_verification.app.run import new_run_dir
from e2e_verification.checks.private.texts import private_texts
from e2e_verification.discovery.draft.yaml_file import YamlFile
from e2e_verification.documents.errors import InvalidInput
from e2e_verification.documents.models.base import CamelCase
from e2e_verification.documents.models.profile import Role
from e2e_verification.documents.risk import Risk
from e2e_verification.documents.values import Unresolved, literal
from e2e_verification.drivers.browser.locate import require_playwright
from e2e_verification.drivers.browser.visit import Exchange, how_to_drop
from e2e_verification.drivers.errors import CHECK_ERRORS, Blocked
from e2e_verification.drivers.guard import ruled_out
from e2e_verification.drivers.http.build import build_url
from e2e_verification.drivers.target import Target
from e2e_verification.engine.signals import run_until_done
from e2e_verification.evidence.files import encode, replace_file, safe_name
from e2e_verification.evidence.journal.events import JOURNAL, Effect, JournalFile
from e2e_verification.evidence.redaction.redactor import Redactor
from e2e_verification.recording.visit import RecordingJournal, RecordingVisit
from e2e_verification.reports.wording import command_line, flags, visible

if TYPE_CHECKING:
    from e2e_verification.recording.recorded import Recording
    from e2e_verification.recording.scenario import DraftedScenario

_NOTICES = ("Stopping: writing the scenario, and waiting for any write in flight.", "Abandoned.")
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
            "Put this line into the profile, in place of any `include` that it has:": [self.include]
            * bool(self.include),
            "Then replay it:": self.next_commands,
        }
        files = " and ".join(str(each) for each in (self.scenario_path, self.workflow_path) if each)
        listed = ("\n  ".join([title, *map(visible, lines)]) for title, lines in sections.items() if lines)
        return "\n\n".join(
            [f"Wrote {files}." if files else "Nothing was done in the page, so no file is written.", *listed]
        )


def record(
    options: Options, role_name: str, route: str, output: Path | None, say: Callable[[str], None]
) -> RecordingView:
    """Open the role's browser, and write what is done in it until it is closed."""
    target = options.profile_target(Redactor())
    check_names("--role", [role_name], target.roles)
    check_names("--approve", options.approve, [each for each in Risk if each is not Risk.READ_ONLY])
    approved, allowed = frozenset(map(Risk, options.approve)), target.guard.allow_risks
    if allowed is not None and (barred := sorted(approved - allowed)):
        raise Blocked(ruled_out(barred[0]))
    role = target.roles[role_name]
    target.addresses.base("web", role)
    require_playwright(target.settings.environ)
    with suppress(Unresolved):
        private_texts(target)  # So that none gets into a selector.
    path = _reserve(output, target.loaded.path)
    sitting = _Sitting(
        options, target, role, path, RecordingVisit(approved=approved, keep_bodies=True, has_a_person=True), say
    )
    interrupted = asyncio.Event()
    try:
        run_until_done(lambda: sitting.run(route, interrupted), interrupted, _NOTICES)
    except CHECK_ERRORS as error:
        raise Blocked(target.redactor.scrub(str(error))) from None
    finally:
        if not path.stat().st_size:
            path.unlink()
    return sitting.view()


def _reserve(output: Path | None, profile: Path) -> Path:
    """Make an empty file for the scenario, so that a place that cannot be written costs no recording."""
    if output and output.suffix.lower() not in (".yaml", ".yml"):
        raise InvalidInput(f"--output {output}: the name must end in .yaml")
    try:
        return _create(iter([output]) if output else _numbered(profile.with_name("recorded.yaml")))
    except StopIteration:
        raise InvalidInput(f"--output {output} is there already, and is left as it is; choose another name") from None
    except OSError as error:
        raise InvalidInput(
            f"{error.filename}: cannot write there ({error.strerror}); choose another --output"
        ) from None


def _numbered(path: Path) -> Iterator[Path]:
    yield path
    yield from (path.with_stem(f"{path.stem}-{number}") for number in count(2))


def _create(paths: Iterator[Path]) -> Path:
    """Create the first of these files that is not there."""
    while True:
        with suppress(FileExistsError):
            (path := next(paths)).touch(exist_ok=False)
            return path


@dataclass
class _Sitting:
    """One recording, from the login to its files."""

    options: Options
    target: Target
    role: Role
    path: Path
    visit: RecordingVisit
    say: Callable[[str], None]
    journal_path: Path | None = None
    recording: "Recording | None" = None
    scenario: "DraftedScenario | None" = None

    @property
    def name(self) -> str:
        """The scenario's id: that of its file, unless the profile has such a check."""
        profile = self.target.profile
        taken = {each.id for each in profile.scenarios} | {each.id for each in (*profile.api_probes, *profile.browser_probes)}
        return next(
            each.stem for each in _numbered(Path(f"{safe_name(self.path.stem)}.yaml")) if each.stem not in taken
        )

    async def run(self, route: str, interrupted: asyncio.Event) -> None:
        try:
            await self._record(route, interrupted)
        finally:
            await self.target.resources.close()

    async def _record(self, route: str, interrupted: asyncio.Event) -> None:
        from e2e_verification.drivers.browser.failures import playwright_errors
        from e2e_verification.drivers.browser.session import ready_session
        from e2e_verification.recording.recorder import Recorder

        target, visit = self.target, self.visit
        await target.addresses.preflight([target.addresses.endpoint("web", self.role)], dns=True, tcp=True)
        session = await ready_session(target, self.role, headed=True)
        start = route or self.role.home_path or literal(session.landing or "/")
        url, journal = str(build_url(start, "web", {}, session.scope)), self._start_journal()
        with playwright_errors():
            tab = await (await session.tabs()).borrow_tab()
            await tab.resize(None)
            tab.begin_visit(visit)
            recorder = Recorder(tab, visit, url)
            await recorder.open()
        if tab.status is None and visit.blocked:
            raise Blocked(visit.blocked)
        approved = " and ".join(sorted(visit.approved))
        sends = f"What is {approved} really reaches the target." if approved else "No write reaches the target."
        self.say(f"Recording as {self.role.name}. {sends} Close the window or press Ctrl-C when you are done.")
        try:
            await recorder.run(interrupted, self._tell)
        finally:
            visit.end_acting()
            self._save(recorder.recording)  # Now, since a second Ctrl-C does not wait.
        await recorder.finish(self._tell)
        self._save(recorder.recording)
        if journal:
            journal.finish()

    def _start_journal(self) -> RecordingJournal | None:
        if not any(each.mutates for each in self.visit.approved):
            return None
        folder = new_run_dir(self.target.settings.environ, [self.target.profile], f"record-{self.name}")
        folder.mkdir(parents=True)
        journal = RecordingJournal(JournalFile(folder), self.name, self.role.name, self.target.redactor)
        self.journal_path, self.visit.announce = folder / JOURNAL, journal.announce
        return journal

    def _tell(self, exchange: Exchange) -> None:
        self.say(visible(f"  {'sent  ' if exchange.ticket else 'mocked'}  {self._line(exchange)}"))

    def _line(self, exchange: Exchange) -> str:
        risk = exchange.ticket.risk if exchange.ticket else self.visit.mocked_classes[id(exchange)]
        answer = f": {exchange.status or 'no answer'}" if exchange.ticket else ""
        return self.target.redactor.scrub(f"{exchange.subject} ({risk}){answer}")

    def _save(self, recording: "Recording") -> None:
        from e2e_verification.recording.files import scenario_text
        from e2e_verification.recording.scenario import draft_scenario

        self.recording = recording
        if recording.steps[1:]:
            self.scenario = draft_scenario(recording, self.target, self.role)
            replace_file(self.path, encode(scenario_text(self.scenario, self.name, self.role.name)))

    def view(self) -> RecordingView:
        """Write the workflow, and return what is to be printed."""
        from e2e_verification.recording.files import workflow_text

        exchanges, scenario, scrub = self.visit.exchanges, self.scenario, self.target.redactor.scrub
        view = RecordingView(journal_path=self.journal_path)
        view.sent = [self._line(each) for each in exchanges if each.ticket]
        view.mocked = list(dict.fromkeys(self._line(each) for each in exchanges if each.mocked))
        view.to_do = [scrub(each) for each in dict.fromkeys(self._to_do())]
        if scenario is None:
            return view
        view.left_behind = [scrub(each) for each in self._left_behind(scenario)]
        view.scenario_path = self.path
        view.workflow_path = _create(_numbered(self.path.with_stem(f"{self.path.stem}-workflow")))
        profile = self.target.loaded.path.resolve()
        with suppress(ValueError):  # On another drive, there is no relative path.
            profile = Path(os.path.relpath(profile, self.path.resolve().parent))
        replace_file(view.workflow_path, encode(workflow_text(self.name, literal(profile.as_posix()), scenario.risks)))
        view.include = how_to_use(YamlFile(self.path, ()), self.target)
        approvals = flags("--approve", sorted(scenario.risks, key=lambda each: each.gravity))
        reach = target_flags(self.options.invocation)
        view.next_commands = [command_line("run", "--workflow", view.workflow_path, *reach, *approvals)]
        return view

    def _left_behind(self, scenario: "DraftedScenario") -> Iterator[str]:
        own = [write for made in scenario.objects for write in (made.write, *(each for _, each in made.changes))]
        for made in scenario.objects:
            ticket = made.deletion[1].ticket if made.deletion else None
            if not (ticket and ticket.effect is Effect.DONE):
                with_id = f" with the id {made.id}" if made.id else ""
                yield f'the {made.kind} "{made.texts[0]}"{with_id}, from {made.write.subject}'
        for each in self.visit.exchanges:
            if each.ticket and each.ticket.effect is not Effect.REFUSED and not any(each is write for write in own):
                yield f"whatever {each.subject} has changed"

    def _to_do(self) -> Iterator[str]:
        for check in self.scenario.checks if self.scenario else ():
            yield from (f"{check.id}: {each}" for each in check.remarks)
            if check.cleanup and check.cleanup.gaps:
                yield f"{check.id}: its `cleanup` is a comment, so it is not sent yet: {'; '.join(check.cleanup.gaps)}"
        yield from (
            f"set {name} to the secret that was typed" for name in (self.scenario.variables if self.scenario else ())
        )
        yield from self.recording.remarks if self.recording else ()
        yield from (
            f"the page sends {subject} by itself; {how_to_drop(it)}" for subject, it in self.visit.strays.items()
        )
        yield from [str(stop.with_advice) for stop in self.visit.stops if stop.blocks][:_MOST_STOPS]
