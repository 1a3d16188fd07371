"""One run, cut off and resumed until it ends, by an operator who reads only the tool's output and the target's log."""

import itertools
import json
import multiprocessing
import shlex
import shutil
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from multiprocessing.connection import wait
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from benchmarks.crash import disk, process
from benchmarks.crash.process import KILL, Moment
from benchmarks.crash.worlds import World
from e2e_verification.drivers.endpoints import in_container
from e2e_verification.evidence.journal.replay import History

DAMAGE = (
    "duplicate writes",
    "repeated external sends",
    "writes without a journal entry",
    "orphans",
    "foreign objects touched",
    "false passes",
    "tracebacks",
    "unexplained full disks",
    "processes left running",
    "runs that did not end",
)
_RUN = f"{disk.DISK}/run"
_MOST_UNKILLED_PROCESSES = 24
_LONGEST_PROCESS_SECONDS = 300
_BROWSER_EXIT_SECONDS = 60

PROCESSES = multiprocessing.get_context(
    "forkserver" if "forkserver" in multiprocessing.get_all_start_methods() else None
)
# Starting a process also collects the others that have ended, and two threads that collect one lose its wait status.
_COLLECTING = threading.Lock()


def prepare(folder: Path, world: World) -> None:
    (folder / "profile.yaml").write_text(world.profile_text(), "utf-8")
    shutil.copy(Path(__file__).with_name("documents") / "workflow.yaml", folder)
    (folder / disk.DISK).mkdir()


def arguments_of(command: str, world: World) -> list[str]:
    timeout = [] if command == "cleanup" else [f"--timeout-seconds={world.timeout_seconds}"]
    approvals = ["--approve=write", "--approve=send"]
    return [command, "--workflow=workflow.yaml", f"--run-dir={_RUN}", "--json", *approvals, *timeout]


def environment_of(world: World) -> dict[str, str]:
    mode = "container-local" if in_container() else "host"
    return {**world.environment, "E2E_TARGET_MODE": mode, "NO_PROXY": "127.0.0.1"}


class Trial:
    def __init__(
        self,
        world: World,
        moments: Iterator[Moment],
        *,
        sabotage: str = "",
        abandon: bool = False,
        small_disk: bool = False,
    ) -> None:
        """With `abandon`, the operator answers a kill with `cleanup` in place of `resume`."""
        self._world, self._moments, self._sabotage, self._abandon = world, moments, sabotage, abandon
        self._small_disk = small_disk
        self.tally = Counter[str]()
        self.story = [world.label]
        self.entries = 0

    def run(self) -> "Trial":
        with TemporaryDirectory(prefix="crash-") as folder, self._world.server:
            self._folder = Path(folder).resolve()
            prepare(self._folder, self._world)
            with disk.mounted(self._folder) if self._small_disk else nullcontext():
                status = self._see_through()
                if self._world.has_browser:
                    self._await_browsers()
                path = self._folder / _RUN / "journal.jsonl"
                journal = path.read_text() if path.exists() else ""
                self._count_damage(status, journal)
        self.entries = journal.count("\n")
        self.story.append(journal)
        return self

    @property
    def damaged(self) -> bool:
        return any(self.tally[name] for name in DAMAGE)

    def _see_through(self) -> str:
        command, answers, unkilled = "run", list[str](), 0
        while unkilled < _MOST_UNKILLED_PROCESSES:
            output = self._process(command, answers)
            if output is None:
                begun = (self._folder / _RUN / "run.json").exists()
                command, answers = "run" if not begun else "cleanup" if self._abandon else "resume", []
                continue
            unkilled += 1
            if "error" in output:
                break
            # Residue that is reported gets one more try of the tool's own before a person steps in.
            answers = self._answers(output, tried_again=command != "run" and unkilled > 1)
            if command != "cleanup" and not answers and not output["residue"] and self._has_written:
                return output["status"]
            command, answers = "resume", [] if command == "cleanup" else answers
        return ""

    @property
    def _has_written(self) -> bool:
        """Whether a write arrived or was journaled. A run that ends without any has put nothing to the test."""
        return bool(self._world.mutations) or History.read(self._folder / _RUN).mutated

    def _answers(self, output: dict, *, tried_again: bool) -> list[str]:
        self._world.come_to_rest()
        words = shlex.split(next(iter(output.get("nextCommands", [])), ""))
        if "--resolve" in words:
            check = words[words.index("--resolve") + 1].rpartition("=")[0]
            truths = {check: self._world.has_happened(check.rpartition("/")[2])}
            self.tally["questions about a write"] += 1
        else:
            blocked = [each["check"] for each in output["residue"] if tried_again and each["status"] == "BLOCKED"]
            self.tally["objects removed by hand"] += bool(blocked) and self._world.remove_by_hand()
            truths = {check: self._world.is_there(check.rpartition("/")[2]) for check in blocked}
            self.tally["questions about a cleanup"] += len(truths)
        return [f"--resolve={check}={'done' if done else 'not-done'}" for check, done in truths.items()]

    def _process(self, command: str, answers: list[str]) -> dict | None:
        """What it printed, or None if it was cut off by a kill or by a full disk."""
        moment = next(self._moments, None)
        exit_code = self._exit_code([*arguments_of(command, self._world), *answers], moment)
        printed, complaints = ((self._folder / name).read_text() for name in ("stdout", "stderr"))
        has_finished = printed.endswith("}\n")
        self.story.append(f"{command} {answers}, {moment}: exit code {exit_code} {printed} {complaints}")
        self.tally["processes"] += 1
        self.tally["tracebacks"] += "Traceback" in complaints
        if moment and moment.shortage:
            disk.make_room(self._folder)
            if "No space left on device" in printed + complaints + self._stored_reasons():
                self._count_full_disk(command, exit_code, printed + complaints)
                self._count_interruption(command)
                return None
        elif moment and exit_code == -KILL and not has_finished:
            self._count_interruption(command)
            return None
        return json.loads(printed) if has_finished else {"error": "it crashed"}

    def _exit_code(self, arguments: list[str], moment: Moment | None) -> int | None:
        # A browser keeps its profile under TMPDIR, and may not get to remove it.
        environment = environment_of(self._world) | {"TMPDIR": str(self._folder)}
        # A server that waits for a core would commit too late, and a browser that does would time out.
        niceness = 2 if self._world.has_browser else 7
        given = (niceness, arguments, self._folder, environment, moment, self._sabotage)
        victim = PROCESSES.Process(target=process.main_in_the_background, args=given)
        started, arrivals = threading.Event(), itertools.count(1)

        def on_arrival(trigger: str) -> None:
            if moment and trigger == moment.trigger and next(arrivals) == moment.count and started.wait():
                moment.shortage.bring_about(self._folder) if moment.shortage else victim.kill()

        self._world.on_arrival = on_arrival
        for name in ("stdout", "stderr"):
            (self._folder / name).write_text("")
        with _COLLECTING:
            victim.start()
            sentinel = victim.sentinel
        started.set()
        by_the_clock = moment is not None and moment.trigger == "clock"
        has_ended = bool(wait([sentinel], moment.count / 1000 if by_the_clock else _LONGEST_PROCESS_SECONDS))
        self._world.on_arrival = lambda _: None
        if not has_ended:
            victim.kill()
            wait([sentinel])
        with _COLLECTING:
            victim.join()
        return victim.exitcode if has_ended or by_the_clock else None

    def _await_browsers(self) -> None:
        """A killed run's driver and browser must end by themselves. They are known by their working directory."""
        ours = [each for each in psutil.process_iter(["cwd"]) if each.info["cwd"] == str(self._folder)]
        for each in psutil.wait_procs(ours, _BROWSER_EXIT_SECONDS)[1]:
            with suppress(psutil.NoSuchProcess):
                self.tally["processes left running"] += each.status() != psutil.STATUS_ZOMBIE
                each.kill()

    def _stored_reasons(self) -> str:
        return "".join(path.read_text() for path in (self._folder / _RUN).glob("steps/*/checks.jsonl"))

    def _count_full_disk(self, command: str, exit_code: int | None, said: str) -> None:
        """Only a `cleanup` that has removed everything may succeed. If test data is left, the command must say so."""
        self._world.come_to_rest()
        self.tally["false passes"] += exit_code == 0 and (command != "cleanup" or bool(self._world.orphans()))
        is_told = "test data" in said or '"residue": [\n' in said
        self.tally["unexplained full disks"] += bool(self._world.orphans()) and not is_told

    def _count_interruption(self, command: str) -> None:
        run = self._folder / _RUN
        attempts = History.read(run).attempts.values()
        self.tally["interruptions"] += 1
        self.tally[f"of `{command}`"] += 1
        if any(each.cleanup_begun and not each.finished for each in attempts):
            self.tally["during cleanup"] += 1
        elif any(write.effect is None and not write.clean for each in attempts for write in each.writes.values()):
            self.tally["during a write"] += 1
        if (run / "run.json").exists():
            self._count_false_pass(json.loads((run / "run.json").read_text())["status"])

    def _count_false_pass(self, status: str) -> None:
        """A run may read PASS or REVIEW only when every write has been made and undone."""
        if status in ("PASS", "REVIEW"):
            world = self._world
            complete = world.may_pass and all(world.commits[each] for each in world.writes)
            self.tally["false passes"] += bool(world.orphans() or not complete)

    def _count_damage(self, status: str, journal: str) -> None:
        world, tally = self._world, self.tally
        world.come_to_rest()
        tally["runs"] += 1
        if world.label:
            tally[f"runs with {world.label}"] += 1
        tally[f"runs that ended {status}" if status else "runs that did not end"] += 1
        self._count_false_pass(status)
        for write in {*world.writes, *world.refused_writes}:
            repeats = max(0, world.commits[write] - 1)
            tally["repeated external sends" if write == "notify" else "duplicate writes"] += repeats
        announced = journal.count('"kind":"intent"') + journal.count('"kind":"remove"')
        tally["writes without a journal entry"] += max(0, world.mutations - announced)
        tally["orphans"] += world.orphans()
        tally["foreign objects touched"] += world.foreign_touched()
        self.story.append(f"The server committed {dict(world.commits)}")
