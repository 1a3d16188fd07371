"""The journal as a file, and what each sequence of its entries means."""

import errno
import os
import stat

import pytest

from e2e_verification.documents.errors import InvalidInput
from e2e_verification.evidence.journal.events import JOURNAL, Event, JournalFile, JournalUnwritable, read_events
from e2e_verification.evidence.journal.replay import History


def event(kind, check="a", **keys):
    return Event(kind=kind, step="step", scenario="s", check=check, **keys)


START, INTENT = event("started", "", marker="m"), event("intent", leaves=True, risk="write", deadline=5)
CLEAN, FINISHED = event("clean"), event("finished", "")


def outcome(effect, check="a", **keys):
    return event("outcome", check, effect=effect, **keys)


def attempt(*events):
    return History([START, *events]).attempts["step", "s"]


def test_an_entry_is_whole_on_disk_when_it_is_synced_and_the_files_name_is_synced_once(tmp_path, monkeypatch):
    synced = []
    monkeypatch.setattr(
        os,
        "fsync",
        lambda fd: synced.append("folder" if stat.S_ISDIR(os.fstat(fd).st_mode) else len(read_events(tmp_path))),
    )
    journal = JournalFile(tmp_path)
    journal.append(START)
    journal.append(INTENT)

    assert synced == ([1, "folder", 2] if os.name == "posix" else [1, 2])


def test_a_torn_line_is_not_read_and_is_gone_after_the_next_entry(tmp_path):
    JournalFile(tmp_path).append(START)
    with (tmp_path / JOURNAL).open("ab") as file:
        file.write(b'{"kind": "intent", "check": "' + b"x" * 500)
    assert [each.kind for each in read_events(tmp_path)] == ["started"]

    JournalFile(tmp_path).append(FINISHED)

    assert [each.kind for each in read_events(tmp_path)] == ["started", "finished"]
    assert b"xxx" not in (tmp_path / JOURNAL).read_bytes()


def test_an_entry_that_could_not_be_synced_is_taken_back(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    journal = JournalFile(tmp_path)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(JournalUnwritable, match="No space"):
        journal.append(INTENT)

    assert read_events(tmp_path) == []


def test_no_file_is_no_history_and_a_damaged_line_is_named(tmp_path):
    assert read_events(tmp_path) == []
    (tmp_path / JOURNAL).write_bytes(b"{}\n")
    with pytest.raises(InvalidInput, match=r"journal\.jsonl:1"):
        read_events(tmp_path)


@pytest.mark.parametrize(
    ("events", "facts"),
    [
        ([], "in_doubt sent open"),
        ([outcome("unknown")], "in_doubt sent open"),
        ([outcome("unknown"), CLEAN], "sent clean"),
        ([outcome("done")], "sent happened open"),
        ([outcome("adopted")], "sent happened open"),
        ([outcome("partial")], "sent open"),
        ([outcome("refused")], "sent"),
        ([outcome("not-sent")], ""),
        ([outcome("not-done")], ""),
        ([outcome("not-done"), INTENT], "in_doubt sent open"),
        ([outcome("done"), event("persisted")], "sent happened open persisted"),
        ([outcome("done"), event("remove")], "sent happened open removal"),
        ([outcome("done"), event("remove"), event("removed")], "sent happened open removal removal_answer"),
        ([outcome("done"), event("remove"), event("removed"), event("remove")], "sent happened open removal"),
        ([outcome("done"), event("residue")], "sent happened open"),
        ([outcome("done"), CLEAN, event("verdict"), event("interrupted")], "sent happened clean"),
    ],
)
def test_what_is_known_of_a_write(events, facts):
    write = attempt(INTENT, *events).writes["a"]
    names = ("in_doubt", "sent", "happened", "open", "clean", "persisted", "removal", "removal_answer")

    assert [name for name in names if getattr(write, name)] == facts.split()


def test_a_writes_deadline_is_its_latest_requests_unless_its_outcome_knows_better():
    assert attempt(INTENT, event("intent", deadline=9), outcome("unknown")).writes["a"].deadline == 9
    assert attempt(INTENT, outcome("partial", deadline=2)).writes["a"].deadline == 2


@pytest.mark.parametrize(
    ("events", "status", "reason"),
    [
        ([], "BLOCKED", "never seen"),
        ([outcome("done")], "BLOCKED", "not been cleaned up"),
        ([outcome("done"), event("residue", status="FAIL", reason="still there")], "FAIL", "still there"),
        ([outcome("done"), event("residue", reason="unsure")], "BLOCKED", "unsure"),
    ],
)
def test_residue(events, status, reason):
    [residue] = History([START, INTENT, *events]).residue()

    assert (residue.status, residue.marker) == (status, "m")
    assert reason in residue.reason


def test_a_covered_write_leaves_nothing_and_is_in_doubt_until_its_cover_is_gone():
    covered = [INTENT, outcome("done"), event("intent", "b", covered_by="a")]

    assert [write.intent.check for write in attempt(*covered).open_writes] == ["a"]
    assert [write.intent.check for write in attempt(*covered).doubts] == ["b"]
    assert attempt(*covered, CLEAN).doubts == []


@pytest.mark.parametrize(
    ("events", "sends"),
    [
        ([event("intent", risk="external-send")], ["a"]),
        ([event("intent", risk="external-send"), outcome("refused")], []),
        ([event("intent", risk="external-send"), outcome("not-sent")], []),
        ([INTENT, outcome("done"), event("remove", risk="external-send")], ["a"]),
        ([INTENT, outcome("done"), event("remove", risk="destructive")], []),
        ([INTENT], []),
    ],
)
def test_external_sends(events, sends):
    assert attempt(*events).external_sends == sends


@pytest.mark.parametrize(
    ("events", "settled"),
    [
        ([], True),
        ([INTENT, outcome("done"), FINISHED], False),
        ([INTENT, outcome("done"), CLEAN], False),
        ([INTENT, outcome("done"), CLEAN, FINISHED], True),
        ([event("intent", risk="external-send"), FINISHED], False),
    ],
)
def test_captures_are_kept_until_no_later_process_could_need_them(events, settled):
    assert History([START, *events]).settled == settled


def test_only_a_verdict_gives_a_verdict_and_a_new_try_takes_it_back():
    verdict = event("verdict", status="BLOCKED")

    assert attempt(INTENT, verdict, event("residue", status="FAIL"), event("verdict")).verdicts == {"a": "BLOCKED"}
    assert attempt(INTENT, verdict, INTENT).verdicts == {}


@pytest.mark.parametrize(
    ("kind", "flag"), [("interrupted", "interrupted"), ("cleanup", "cleanup_begun"), ("finished", "finished")]
)
def test_a_scenarios_stages(kind, flag):
    assert (getattr(attempt(INTENT), flag), getattr(attempt(event(kind, ""), INTENT), flag)) == (False, True)


def test_a_new_start_replaces_the_attempt_but_not_the_fact_that_something_was_sent():
    history = History([START, INTENT, event("started", "", marker="n")])

    assert (history.attempts["step", "s"].marker, history.residue(), history.mutated) == ("n", [], True)
    assert (History([START]).mutated, History([FINISHED]).attempts) == (False, {})
