"""The answer to "can we release?": a verdict, and a few sentences on each part of the question."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from e2e_verification.evidence.journal.events import EventKind
from e2e_verification.evidence.records import CLEANUP_ROW, CONTRACT_VERSION, Residue
from e2e_verification.evidence.verdicts import ReasonCode, Status, worst
from e2e_verification.reports.leaks import Leaks
from e2e_verification.reports.model import UNFINISHED, ReportModel, with_marker
from e2e_verification.reports.problems import ReportedProblem, Topic, problems_of
from e2e_verification.reports.wording import counted, listed

_NEEDS_NO_FIX = (ReasonCode.NEEDS_APPROVAL, ReasonCode.EARLIER_FAILURE, ReasonCode.RESIDUE)  # A command deals with it.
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
        self.verdict = _VERDICTS[model.run.status]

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
        grounds = [counted(proven, "proven refusal")] * bool(proven) + [counted(clean, "leak scan")] * bool(clean)
        doubts = len(refusals) - proven + len(scans) - clean
        sentences = [f"Nobody, in {listed(grounds)}."] if grounds else []
        if doubts:
            sentences.append(f"Not known for {counted(doubts, 'check')}.")
        status = Status.BLOCKED if doubts else Status.PASS if grounds else Status.SKIP
        return ReleaseAnswer(
            "Who can see or do too much?", status, (), sentences or ["No access row and no leak scan ran."]
        )

    def _left_behind(self) -> ReleaseAnswer:
        question, model = "What was left behind?", self._model
        if residue := self._run.residue:
            sentences = list(map(_left_in_words, residue))
            return ReleaseAnswer(question, worst(each.status for each in residue), (), sentences, "scenarios")
        gone = {(each.step, each.scenario, each.check) for each in model.stored.events if each.kind is EventKind.CLEAN}
        kept = [
            each
            for each in model.entries
            if each.check.reason_code == ReasonCode.NO_CLEANUP and each.check.status.stands
        ]
        doubted = [it for it in model.entries if it.check.id.endswith(CLEANUP_ROW) and it.check.status is Status.REVIEW]
        sentences = [f"{counted(len(kept), 'write')} without a cleanup, as the profile accepts."] * bool(kept)
        sentences += [f"{counted(len(doubted), 'cleanup')} to review."] * bool(doubted)
        if sentences:
            return ReleaseAnswer(question, Status.REVIEW, (), sentences, "scenarios")
        if not any(each.kind is EventKind.INTENT for each in model.stored.events):
            has_journal = self._run.contract_version == CONTRACT_VERSION
            sentence = "Nothing. The run sent no write." if has_journal else "This older run does not say."
            return ReleaseAnswer(question, Status.PASS if has_journal else Status.SKIP, (), [sentence])
        later = f", {len(model.cleaned_since)} of them after the run" if model.cleaned_since else ""
        return ReleaseAnswer(
            question, Status.PASS, (), [f"Nothing. {counted(len(gone), 'write')} proven gone{later}."], "scenarios"
        )

    def _unproven(self) -> ReleaseAnswer:
        answer = self._about("What is unproven?", Topic.UNPROVEN) or ReleaseAnswer("What is unproven?", Status.PASS)
        if not self._model.stored.finished:
            answer.status, answer.sentences = Status.BLOCKED, [UNFINISHED]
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
        if gaps := [counted(number, noun) + rest for number, noun, rest in counts if number]:
            sentences.append(f"{listed(gaps, len(gaps))}.")
        sentences = sentences or ["Whatever the profile does not describe."]
        return ReleaseAnswer("What was not checked?", Status.SKIP, (), sentences, "gaps" if model.gaps else "")


def _left_in_words(residue: Residue) -> str:
    write = with_marker(residue.subject, residue.marker) or "a write"
    made = f"What {residue.role or 'the run'} made with {write} in “{residue.check}”"
    fate = "is still there" if residue.status is Status.FAIL else f"may be there: {residue.reason}"
    return f"{made} {fate}." + (f" It bears `{residue.marker}`." if residue.marker else "")
