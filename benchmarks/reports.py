"""Time the writing, reading, auditing and rendering of runs of 2,000 and 20,000 checks.

    python benchmarks/reports.py [--repeat N]

Times are the least CPU time of N goes. Half of the checks are access cells, and one in a hundred fails.
"""

import argparse
import itertools
import os
import shutil
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from playwright.sync_api import sync_playwright

from e2e_verification.evidence.audit import audit
from e2e_verification.evidence.directory import RunDirectory
from e2e_verification.evidence.reader import read_run
from e2e_verification.evidence.records import AccessCell, CheckRecord, RunRecord, StepResult, now
from e2e_verification.evidence.redaction.redactor import Redactor
from e2e_verification.evidence.verdicts import Status
from e2e_verification.reports.registry import ReportFormat
from e2e_verification.reports.render import write_report

SIZES = (2_000, 20_000)
ROLES = ("admin", "manager", "clerk", "customer", "anonymous")
TYPE_A_SEARCH = """() => Math.max(...["i", "it", "items/1", "items/19", ""].map((text) => {
    const search = document.getElementById("search"), started = performance.now();
    search.value = text;
    search.dispatchEvent(new Event("input", {bubbles: true}));
    document.body.offsetHeight;
    return performance.now() - started;
}))"""


def check(number: int) -> CheckRecord:
    item, role = divmod(number, len(ROLES))
    status = Status.PASS if number % 100 else Status.FAIL
    row = CheckRecord(id=f"item-{item}", role=ROLES[role], status=status, functional_status=status)
    row.subject, row.source, row.elapsed_ms = f"GET /items/{item}?as={role}", f"shop.yaml:{item}", number % 90
    row.expected, row.observed = f"status 200\n$.id equals {item}", "status 200"
    if item % 2:
        row.access = AccessCell(allowed=True, outcome="through")
    if status is Status.FAIL:
        row.reason, row.excerpt = f"$.id is {number}", f'{{"id": {number}, "token": "abc", "by": "kim@depot.test"}}' * 9
    return row


def write(path: Path, rows: list[CheckRecord]) -> None:
    redactor = Redactor()
    for _ in range(20):
        redactor.add_secret(os.urandom(24).hex())
    result = StepResult(step_id="api", harness="api-probes", status=Status.FAIL, functional_status=Status.FAIL)
    run = RunRecord(run_id="sample", workflow="sample", status=Status.FAIL, finished_at=now(), steps={"api": result})
    with RunDirectory.create(path, redactor) as directory:
        directory.write_step(result, rows)
        directory.write_run(run)
        directory.seal()


def least_ms(work: Callable[[], object], repeat: int) -> float:
    def once() -> float:
        started = time.process_time()
        work()
        return (time.process_time() - started) * 1000

    return min(once() for _ in range(repeat))


def slowest_search_ms(report: Path) -> float:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(report.as_uri())
        return float(page.evaluate(TYPE_A_SEARCH))


def measure(folder: Path, size: int, repeat: int) -> dict[str, float]:
    rows = [check(number) for number in range(size)]
    paths = (folder / str(number) for number in itertools.count())
    figures = {"redact, write and seal (ms)": least_ms(lambda: write(next(paths), rows), repeat)}
    path = folder / "0"
    figures["read (ms)"] = least_ms(lambda: read_run(path).checks("api"), repeat)
    figures["audit (ms)"] = least_ms(lambda: audit(path, environ={}), repeat)
    stored = read_run(path)
    stored.checks("api")
    for report in ReportFormat:
        figures[f"{report} (ms)"] = least_ms(partial(write_report, stored, report), repeat)
    figures["html size (kB)"] = (path / "report.html").stat().st_size / 1000
    figures["slowest search in the page (ms, wall)"] = slowest_search_ms(path / "report.html")
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeat", type=int, default=3)
    repeat = parser.parse_args().repeat
    with tempfile.TemporaryDirectory() as scratch:
        columns = [measure(Path(scratch, str(size)), size, repeat) for size in SIZES]
    print("| Checks |", " | ".join(f"{size:,}" for size in SIZES), "|\n|---|---|---|")
    for name in columns[0]:
        print(f"| {name} |", " | ".join(f"{column[name]:,.0f}" for column in columns), "|")


if __name__ == "__main__":
    main()
