"""Adds the trials up by victim, and prints the table."""

import sys
import time
from collections import Counter, defaultdict

import psutil

from benchmarks.crash.trial import DAMAGE, Trial

_FIRST = ("interruptions", "during a write", "during cleanup", "runs")
_STORIES = 5
_PROGRESS_SECONDS = 15


class Figures:
    def __init__(self, wanted: int, noun: str) -> None:
        """`noun` is what the interruptions are called: kills, or full disks."""
        self.by_victim = defaultdict[str, Counter[str]](Counter)
        self.damaged = 0
        self._wanted, self._noun = wanted, noun
        self._started = self._shown_at = time.monotonic()

    def add(self, victim: str, name: str, trial: Trial) -> None:
        """Count a trial, and tell of its damage or of the progress on standard error."""
        self.by_victim[victim].update(trial.tally)
        self.damaged += trial.damaged
        if trial.damaged:
            damage = {each: trial.tally[each] for each in DAMAGE if trial.tally[each]}
            story = trial.story if self.damaged <= _STORIES else []
            print(f"\nA damaged run, {victim} {name}: {damage}", *story, sep="\n", file=sys.stderr, flush=True)
        if time.monotonic() - self._shown_at > _PROGRESS_SECONDS:
            self._shown_at, done = time.monotonic(), self.total()[self._noun]
            progress = f"{done} of {self._wanted} {self._noun}, {self.damaged} damaged runs, {self._seconds()} s"
            print(progress, file=sys.stderr, flush=True)

    def total(self) -> dict[str, int]:
        return self._column(sum(self.by_victim.values(), Counter[str]())) | {"seconds": self._seconds()}

    def table(self) -> str:
        columns = {victim: self._column(tally) for victim, tally in sorted(self.by_victim.items())}
        columns["all"] = total = self.total()
        width = max(map(len, total))
        lines = [" " * width + "".join(f"{victim:>11}" for victim in columns)]
        for name in total:
            lines.append(name.ljust(width) + "".join(f"{column.get(name, ''):>11}" for column in columns.values()))
        return "\n".join(lines)

    def _column(self, tally: Counter[str]) -> dict[str, int]:
        names = dict.fromkeys([*_FIRST, *DAMAGE, *sorted(+tally)])
        return {self._noun if name == "interruptions" else name: tally[name] for name in names}

    def _seconds(self) -> int:
        return round(time.monotonic() - self._started)


def processor_seconds() -> int:
    """Those of the servers, the fork server and its victims. A browser whose run was killed is missing."""
    this = psutil.Process()
    return round(sum(sum(each.cpu_times()[:4]) for each in (this, *this.children())))
