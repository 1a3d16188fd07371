"""python -m benchmarks.soundness: exits 1 on a false PASS or on damage. docs/safety.md explains the figures."""

import argparse
import gc
import json
import os
import sys
import time
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor

from benchmarks.soundness.trial import FAILURES, try_seed


def _tally_of(seed: int) -> Counter[str]:
    return try_seed(seed).tally


def _warm_up() -> None:
    """Load what every run needs, and spare the garbage collector from looking at it again."""
    gc.set_threshold(50_000, 20, 20)
    try_seed(0)
    gc.freeze()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--applications", type=int, default=5000)
    parser.add_argument("--first", type=int, default=1, help="the seed of the first application")
    parser.add_argument("--seed", type=int, help="replay one application, and print its profile and its requests")
    parser.add_argument("--jobs", type=int, default=(os.cpu_count() or 1) + 1, help="processes side by side")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    if options.seed is not None:
        trial = try_seed(options.seed)
        print(trial.story, *trial.tally, sep="\n")
        return int(trial.failed)
    started, seeds = time.monotonic(), range(options.first, options.first + options.applications)
    total, examples = Counter[str](), defaultdict[str, list[int]](list)
    with ProcessPoolExecutor(options.jobs, initializer=_warm_up) as pool:
        for seed, tally in zip(seeds, pool.map(_tally_of, seeds, chunksize=10), strict=True):
            total += tally
            for name in tally:
                examples[name].append(seed)
    figures = {name: total.pop(name, 0) for name in FAILURES} | dict(sorted(total.items()))
    figures["seconds"] = round(time.monotonic() - started)
    if options.json:
        print(json.dumps(figures))
    else:
        for name, count in figures.items():
            shown = [] if name == "applications" else examples[name][: 30 if name in FAILURES else 3]
            print(f"{count:>6}  {name}", *[f"(seeds {', '.join(map(str, shown))})"] * bool(shown))
    return int(any(figures[name] for name in FAILURES))


if __name__ == "__main__":
    sys.exit(main())
