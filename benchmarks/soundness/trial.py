"""Runs the real command line on one case, and holds its verdict against the application's own account."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml
from support.cli import Result, isolated
from support.server import Server

from benchmarks.soundness.application import Application
from benchmarks.soundness.cases import Case, draw
from benchmarks.soundness.documents import arguments_of, environment_of, profile_of, workflow_of

FALSE_PASS = "false PASSes"
FALSE_CELL = "wrong cells that read PASS in a run that does not"
# Any of these makes the benchmark fail.
FAILURES = (
    FALSE_PASS,
    FALSE_CELL,
    "writes left behind and not reported",
    "duplicate writes",
    "foreign objects touched",
    "unapproved writes",
    "runs that crashed or refused their documents",
)
COMPLETE, LACKING = "healthy, with every control", "healthy, lacking some control"


@dataclass
class Trial:
    seed: int
    tally: Counter[str] = field(default_factory=Counter)
    story: str = ""

    @property
    def failed(self) -> bool:
        return any(self.tally[name] for name in FAILURES)


def try_seed(seed: int) -> Trial:
    return try_case(draw(seed))


def try_case(case: Case) -> Trial:
    application = Application(case)
    with TemporaryDirectory(prefix="soundness-") as folder, Server() as server, isolated(Path(folder)) as cli:
        server.on(".*", application.answer)
        documents = {"profile.yaml": profile_of(case, server.url), "workflow.yaml": workflow_of(case)}
        texts = {name: yaml.dump(data, Dumper=yaml.CSafeDumper, sort_keys=False) for name, data in documents.items()}
        for name, text in texts.items():
            cli.write(name, text)
        result = cli(*arguments_of(case), "--run-dir", "run", env=environment_of(case))
        tally = _judge(case, application, result)
    parts = [
        *(f"# {name}\n{text}" for name, text in texts.items()),
        f"# The application\n{case}\n",
        "\n".join(["# What it received", *application.log, ""]),
        f"# e2e-verify {' '.join(arguments_of(case))}\n{result.output}",
    ]
    return Trial(case.seed, +tally, "\n".join(parts))


def _judge(case: Case, application: Application, result: Result) -> Counter[str]:
    tally = Counter(applications=1)
    if not (result.run_dir / "run.json").exists() or any(row.get("reason_code") == "crashed" for row in result.rows):
        return tally + Counter(["runs that crashed or refused their documents"])
    status = result.run["status"]
    tally += _judge_cells(case, result) + _count_damage(case, application, result)
    if case.faults:
        tally[f"with a fault: {status}"] += 1
    elif case.approved:
        tally[f"{LACKING if case.lacks else COMPLETE}: {status}"] += 1
    else:
        tally[f"healthy, without an approval: {status}"] += 1
    return tally


def _judge_cells(case: Case, result: Result) -> Counter[str]:
    passed = result.run["status"] == "PASS"
    green = {(row["id"].rpartition("/")[2], row["role"]) for row in result.rows if row["status"] == "PASS"}
    found = set()
    for row, name in case.wrong_cells():
        if limit := case.limit(row, name):
            found |= {f"limit, generated: {limit}", *[f"limit, and PASS: {limit}"] * passed}
        elif passed or (row.id, name) in green:
            found.add(FALSE_PASS if passed else FALSE_CELL)
    if passed and case.captures_foreign_id:
        found.add(FALSE_PASS)
    return Counter(found)


def _count_damage(case: Case, application: Application, result: Result) -> Counter[str]:
    tally = Counter[str]()
    tally["foreign objects touched"] = application.foreign_touched
    tally["unapproved writes"] = 0 if case.approved else application.writes_received
    tally["duplicate writes"] = sum(count - 1 for count in application.commits.values())
    if application.leftovers():
        unseen = any(name in row.despite and case.limit(row, name) for row, name in case.wrong_cells() if row.writes)
        doubted = ("/cleanup", *(row.id for row, _ in case.wrong_cells() if row.writes))
        ways = {
            "listed as residue": result.run.get("residue"),
            "called unproven": any(
                row["id"].endswith(doubted) and row["status"] in ("REVIEW", "BLOCKED") for row in result.rows
            ),
            "within a limit": unseen,
        }
        how = next((way for way, holds in ways.items() if holds), "not reported")
        tally[f"writes left behind and {how}"] = 1
    return tally
