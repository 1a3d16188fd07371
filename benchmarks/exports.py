"""Time and peak memory of checking a big CSV and a big XLSX export, each in a process of its own.

    python benchmarks/exports.py [--csv-rows N] [--xlsx-rows N]

The last row of each file belongs to another owner. Exits with 1 if that row is missed, a cell reaches the
evidence, or the memory limit is passed.
"""

import argparse
import csv
import multiprocessing
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

LIMITS_MB = {"csv": 150, "xlsx": 250}
COLUMNS = ["id", "owner", "email", "city", "total", "note"]
STRANGER = "sample-stranger"


def sample_rows(count: int) -> Iterator[list[object]]:
    yield [*COLUMNS]
    for n in range(1, count + 1):
        owner = STRANGER if n == count else "sample-owner"
        yield [n, owner, f"customer{n}@example.test", f"Town {n % 977}", (n % 9999 + 1) / 100, f"Order {n}, boxed"]


def write(path: Path, count: int) -> None:
    if path.suffix == ".csv":
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(sample_rows(count))
        return
    import openpyxl

    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet()
    for row in sample_rows(count):
        sheet.append(row)
    workbook.save(path)


def peak_mb() -> float:
    if sys.platform == "win32":
        import psutil

        return psutil.Process().memory_info().peak_wset / 1e6
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def measure(path: Path, count: int) -> bool:
    from e2e_verification.documents.models.expectations import Expect
    from e2e_verification.expect.judge import judge
    from e2e_verification.expect.observation import Download, Observation

    kind, size = path.suffix[1:], path.stat().st_size
    cells = {"owner": "sample-owner", "total": {"gt": 0}}
    file = {"format": kind, "columns": COLUMNS, "rows": count, "cells": cells, "formulas": 0}
    seen = Observation(download=Download(path, path.name, size, ""))
    started, cpu_started = time.perf_counter(), time.process_time()
    comparisons = judge(Expect.model_validate({"file": file}), seen, str)
    seconds, cpu_seconds = time.perf_counter() - started, time.process_time() - cpu_started

    caught = seen.facts.get("failing_rows") == {"owner": [count + 1]} and sum(not c.holds for c in comparisons) == 1
    leaked = any(cell in f"{comparisons} {seen.facts}" for cell in (STRANGER, "example.test", "Town", "boxed"))
    print(
        f"{kind}: {count:,} rows, {size / 1e6:.0f} MB: {seconds:.1f} s ({cpu_seconds:.1f} s of CPU), "
        f"peak {peak_mb():.0f} MB (limit {LIMITS_MB[kind]}), wrong row caught: {caught}, cell leaked: {leaked}"
    )
    return caught and not leaked and peak_mb() < LIMITS_MB[kind]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--csv-rows", type=int, default=1_000_000)
    parser.add_argument("--xlsx-rows", type=int, default=100_000)
    options = parser.parse_args()
    passed = True
    spawn = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool:
        for kind, count in (("csv", options.csv_rows), ("xlsx", options.xlsx_rows)):
            path = Path(folder, f"export.{kind}")
            pool.submit(write, path, count).result()
            passed &= pool.submit(measure, path, count).result()
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
