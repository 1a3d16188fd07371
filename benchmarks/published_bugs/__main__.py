"""Count the published bugs that are found. Usage: python -m benchmarks.published_bugs [--measure M] [--app NAME]

A bug counts if its own route is reported on the old release, and not on the fixed one.
"""

import argparse
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from support.apps import App, launched
from support.cli import LOCAL_MODE

from benchmarks.detection import OwnProcess
from benchmarks.published_bugs.bugs import BUGS, Bug

HERE = Path(__file__).parent
FIRST_HINTS = 10
WRITES = {"id": "writes", "harness": "scenarios", "risk": "write", "approval": "writes"}
STEPS = {
    "told": [
        {"id": "rows", "harness": "access"},
        {"id": "probes", "harness": "api-probes"},
        {"id": "written-rows", "harness": "access", "risk": "write", "approval": "writes"},
        WRITES,
    ],
    "policy": [{"id": "scan", "harness": "leak-scan"}, WRITES | {"also": {"destructive": "writes"}}],
}


@dataclass
class Outcome:
    reported: list[str]  # As `GET /path`.
    summary: str
    details: list[str]


def write_profile(cli: OwnProcess, name: str, app: App, rules: str | None) -> None:
    shutil.copy(app.data / "routes.txt", cli.folder)
    profile = (HERE / "profiles" / name / "logins.yaml").read_text("utf-8") + "surfaces: {routes: routes.txt}\n"
    if rules:
        shutil.copy(HERE / "profiles" / name / rules, cli.folder)
        profile += f"include: [{rules}]\n"
    (cli.folder / "profile.yaml").write_text(profile, "utf-8")


def run_rules(measure: str) -> Callable[[OwnProcess, str, App], Outcome]:
    def run(cli: OwnProcess, name: str, app: App) -> Outcome:
        write_profile(cli, name, app, f"{measure}.yaml")
        workflow = {"version": 1, "name": name, "profile": "profile.yaml", "steps": STEPS[measure]}
        cli.write("workflow.yaml", workflow)
        planned = cli("plan", "--workflow", "workflow.yaml", "--json", env=app.env).json
        busy = {step["id"] for step in planned["steps"] if step["checks"]}
        cli.write("workflow.yaml", workflow | {"steps": [step for step in STEPS[measure] if step["id"] in busy]})
        approvals = ["--approve=writes"] if busy & {"writes", "written-rows"} else []
        result = cli("run", "--workflow", "workflow.yaml", "--run-dir", "run", *approvals, env=app.env)
        found = [row for row in result.rows if row["status"] == "FAIL" or row["reason_code"] == "open-address"]
        excepted = sum(bool(row.get("sighting", {}).get("meant")) for row in result.rows)
        requests = sum(row.get("measurements", {}).get("requests", 0) for row in result.rows)
        summary = f"{result.run['status']}, {excepted} hits under `except`, {requests:,} requests in scans"
        others = [row for row in result.rows if row["status"] not in ("PASS", "SKIP")]
        details = [f"{row['status']} {row['id']} as {row['role']}: {row['subject']}" for row in others]
        return Outcome([row["subject"] for row in found], summary, details)

    return run


def discover(cli: OwnProcess, name: str, app: App) -> Outcome:
    write_profile(cli, name, app, None)
    hints = cli("discover", "--config", "profile.yaml", "--json", "--max-seconds", "900", env=app.env).json["hints"]
    details = [f"{number}. {hint['reason']}: {', '.join(hint['requests'])}" for number, hint in enumerate(hints, 1)]
    return Outcome([each for hint in hints[:FIRST_HINTS] for each in hint["requests"]], f"{len(hints)} hints", details)


MEASURES = {"told": run_rules("told"), "policy": run_rules("policy"), "blind": discover}


def measure_once(measure: str, name: str, release: str, keep: Path | None) -> Outcome:
    with tempfile.TemporaryDirectory() as temporary:
        folder = (keep or Path(temporary)) / f"{measure}-{name}-{release}"
        folder.mkdir(parents=True)
        with launched(name, folder / "data", HERE / "apps", {"RELEASE": release}) as app:
            app.env["E2E_TARGET_MODE"], began = LOCAL_MODE, time.monotonic()
            outcome = MEASURES[measure](OwnProcess(folder), name, app)
    lines = [f"{measure}, {name} {release}: {outcome.summary}, {time.monotonic() - began:.0f} s", *outcome.details]
    print("\n    ".join(lines), flush=True)
    return outcome


def is_found(bug: Bug, measure: str, reported: dict[tuple[str, ...], list[str]]) -> bool:
    # A rule that is told may show a write by reading it back.
    old, fixed = (
        any(bug.is_at(each, by_any_method=measure == "told") for each in reported[bug.app, release])
        for release in ("old", "fixed")
    )
    return old and not fixed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--measure", action="append", choices=MEASURES)
    parser.add_argument("--app", action="append", choices=sorted({bug.app for bug in BUGS}))
    parser.add_argument("--keep", type=Path, help="keep the profiles, runs and drafts in this new folder")
    given = parser.parse_args()
    bugs = [bug for bug in BUGS if bug.app in (given.app or [bug.app])]
    scores = []
    for measure in given.measure or MEASURES:
        trials = [
            (measure, app, release) for app in dict.fromkeys(bug.app for bug in bugs) for release in ("old", "fixed")
        ]
        with ThreadPoolExecutor(2) as pool:
            done = pool.map(lambda each: measure_once(*each, given.keep and given.keep.resolve()), trials)
            reported = {trial[1:]: outcome.reported for trial, outcome in zip(trials, done, strict=True)}
        possible = [bug for bug in bugs if bug.is_a_read or measure != "blind"]
        missed = [bug.id for bug in possible if not is_found(bug, measure, reported)]
        scores.append(
            f"{measure}: {len(possible) - len(missed)} of {len(possible)}; missed: {', '.join(missed) or 'none'}"
        )
    print("", *scores, sep="\n")
    return 0


if __name__ == "__main__":
    sys.exit(main())
