"""Run the healthy shop's browser workflow many times in a row. Usage: python -m benchmarks.steadiness [--runs N]"""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.detection import OwnProcess, run_shop


def one_run(number: int) -> tuple[bool, float]:
    """Whether every check passed at its first try, and the seconds that the run took."""
    with tempfile.TemporaryDirectory() as folder:
        began = time.monotonic()
        result = run_shop("workflow-browser.yaml", None, OwnProcess(Path(folder)))
        seconds, status, rows = time.monotonic() - began, result.run["status"], result.rows
    unsteady = [row for row in rows if row["status"] != "PASS" or row.get("flaky")]
    print(f"{number:>3}  {status:<8}{len(rows)} checks in {seconds:.0f} s", flush=True)
    for row in unsteady:
        print(f"     {row['status']} {row['id']} as {row['role']}: {row.get('reason')}", flush=True)
    return status == "PASS" and not unsteady, seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    steady, seconds = zip(*map(one_run, range(1, parser.parse_args().runs + 1)), strict=True)
    print(f"\n{sum(steady)} of {len(steady)} runs passed every check; median {statistics.median(seconds):.0f} s")
    return 0 if all(steady) else 1


if __name__ == "__main__":
    sys.exit(main())
