"""The first screen and the commands, for runs of which it is easy to say too much."""

import shlex

import pytest
from bs4 import BeautifulSoup
from support.runs import cell, row, step, store
from support.scenarios import run_scenario

from e2e_verification.evidence.journal.events import Event
from e2e_verification.evidence.reader import read_run
from e2e_verification.evidence.records import Sighting
from e2e_verification.reports import commands
from e2e_verification.reports.model import ReportModel
from e2e_verification.reports.release import Release
from e2e_verification.reports.render import page_of
from e2e_verification.reports.wording import curl_line

REFUSED = cell("/a", "clerk", allowed=False, outcome="refused")
WHO, LEFT, UNPROVEN = "Who can see or do too much?", "What was left behind?", "What is unproven?"
WAITING = step("writes", status="BLOCKED", metadata={"reason": "it waits", "reason_code": "needs-approval"})


def answer(stored, question):
    [part] = [each for each in Release(ReportModel(stored)).answers() if each.question == question]
    return part.status, " ".join([*part.sentences, *(each.sentence for each in part.problems)])


STARTED, DONE = {"kind": "started"}, {"kind": "outcome", "effect": "done"}
WRITE, SEND = ({"kind": "intent", "risk": risk} for risk in ("write", "external-send"))
CLEANED = [WRITE | {"leaves": True}, DONE]


@pytest.mark.parametrize(
    ("story", "status", "said"),
    [
        ([SEND, DONE], "REVIEW", "1 external send, which nothing can take back."),
        ([SEND], "REVIEW", "1 external send, which nothing can take back."),
        ([WRITE], "REVIEW", "1 write without a cleanup."),
        ([WRITE, DONE, STARTED], "REVIEW", "1 write without a cleanup."),
        ([WRITE, DONE | {"effect": "refused"}], "PASS", "Nothing. No write of the run needs a cleanup."),
        ([*CLEANED, {"kind": "clean", "status": "REVIEW"}], "REVIEW", "1 write whose cleanup is not proven."),
        (
            [*CLEANED, {"kind": "clean", "status": "REVIEW", "effect": "not-done"}],
            "PASS",
            "Nothing. 1 write gone, 1 of them only by a person's word.",
        ),
    ],
)
def test_the_journal_says_what_was_left_whatever_the_rows_say(tmp_path, story, status, said):
    stored = store(tmp_path, {"writes": [row("s/a", "FAIL")]})
    stored.events = [Event(step="writes", scenario="s@admin", check="s/a", **each) for each in [STARTED, *story]]
    assert answer(stored, LEFT) == (status, said)


@pytest.mark.parametrize(
    "suspect",
    [
        row("list", "FAIL", reason_code="forbidden-content"),
        row("private/note", "REVIEW", reason_code="draft", sighting=Sighting(route="GET /a")),
    ],
)
def test_nobody_is_not_said_beside_an_answer_with_forbidden_content(tmp_path, suspect):
    status, said = answer(store(tmp_path, {"api": [REFUSED, suspect]}), WHO)
    assert status == "REVIEW" and said.startswith("Perhaps somebody") and "Nobody" not in said


def test_a_step_that_did_not_run_is_neither_checked_nor_free_of_leaks(tmp_path):
    stored = store(tmp_path, {"api": [REFUSED]}, results=[WAITING])
    assert answer(stored, WHO) == (
        "BLOCKED",
        "Not known for 1 step that did not run in full. No leak in 1 proven refusal.",
    )
    assert answer(stored, "What was not checked?")[1] == "Steps that did not run in full: writes."


def test_a_failure_does_not_hide_that_a_merge_lacks_a_shard(tmp_path):
    rows, gap = [REFUSED, row("a", "FAIL")], {"reason": "shard 2 is missing", "reason_code": "incomplete-merge"}
    stored = store(tmp_path, {"api": rows}, results=[step("api", rows, metadata=gap)])
    assert [answer(stored, question)[0] for question in (WHO, LEFT, UNPROVEN)] == ["BLOCKED"] * 3
    assert "shard 2 is missing" in answer(stored, UNPROVEN)[1]


@pytest.mark.parametrize(
    ("check", "fields", "verdict"),
    [
        (row("a"), {}, "Yes, as far as"),
        (row("a"), {"invocation": {"shard": "1/2"}}, "Not known. This part passed"),
        (row("a"), {"invocation": {"only": ["a"]}}, "Not known. This part passed"),
        (row("a"), {"invocation": {"steps": ["api"]}}, "Not known. This part passed"),
        (row("a", "REVIEW", known="ticket 7"), {}, "A person must decide. The faults that the run found are known."),
        (row("a", "FAIL"), {"status": "BLOCKED", "finished_at": None}, "No."),
    ],
)
def test_the_verdict_says_no_more_and_no_less_than_the_run_knows(tmp_path, check, fields, verdict):
    assert Release(ReportModel(store(tmp_path, {"api": [check]}, **fields))).verdict.startswith(verdict)


@pytest.mark.parametrize(
    ("line", "effect"),
    [
        ("merge a b --run-dir NEW-DIR", "Joins the shards again"),
        ("cleanup --run-dir a --resolve buy=not-done", "Removes nothing, and records that it is gone."),
    ],
)
def test_a_command_says_what_it_does(tmp_path, line, effect):
    stored = store(tmp_path, {"api": [row("a", "FAIL")]}, next_commands=[f"e2e-verify {line}"])
    assert commands.ways_to_go_on(ReportModel(stored))[0].effect.startswith(effect)


def test_a_command_names_the_run_so_that_it_works_in_the_runs_own_folder(tmp_path, monkeypatch):
    store(tmp_path / "runs/a", {"api": [row("a")]}, invocation={"directory": str(tmp_path)})
    monkeypatch.chdir(tmp_path / "runs")
    [audit] = commands.ways_to_share(ReportModel(read_run((tmp_path / "runs/a").relative_to(tmp_path / "runs"))))
    assert (tmp_path / shlex.split(audit.line)[3] / "run.json").is_file()


def test_the_command_of_a_fixtures_failure_runs_it_again(cli, server):
    server.on("POST /boxes", 500)
    make = {"id": "make", "method": "POST", "path": "/boxes", "cleanup": {"none": "a test"}}
    scenario = {"id": "s", "role": "user", "uses": ["box"], "steps": [make]}
    sections = {"fixtures": [{"id": "box", "role": "user", "steps": [make]}], "scenarios": [scenario]}
    result = run_scenario(cli, [], risk="write", defaults={"api_base": server.url}, **sections)
    model = ReportModel(read_run(result.run_dir))
    entry = next(each for each in model.entries if each.check.id == "box/make")

    server.requests.clear()
    cli(*shlex.split(next(commands.ways_to_repeat(entry, model)).line)[1:])

    assert [each.path for each in server.requests] == ["/boxes"]


def test_a_finding_without_a_check_repeats_its_step_and_an_adapters_own_writes_are_not_vouched_for(tmp_path):
    result = step("own", [row("a")], status="FAIL", findings=[{"id": "slow", "status": "FAIL", "title": "Slow"}])
    given = {"workflow_file": "w.yaml", "adapters": ["own.py"]}
    stored = store(tmp_path, {"own": [row("a")]}, results=[result], invocation=given)
    model = ReportModel(stored)
    assert "--step own" in next(commands.ways_to_repeat(model.entries[-1], model)).line
    assert answer(stored, LEFT)[1].endswith("through its own client is not known.")


def test_a_graphql_variable_is_no_secret_to_set():
    plain = """curl -i http://shop.test --data-raw '{"query": "query($id: ID)"}'"""
    assert curl_line(row("a", curl=plain)) == plain
    assert curl_line(row("a", curl=plain + ' -b "${COOKIES}"')).startswith("(set -u; ")


def test_the_first_screen_links_to_a_step_that_has_no_card_and_a_targets_backticks_stay(tmp_path):
    rows = [row(f"a{n}", "FAIL", reason=f"fault {n}", observed='`verify` saw "run `ls` <b>"') for n in range(61)]
    page = BeautifulSoup(page_of(store(tmp_path, {"api": rows}, results=[WAITING])), "html.parser")
    assert all(page.find(id=link["href"][1:]) for link in page.select("#release a"))
    assert page.select_one("[data-label=Observed] dd").get_text() == 'verify saw "run `ls` <b>"'
