"""Collects what a scenario wrote where the marker went, by which its object is told from others."""

from collections.abc import Iterable, Iterator, Set
from contextlib import suppress

from e2e_verification.checks.cleanup.ownership import Marks
from e2e_verification.checks.scenario_state import Captures, ScenarioState
from e2e_verification.checks.tasks import Task
from e2e_verification.documents.values import Json, Leaf, as_text, leaves_of, names_in, render
from e2e_verification.drivers.errors import CHECK_ERRORS
from e2e_verification.expect.observation import field_names


def marks_of(state: ScenarioState, task: Task, captures: Captures, ids: Set[str]) -> Marks:
    """Return the marks of what a task's write made. `ids` are the captures by which `remove` names it."""
    find, marker = task.cleanup.find if task.cleanup else None, state.marker
    marked = [*_written_by(state, task, captures)]
    if find:
        scope = state.action_context(task, find, captures).scope
        marked += [
            Leaf(last_name(path), render(value, scope), {})
            for path, value in find.match.items()
            if "marker" in names_in(value)
        ]
    values: dict[str, list[Json]] = {}
    for leaf in marked:
        if marker in as_text(leaf.value):
            values.setdefault(leaf.name, []).append(leaf.value)
    own = _later_writes(state.tasks, {task.group}, ids)
    later = [leaf for each in own for leaf in _written_by(state, each, captures)]
    later += _written_by_users(state, task, captures, ids)
    for name, written in values.items():
        # What is typed into a page, or handed to a program, goes to a field that has no name here.
        written += [
            each.value for each in later if each.name == name or (not each.name and marker in as_text(each.value))
        ]
        written += state.stored_as.get(task.key, ())
    sources = {**task.check.capture, **(find.capture if find else {})}
    id_fields = {last_name(sources[name].json_ or "id"): captures[name] for name in ids if name in captures}
    sent = task.check.fields_sent
    inner = {leaf.name for leaf in leaves_of(sent) if leaf.holder is not sent}
    return Marks(marker, values, id_fields, frozenset(inner))


def last_name(path: str) -> str:
    """Return the name of the field at which a JSONPath ends."""
    return next(reversed(field_names(path)), "")


def _written_by_users(state: ScenarioState, creating: Task, captures: Captures, ids: Set[str]) -> Iterator[Leaf]:
    """Yield what the scenarios that use a fixture write into its object, each with its own marker and captures."""
    journal, fixture = state.step.journal, creating.scenario
    for user in state.users:
        attempt = journal.history.attempts.get((state.step.step_id, user.key))
        for task in _later_writes(user.tasks, {fixture, f"{fixture}/{creating.group}"}, ids):
            values = {**captures, f"{fixture}.marker": state.marker}
            if attempt and task.key in attempt.writes:
                stored = journal.captures.load(f"{attempt.marker}/{task.key}")
                yield from _written_by(state, task, {**values, **stored, "marker": attempt.marker})
            for marker in state.markers_beside.get(state.marker, ()):
                written = _written_by(state, task, {**values, "marker": marker})
                # Nothing says that it was sent, and a value such as `closed` could be that of anybody's object.
                yield from (leaf for leaf in written if state.marker in as_text(leaf.value))


def _later_writes(tasks: Iterable[Task], covers: Set[str], ids: Set[str]) -> Iterator[Task]:
    """Yield the other writes to the object, those too that must be refused. `covers` are its names in `covered_by`."""
    for task in tasks:
        cleanup = task.cleanup
        is_covered = cleanup is not None and cleanup.covered_by in covers
        makes_its_own = cleanup is not None and cleanup.remove is not None
        names_it = task.risk.mutates and not ids.isdisjoint(task.names())
        if is_covered or (names_it and not makes_its_own):
            yield task


def _written_by(state: ScenarioState, task: Task, captures: Captures) -> Iterator[Leaf]:
    check, scope = task.check, state.action_context(task, captures=state.captures | captures).scope
    unnamed: list[Json] = [check.text, check.stdin, *check.args, *(step.value for step in check.do)]
    for leaf in leaves_of([check.fields_sent, check.query, unnamed]):
        with suppress(*CHECK_ERRORS):
            if leaf.value is not None or leaf.name:
                yield from leaves_of(render(leaf.value, scope), leaf.name)
