"""The answer to "can we release?": a verdict, and a few sentences on each part of the question."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from e2e_verification.documents.risk import Risk
from e2e_verification.evidence.journal.events import Event
from e2e_verification.evidence.journal.replay import History, Write
from e2e_verification.evidence.records import CONTRACT_VERSION, Residue
from e2e_verification.evidence.verdicts import ReasonCode, Status, worst
from e2e_verification.reports.leaks import Leaks
from e2e_verification.reports.model import UNFINISHED, ReportModel, with_marker
from e2e_verification.reports.problems import ReportedProblem, Topic, problems_of
from e2e_verification.reports.wording import counted, listed

_NEEDS_NO_FIX = (ReasonCode.NEEDS_APPROVAL, ReasonCode.EARLIER_FAILURE, ReasonCode.RESIDUE)  # A command deals with it.
_CUT_SHORT = (ReasonCode.INTERRUPTED, ReasonCode.INCOMPLETE_MERGE)
_VERDICTS = {
    Status.FAIL: "No. The run found faults.",
    Status.BLOCKED: "Not known. Some of it could not be checked.",
    Status.REVIEW: "A person must decide. Nothing failed.",
    Status.PASS: "Yes, as far as these checks go.",
    Status.SKIP: "Not known. Nothing was checked.",
}


@dataclass
class ReleaseAnswer:
    """One part of the question, with its problems or with other sentences."""

    question: str
    status: Status
    problems: Sequence[ReportedProblem] = ()
    sentences: list[str] = field(default_factory=list)
    section: str = ""  # The anchor of the section that tells more.


class Release:
    """What the person who decides on a release needs to know."""

    def __init__(self, model: ReportModel) -> None:
        self._model, self._run = model, model.run

    @property
    def verdict(self) -> str:
        """The answer in a few words."""
        run, checks = self._run, [entry.check for entry in self._model.entries]
        if any(each.status is Status.FAIL for each in checks):  # A run that was killed is BLOCKED, whatever it found.
            return _VERDICTS[Status.FAIL]
        if run.status is Status.REVIEW and any(each.known for each in checks):
            return "A person must decide. The faults that the run found are known."
        if run.status is Status.PASS and (self._model.choice or run.invocation.shard or run.invocation.steps):
            return "Not known. This part passed, and the rest did not run."
        return _VERDICTS[run.status]

    @cached_property
    def _incomplete_steps(self) -> list[str]:
        """The steps that should have run, and of whose checks some have no row."""
        return [
            name
            for name, step in self._run.steps.items()
            if step.metadata.reason_code in _CUT_SHORT
            or (step.status is Status.BLOCKED and not self._model.step_counts(name))
        ]

    @cached_property
    def _merge_gap(self) -> str:
        """Why a merged run is not the whole; nothing if it is."""
        ends = (step.metadata for step in self._run.steps.values())
        return next((each.reason for each in ends if each.reason_code == ReasonCode.INCOMPLETE_MERGE), "")

    @cached_property
    def problems(self) -> list[ReportedProblem]:
        return problems_of(self._model)

    @property
    def fixes(self) -> list[tuple[ReportedProblem, int]]:
        """For each kind of problem, its first one and how many there are."""
        kinds: dict[ReasonCode, list[ReportedProblem]] = {}
        for each in self.problems:
            is_open = not all(map(self._model.was_cleaned_since, each.entries))
            if each.code and each.code not in _NEEDS_NO_FIX and is_open:
                kinds.setdefault(each.code, []).append(each)
        return [(problems[0], len(problems)) for problems in kinds.values()]

    def answers(self) -> Iterator[ReleaseAnswer]:
        """Yield the parts of the answer. Those that a reader always asks about are there even if all is well."""
        yield self._about("Who can see or do too much?", Topic.LEAK) or self._no_leak()
        yield from filter(None, [self._about("What else failed?", Topic.FAILURE)])
        yield self._left_behind()
        yield self._unproven()
        yield from filter(None, [self._about("What needs a review?", Topic.TO_REVIEW)])
        yield self._not_checked()

    def _about(self, question: str, topic: Topic) -> ReleaseAnswer | None:
        problems = [each for each in self.problems if each.topic is topic]
        return ReleaseAnswer(question, problems[0].status, problems, section="attention") if problems else None

    def _no_leak(self) -> ReleaseAnswer:
        checks = [entry.check for entry in self._model.entries]
        refusals = [each for each in checks if each.access and not each.access.allowed]
        proven = sum(each.status is Status.PASS for each in refusals)
        scans = [each for each in checks if each.is_a_scan]
        clean = sum(each.status is Status.PASS for each in scans)
        grounds = _counts([(proven, "proven refusal", ""), (clean, "leak scan", "")])
        doubts = len(refusals) - proven + len(scans) - clean
        # None of these is a leak for sure, but with one of them "nobody" cannot be said.
        suspects = sum(
            each.status not in (Status.PASS, Status.SKIP)
            and bool(each.sighting or each.reason_code == ReasonCode.FORBIDDEN_CONTENT)
            for each in checks
        )
        unknown = _counts([(doubts, "check", ""), (len(self._incomplete_steps), "step", " that did not run in full")])
        sentences = []
        if suspects:
            sentences.append(f"Perhaps somebody: see {counted(suspects, 'answer')} with forbidden or private content.")
        if unknown:
            sentences.append(f"Not known for {listed(unknown)}.")
        if grounds:
            sentences.append(f"{'No leak' if sentences else 'Nobody,'} in {listed(grounds)}.")
        if excepted := len(Leaks(self._model).excepted):
            sentences.append(f"The profile accepts {counted(excepted, 'place')} where a role does see private data.")
        status = Status.BLOCKED if unknown else Status.REVIEW if suspects else Status.PASS if grounds else Status.SKIP
        sentences = sentences or ["No access row and no leak scan ran."]
        section = "attention" if suspects else "leaks" if excepted else ""
        return ReleaseAnswer("Who can see or do too much?", status, (), sentences, section)

    def _left_behind(self) -> ReleaseAnswer:
        question, run = "What was left behind?", self._run
        if run.contract_version != CONTRACT_VERSION:
            return ReleaseAnswer(question, Status.SKIP, (), ["This older run does not say."])
        writes = _writes_of(self._model.stored.events)
        sent = [each for each in writes if each.may_have_happened]
        external = sum(each.intent.risk is Risk.EXTERNAL_SEND for each in sent)
        kept = _counts(
            [
                (sum(each.left_on_purpose for each in sent), "write", " without a cleanup"),
                (sum(each.clean_but_unproven for each in sent), "write", " whose cleanup is not proven"),
                (external, "external send", ", which nothing can take back"),
            ]
        )
        sentences = [*map(_left_in_words, run.residue), *(f"{each}." for each in kept)]
        statuses = [*(each.status for each in run.residue), Status.REVIEW if kept else Status.PASS]
        if self._merge_gap:
            sentences.append("Not known for any shard that this merge lacks.")
            statuses.append(Status.BLOCKED)
        sentences = sentences or [f"Nothing. {self._why_nothing_is_left(writes)}"]
        if run.invocation.adapters:
            sentences.append("What an adapter sends through its own client is not known.")
        return ReleaseAnswer(question, worst(statuses), (), sentences, "scenarios" if writes else "")

    def _why_nothing_is_left(self, writes: list[Write]) -> str:
        endings = [each.ending.status for each in writes if each.ending and each.clean]
        if not endings:
            return "No write of the run needs a cleanup." if writes else "The run sent no write."
        by_hand, later = endings.count(Status.REVIEW), len(self._model.cleaned_since)
        if by_hand:
            return f"{counted(len(endings), 'write')} gone, {by_hand} of them only by a person's word."
        when = f", {later} of them after the run" if later else ""
        return f"{counted(len(endings), 'write')} proven gone{when}."

    def _unproven(self) -> ReleaseAnswer:
        answer = self._about("What is unproven?", Topic.UNPROVEN) or ReleaseAnswer("What is unproven?", Status.PASS)
        if not self._model.stored.finished:
            answer.status, answer.sentences = Status.BLOCKED, [UNFINISHED]
        elif self._merge_gap:
            answer.status, answer.sentences = Status.BLOCKED, [f"Some checks are missing: {self._merge_gap}."]
        answer.sentences = answer.sentences or ([] if answer.problems else ["Nothing."])
        return answer

    def _not_checked(self) -> ReleaseAnswer:
        run, model = self._run, self._model
        partial_scans = sum(scan.left_some_out for scan in Leaks(model).scans)
        counts = [
            (len(run.not_run), "check", " of the profile that no step ran"),
            (model.counts[Status.SKIP], "skipped check", ""),
            (len(run.private_not_checked), "private text", " that no allowed role saw"),
            (len(run.uncovered_operations), "operation", " of the API that no check touches"),
            (partial_scans, "leak scan", " that left addresses out"),
        ]
        sentences = [f"Only a part of the checks was chosen: {model.choice}."] if model.choice else []
        sentences += [f"This is only the shard {run.invocation.shard}."] if run.invocation.shard else []
        if skipped := [name for name, step in run.steps.items() if step.status is Status.SKIP]:
            sentences.append(f"Skipped steps: {listed(skipped)}.")
        if self._incomplete_steps:
            sentences.append(f"Steps that did not run in full: {listed(self._incomplete_steps)}.")
        if gaps := _counts(counts):
            sentences.append(f"{listed(gaps, len(gaps))}.")
        sentences = sentences or ["Whatever the profile does not describe."]
        return ReleaseAnswer("What was not checked?", Status.SKIP, (), sentences, "gaps" if model.gaps else "")


def _counts(counts: Iterable[tuple[int, str, str]]) -> list[str]:
    """Return each number that is not zero with its noun, and with the words that follow that."""
    return [counted(number, noun) + rest for number, noun, rest in counts if number]


def _writes_of(events: Iterable[Event]) -> list[Write]:
    """Return the writes of every attempt, since a rerun undoes nothing that an earlier attempt has kept."""
    history, attempts = History(), {}
    for event in events:
        history.apply(event)
        if attempt := history.attempts.get((event.step, event.scenario)):
            attempts[id(attempt)] = attempt
    return [write for attempt in attempts.values() for write in attempt.writes.values()]


def _left_in_words(residue: Residue) -> str:
    write = with_marker(residue.subject, residue.marker) or "a write"
    made = f"What {residue.role or 'the run'} made with {write} in “{residue.check}”"
    fate = "is still there" if residue.status is Status.FAIL else f"may be there: {residue.reason}"
    return f"{made} {fate}." + (f" It bears `{residue.marker}`." if residue.marker else "")
