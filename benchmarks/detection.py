"""Run every fault of the shop and of the examples, and each healthy target. Usage: python -m benchmarks.detection"""

import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support.cli import LOCAL_MODE, ROOT, Cli, Result
from support.examples import Example

from e2e_verification.demo.faults import SeededFault
from e2e_verification.demo.server import serve
from e2e_verification.loading.documents import load_workflow


@dataclass(frozen=True)
class Trial:
    target: str
    fault: str | None
    run: Callable[[Cli], Result]
    is_right: Callable[[Result], bool]


class OwnProcess(Cli):
    def __call__(self, *args: object, env: dict[str, str] | None = None) -> Result:
        return self.finish(self.start(*args, env=env), seconds=3600)


def run_shop(workflow: str, fault: SeededFault | None, cli: Cli) -> Result:
    path = ROOT / "profiles" / "shop" / workflow
    approvals = [f"--approve={name}" for step in load_workflow(path).workflow.steps for name in step.approvals]
    with serve(faults=[fault] if fault else []) as shop:
        environment = shop.environment | {"E2E_TARGET_MODE": LOCAL_MODE}
        return cli("run", "--workflow", path, "--run-dir", "run", *approvals, env=environment)


def ends_as(status: str, result: Result) -> bool:
    return result.run["status"] == status


def trials() -> Iterator[Trial]:
    healthy = partial(ends_as, "PASS")
    for workflow in dict.fromkeys(fault.workflow for fault in SeededFault):
        yield Trial(f"shop/{workflow}", None, partial(run_shop, workflow, None), healthy)
    for fault in SeededFault:
        yield Trial("shop", fault, partial(run_shop, fault.workflow, fault), partial(ends_as, fault.verdict))
    for example in Example.all():
        yield Trial(example.name, None, example.run, healthy)
        for name in example.faults:
            yield Trial(example.name, name, partial(example.run, fault=name), partial(example.caught, name))


def judge(trial: Trial) -> str:
    with tempfile.TemporaryDirectory() as folder:
        result = trial.run(OwnProcess(Path(folder)))
        right = trial.is_right(result)
        verdict = ("caught" if right else "MISSED") if trial.fault else ("quiet" if right else "FALSE ALARM")
        line = f"{verdict:<12}{result.run['status']:<8}{trial.target} {trial.fault or '(healthy)'}"
    print(line if right else f"{line}\n{result.stdout}", flush=True)
    return verdict


def main() -> int:
    with ThreadPoolExecutor(2) as pool:
        verdicts = list(pool.map(judge, trials()))
    caught, missed, quiet, alarms = map(verdicts.count, ("caught", "MISSED", "quiet", "FALSE ALARM"))
    print(f"\n{caught} caught, {missed} missed; {alarms} false alarms on {quiet + alarms} healthy runs")
    return 1 if missed or alarms else 0


if __name__ == "__main__":
    sys.exit(main())
