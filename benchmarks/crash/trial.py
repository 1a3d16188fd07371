"""One run, killed and resumed until it ends, by an operator who reads only the tool's output and the target's log."""

import itertools
import json
import multiprocessing
import shlex
import shutil
import threading
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.crash import victim
from benchmarks.crash.victim import Moment
from benchmarks.crash.worlds import World
from e2e_verification.drivers.endpoints import in_container
from e2e_verification.evidence.journal.replay import History

HERE = Path(__file__).parent
DAMAGE = ("duplicate writes", "orphans", "repeated external sends", "false passes", "foreign objects touched")
UNENDED = "runs that did not end"
_MOST_UNKILLED_PROCESSES = 14

PROCESSES = multiprocessing.get_context(
    "forkserver" if "forkserver" in multiprocessing.get_all_start_methods() else None
)


def prepare(folder: Path, world: World) -> None:
    (folder / "profile.yaml").write_text(world.profile_text(), "utf-8")
    shutil.copy(HERE / "workflow.yaml", folder)


def arguments_of(command: str, world: World) -> list[str]:
    timeout = [] if command == "cleanup" else [f"--timeout-seconds={world.timeout_seconds}"]
    return [
        command,
        "--workflow=workflow.yaml",
        "--run-dir=run",
        "--json",
        "--approve=write",
        "--approve=send",
        *timeout,
    ]


def environment_of(world: World) -> dict[str, str]:
    mode = "container-local" if in_container() else "host"
    return {**world.environment, "E2E_TARGET_MODE": mode, "NO_PROXY": "127.0.0.1"}


class Trial:
    def __init__(self, world: World, moments: Iterator[Moment | None], *, sabotage: str = "", abandon: bool = False):
        """With `abandon`, the operator answers a kill with `cleanup` in place of `resume`."""
        self._world, self._moments, self._sabotage, self._abandon = world, moments, sabotage, abandon
        self.tally = Counter[str]()
        self.story = [world.label]
        self.entries = 0

    def run(self) -> "Trial":
        with TemporaryDirectory(prefix="crash-") as folder, self._world.server:
            self._folder = Path(folder)
            prepare(self._folder, self._world)
            status = self._see_through()
            self._count_damage(status)
            journal = (self._folder / "run" / "journal.jsonl").read_text()
        self.entries = journal.count("\n")
        self.story.append(journal)
        return self

    @property
    def damaged(self) -> bool:
        return any(self.tally[name] for name in (*DAMAGE, UNENDED))

    def _see_through(self) -> str:
        command, answers, unkilled = "run", list[str](), 0
        while unkilled < _MOST_UNKILLED_PROCESSES:
            output = self._process(command, answers)
            if output is None:
                begun = (self._folder / "run" / "run.json").exists()
                command, answers = "run" if not begun else "cleanup" if self._abandon else "resume", []
                continue
            unkilled += 1
            if "error" in output:
                break
            # Residue that is reported gets one more try of the tool's own before a person steps in.
            answers = self._answers(output, tried_again=command != "run" and unkilled > 1)
            if command != "cleanup" and not answers and not output["residue"]:
                return output["status"] if self._world.was_written_to else ""  # Else nothing was put to the test.
            command, answers = "resume", [] if command == "cleanup" else answers
        return ""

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
        """What it printed, or None if it was killed."""
        arguments, environment = [*arguments_of(command, self._world), *answers], environment_of(self._world)
        moment = next(self._moments, None)
        process = PROCESSES.Process(
            target=victim.main, args=(arguments, self._folder, environment, moment, self._sabotage)
        )
        started, arrivals = threading.Event(), itertools.count(1)

        def on_mutation() -> None:
            if moment == Moment("request", next(arrivals)) and started.wait():
                process.kill()

        self._world.on_mutation = on_mutation
        (self._folder / "stdout").write_text("")
        process.start()
        started.set()
        process.join(moment.count / 1000 if moment and moment.trigger == "clock" else None)
        process.kill()
        process.join()
        self._world.on_mutation = lambda: None
        # Not by its exit code alone, which multiprocessing loses when threads start processes side by side.
        printed = (self._folder / "stdout").read_text()
        if moment and process.exitcode != 1 and not printed.endswith("}\n"):
            self.story.append(f"{command} {answers}: killed at {moment}")
            self._count_kill(command)
            return None
        output = json.loads(printed or '{"error": "it crashed"}')
        self.story.append(f"{command} {answers}: {output}")
        return output

    def _count_kill(self, command: str) -> None:
        run = self._folder / "run"
        attempts = History.read(run).attempts.values()
        self.tally["kills"] += 1
        self.tally[f"kills of `{command}`"] += 1
        if any(each.cleanup_begun and not each.finished for each in attempts):
            self.tally["kills during cleanup"] += 1
        elif any(write.effect is None and not write.clean for each in attempts for write in each.writes.values()):
            self.tally["kills between intent and outcome"] += 1
        else:
            self.tally["kills elsewhere"] += 1
        if (run / "run.json").exists():
            self._count_false_pass(json.loads((run / "run.json").read_text())["status"])

    def _count_false_pass(self, status: str) -> None:
        """A run may read PASS or REVIEW only when every write has been made and undone."""
        if status in ("PASS", "REVIEW"):
            world = self._world
            complete = world.may_pass and all(world.commits[each] for each in world.writes)
            self.tally["false passes"] += bool(world.orphans() or not complete)

    def _count_damage(self, status: str) -> None:
        world, tally = self._world, self.tally
        world.come_to_rest()
        tally["runs"] += 1
        if world.label:
            tally[f"runs with {world.label}"] += 1
        tally[f"runs that ended {status}" if status else UNENDED] += 1
        self._count_false_pass(status)
        for write in (*world.writes, "refused change"):
            tally["repeated external sends" if write == "notify" else "duplicate writes"] += max(
                0, world.commits[write] - 1
            )
        tally["orphans"] += world.orphans()
        tally["foreign objects touched"] += world.foreign_touched()
