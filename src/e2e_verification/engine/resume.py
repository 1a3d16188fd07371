"""Whether a stored run may go on under today's documents, and the operator's word on writes in doubt."""

from collections.abc import Iterable, Iterator

from e2e_verification.checks.context import RunJournal
from e2e_verification.documents.errors import InvalidInput, suggest
from e2e_verification.engine.identity import changed_variables
from e2e_verification.engine.plan import Plan
from e2e_verification.evidence.journal.events import Effect, Event, EventKind
from e2e_verification.evidence.journal.replay import History, Write
from e2e_verification.evidence.records import RunRecord
from e2e_verification.evidence.verdicts import Status

_BY_OPERATOR = "the operator said so"


def target_change(record: RunRecord, plan: Plan) -> str:
    """Return in words how the plan's target differs from the run's; nothing if it does not."""
    if record.targets != plan.addresses:
        before, today = (", ".join(each) or "none" for each in (record.targets, plan.addresses))
        return f"the target has changed, from {before} to {today}"
    if names := changed_variables(plan, record.variable_digests):
        return f"the target has changed, as the run had another value in {' and in '.join(names)}"
    return ""


def change_since(record: RunRecord, plan: Plan, history: History) -> str:
    """Return what has changed, so that every step must run afresh.

    Raises InvalidInput where that is not safe.
    """
    if record.workflow_digest != plan.loaded.digest:
        raise InvalidInput(
            f"{plan.loaded.path}: the workflow has changed since this run began. "
            "Restore it, or start a new run; `cleanup --run-dir` still removes this run's test data."
        )
    change = target_change(record, plan)
    change = change or ("the profile has changed" if record.profile_digest != plan.profile_digest else "")
    if change and history.mutated:
        raise InvalidInput(
            f"This run has sent writes, and since then {change}. Restore that to go on, or start a new run; "
            "`cleanup --run-dir` still removes this run's test data from the same target."
        )
    return change


def open_questions(history: History) -> Iterator[Write]:
    """Yield the writes in doubt, and those whose cleanup gave up."""
    for attempt in history.attempts.values():
        doubts = attempt.doubts
        yield from (write for write in attempt.writes.values() if write in doubts or (write.open and write.ending))


def names_of(write: Write) -> list[str]:
    """Return the ways to name a write on the command line, shortest first."""
    check, role, step = write.intent.check, write.intent.role, write.intent.step
    with_role = check if check.endswith(f"@{role}") or not role else f"{check}@{role}"
    return [check, check.removesuffix(f"@{role}"), with_role, f"{step}:{with_role}"]


def name_of(write: Write, history: History) -> str:
    """Return the shortest name that stands for this write alone."""
    taken = {name for other in open_questions(history) if other is not write for name in names_of(other)}
    return next((name for name in names_of(write) if name not in taken), names_of(write)[-1])


def journal_answers(journal: RunJournal, answers: Iterable[str]) -> None:
    """Journal each `CHECK=done|not-done`, once all of them are known to be usable."""
    for write, done in [_read_answer(answer, journal.history) for answer in answers]:
        intent = write.intent
        event = Event(
            kind=EventKind.OUTCOME, step=intent.step, scenario=intent.scenario, check=intent.check, role=intent.role
        )
        event.reason = _BY_OPERATOR
        if done:
            journal.vouched_for.add((intent.step, intent.scenario, intent.check))
        if write.in_doubt:
            event.effect = Effect.ADOPTED if done else Effect.NOT_DONE
            journal.append(event)
        elif not done:
            event.kind, event.status, event.effect = EventKind.CLEAN, Status.REVIEW, Effect.NOT_DONE
            journal.append(event)


def _read_answer(answer: str, history: History) -> tuple[Write, bool]:
    name, _, word = answer.rpartition("=")
    if word not in ("done", "not-done") or not name:
        raise InvalidInput(f"--resolve {answer}: write CHECK=done or CHECK=not-done")
    questions = list(open_questions(history))
    named = [write for write in questions if name in names_of(write)]
    if len(named) != 1:
        choices = [name_of(write, history) for write in named or questions]
        known = f"choose from {', '.join(choices)}{suggest(name, choices)}" if choices else "nothing is in doubt"
        raise InvalidInput(
            f"--resolve {answer}: that names {'several writes' if named else 'no write'} in doubt; {known}"
        )
    return named[0], word == "done"
