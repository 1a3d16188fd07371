"""The journal on a disk that tears, fills up or is damaged, and its replay."""

import errno
import json
import os
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.server import Reply
from support.writes import CHANGE, at, create

from e2e_verification.evidence.journal.events import Effect, Event, EventKind, JournalFile, read_events
from e2e_verification.evidence.journal.replay import History


def test_the_intent_is_on_disk_when_the_request_arrives_and_holds_no_value(project, order_app):
    last = []
    order_app.around = lambda _, commit: last.append(read_events(project.run_dir)[-1]) or commit()
    project.describe(create(), CHANGE | {"body": {"colour": "vermilion"}})
    project.run()
    assert [(each.kind, each.subject) for each in last] == [
        ("intent", "POST /orders"),
        ("intent", "PATCH /orders/${id}"),
        ("remove", "DELETE /orders/${id}"),
    ]
    assert "vermilion" not in (project.run_dir / "journal.jsonl").read_text()


def test_a_torn_last_line_is_dropped(project, order_app):
    project.describe(create(), CHANGE)
    project.crash("intent", "change")
    journal = project.run_dir / "journal.jsonl"
    journal.write_bytes(journal.read_bytes()[:-20])
    assert (project.resume().run["status"], order_app.commits["change"]) == ("PASS", 1)
    assert all(json.loads(line) for line in journal.read_text().splitlines())


def test_a_damaged_entry_stops_everything(project):
    project.describe(create(), CHANGE)
    project.crash("verdict", "create")
    journal = project.run_dir / "journal.jsonl"
    journal.write_text(journal.read_text().replace('"intent"', '"int'))
    result = project.resume()
    assert (result.exit_code, "journal.jsonl:2" in result.stderr, project.mutations) == (2, True, ["POST /orders"])


@pytest.mark.parametrize("room", range(0, 27, 3))
def test_on_a_full_disk_nothing_is_sent_without_its_intent_and_resume_ends_the_run(project, order_app, room):
    fsync, left, durable = os.fsync, [room], []

    def filling_up(descriptor):
        if not left[0]:
            raise OSError(errno.ENOSPC, "No space left on device")
        left[0] -= 1
        fsync(descriptor)
        durable[:] = read_events(project.run_dir)

    project.describe(create(), CHANGE)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", filling_up)
        full = project.run()
    assert (full.exit_code, "run cannot be written (No space left" in full.output) == (3, True)
    assert not order_app.leftovers or "may remain: order/create as clerk" in full.stderr
    assert ("resume --run-dir run" if room else "start the run again") in full.stderr
    assert len(project.mutations) <= sum(each.kind in (EventKind.INTENT, EventKind.REMOVE) for each in durable)
    result = project.resume() if (project.run_dir / "run.json").exists() else project.run()
    if "--resolve" in result.stdout:
        result = project.follow(result, "=done" if order_app.commits["change"] else "=not-done")
    assert (result.exit_code, order_app.commits) == (0, {"create": 1, "change": 1, "delete": 1})


def test_a_write_whose_answer_never_ends_is_looked_for(project, order_app, skip_ahead):
    order_app.around = at("create", lambda commit: commit() and Reply(201, _drip(skip_ahead)))
    project.describe(create(), timeout=60)
    assert (project.run().status("order/create"), order_app.commits) == ("FAIL", {"create": 1, "delete": 1})


def _drip(skip_ahead):
    skip_ahead(61)
    while True:
        yield b" "
        time.sleep(0.05)


_ENTRIES = st.builds(
    Event,
    kind=st.sampled_from([kind for kind in EventKind if kind is not EventKind.STARTED]),
    step=st.just("writes"),
    scenario=st.just("order"),
    check=st.sampled_from(["a", "b"]),
    leaves=st.just(True),
    effect=st.sampled_from(Effect),
    reason=st.text(max_size=3),
)


def _may_be_there(events, check):
    """Said a second way: the last word on a write that was announced is not that it is absent."""
    own = [each for each in events if each.check == check]
    while own and own[0].kind is not EventKind.INTENT:
        own.pop(0)
    fate = next((each for each in reversed(own) if each.kind in (EventKind.INTENT, EventKind.OUTCOME)), None)
    last = next((each for each in reversed(own) if each.kind not in _SAY_NOTHING), None)
    absent = (
        fate and fate.kind is EventKind.OUTCOME and fate.effect in (Effect.REFUSED, Effect.NOT_SENT, Effect.NOT_DONE)
    )
    return bool(own) and not absent and last.kind is not EventKind.CLEAN


_SAY_NOTHING = set(EventKind) - {EventKind.INTENT, EventKind.OUTCOME, EventKind.CLEAN, EventKind.RESIDUE}


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(st.lists(_ENTRIES, max_size=12), st.floats(0, 1))
def test_any_prefix_of_the_file_replays_to_what_its_whole_lines_say(tmp_path_factory, events, share):
    folder = tmp_path_factory.mktemp("journal")
    events = [Event(kind=EventKind.STARTED, step="writes", scenario="order", marker="m"), *events]
    content = b"".join(each.model_dump_json().encode() + b"\n" for each in events)
    prefix = content[: round(len(content) * share)]
    (folder / "journal.jsonl").write_bytes(prefix)
    whole = events[: prefix.count(b"\n")]
    assert {each.check for each in History.read(folder).residue()} == {x for x in "ab" if _may_be_there(whole, x)}
    further = Event(kind=EventKind.FINISHED, step="writes", scenario="order")
    JournalFile(folder).append(further)
    assert read_events(folder) == [*whole, further]
