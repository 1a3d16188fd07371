"""Break the safety mechanisms a line at a time, and list each break that no test notices.

A first pass notes which tests come to each break in a state where it makes a difference. Each break then gets a fork
of this process, which runs only those tests, until one fails. It forks, so it needs Linux or macOS.
"""

import argparse
import ast
import copy
import gc
import itertools
import json
import os
import random
import signal
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from types import CodeType, FunctionType

import pytest
from _pytest.runner import runtestprotocol

ROOT = Path(__file__).resolve().parents[1]
PACKAGE = ROOT / "src" / "e2e_verification"
WRITE_TESTS = ["tests/writes", "tests/controls", "tests/resources/test_resource_runs.py"]
WRITE_TESTS += ["tests/http/test_forms.py", "tests/http/test_graphql.py"]
GUARD_TESTS = [f"tests/http/test_{name}.py" for name in ("guard_rules", "guard", "graphql_classes", "graphql")]
# The files to break, and the tests that should notice.
PARTS = {
    "guard": (
        ["drivers/guard.py", "drivers/risk_rules.py"],
        GUARD_TESTS,
    ),
    "journal": (["evidence/journal/events.py", "evidence/journal/replay.py"], WRITE_TESTS),
    "redactor": (
        ["evidence/redaction/redactor.py", "evidence/redaction/values.py"],
        ["tests/evidence/test_redaction.py"],
    ),
    "mutation": (["checks/scenario/mutation.py", "checks/scenario/mutating.py"], WRITE_TESTS),
    "cleanup": (["checks/cleanup/*.py"], WRITE_TESTS),
    "controls": (
        ["checks/controls.py", "checks/logged_in.py", "checks/access/*refusal.py", "checks/access/verdict.py"],
        [*WRITE_TESTS, "tests/http/test_access_verdict.py", "tests/http/test_access.py"],
    ),
}
SECONDS_PER_TEST = 90
Function = ast.FunctionDef | ast.AsyncFunctionDef


@dataclass(frozen=True, eq=False)
class Break:
    path: Path
    function: Function
    node: ast.AST
    replacement: ast.AST
    change: str
    watched: ast.AST  # The statement, condition or operand that is taken out.
    matters_when: bool | None  # The truth of `watched` at which the break changes anything; None for any.

    @property
    def place(self) -> str:
        return f"{self.path.name}:{self.node.lineno}"


def breaks_at(node: ast.AST) -> Iterator[tuple[ast.AST, str, ast.AST, bool | None]]:
    """A call or a raise is left out, a condition is forced, or one operand of `and` or `or` is dropped."""
    is_call = isinstance(node, ast.Expr) and isinstance(node.value, ast.Call | ast.Await)
    if is_call or isinstance(node, ast.Raise | ast.AugAssign):
        yield ast.Pass(), f"without `{ast.unparse(node)}`", node, None
    elif isinstance(node, ast.If | ast.IfExp):
        for value in (True, False):
            forced = type(node)(ast.Constant(value), node.body, node.orelse)
            yield forced, f"`{ast.unparse(node.test)}` always {value}", node.test, not value
    elif isinstance(node, ast.BoolOp):
        for dropped in node.values:
            rest = [value for value in node.values if value is not dropped]
            shorter = ast.BoolOp(node.op, rest) if rest[1:] else rest[0]
            yield shorter, f"without the operand `{ast.unparse(dropped)}`", dropped, isinstance(node.op, ast.Or)


@cache
def tree_of(path: Path) -> ast.Module:
    return ast.parse(path.read_text("utf-8"))


def functions_in(node: ast.Module | ast.ClassDef) -> Iterator[Function]:
    for each in node.body:
        yield from functions_in(each) if isinstance(each, ast.ClassDef) else [each] * isinstance(each, Function)


def breaks_of(path: Path) -> Iterator[Break]:
    for function in functions_in(tree_of(path)):
        for node in ast.walk(function):
            for replacement, change, watched, matters_when in breaks_at(node):
                binds_a_name = any(isinstance(each, ast.NamedExpr) for each in ast.walk(watched))
                yield Break(path, function, node, replacement, change, watched, None if binds_a_name else matters_when)


def codes_in(code: CodeType) -> Iterator[CodeType]:
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield inner
            yield from codes_in(inner)


class LoadedModule:
    """One of our modules, whose functions can be given other code while everything that refers to them stays."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.module = import_module(".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts))
        functions = (each for each in gc.get_referrers(vars(self.module)) if isinstance(each, FunctionType))
        self._functions = [each for each in functions if "<" not in each.__code__.co_qualname]

    def change_to(self, tree: ast.Module) -> None:
        compiled = compile(ast.fix_missing_locations(tree), str(self.path), "exec")
        codes = {(code.co_qualname, code.co_firstlineno): code for code in codes_in(compiled)}
        for function in self._functions:
            old = function.__code__
            function.__code__ = codes.get((old.co_qualname, old.co_firstlineno), old)
        for value in vars(self.module).values():
            getattr(value, "cache_clear", lambda: None)()


class Probes(ast.NodeTransformer):
    """Has each watched node report its id and its value to `_probe`."""

    def __init__(self, watched: dict[int, int]) -> None:
        self._watched = watched  # From the id of a copied node to that of its original.

    def visit(self, node: ast.AST) -> ast.AST | list[ast.AST]:
        self.generic_visit(node)
        if id(node) not in self._watched:
            return node
        value = ast.Constant(True) if isinstance(node, ast.stmt) else node
        probe = ast.Call(ast.Name("_probe", ast.Load()), [ast.Constant(self._watched[id(node)]), value], [])
        return [ast.Expr(probe), node] if isinstance(node, ast.stmt) else probe


def passes(test: pytest.Item, following: pytest.Item | None = None) -> bool:
    signal.alarm(SECONDS_PER_TEST)
    reports = runtestprotocol(test, log=False, nextitem=following)
    signal.alarm(0)
    return not any(report.failed for report in reports)


class Sabotage:
    """A plugin that takes pytest's place once the tests are collected."""

    def __init__(self, options: argparse.Namespace, breaks: dict[str, list[Break]], folder: Path) -> None:
        self._options, self._breaks, self._folder = options, breaks, folder
        self._all = [each for part in breaks.values() for each in part]
        self._modules = {path: LoadedModule(path) for path in {each.path for each in self._all}}
        self._interest = defaultdict[Path, Counter[int]](Counter)
        self._reached = defaultdict[tuple[int, bool], set[int]](set)
        self._noticed_in = defaultdict[Function, Counter[int]](Counter)

    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        self._tests = session.items
        for test in {each.path: each for each in self._tests}.values():  # Builds the models once, for every fork.
            passes(test)
        gc.freeze()
        self._map_tests()
        for part, breaks in self._breaks.items():
            missed = sorted(self._unnoticed(breaks, PARTS[part][1]), key=lambda each: (each.path, each.node.lineno))
            for each in missed:
                tests = len(self._tests_for(each, PARTS[part][1]))
                self._say(f"  {each.place}: {each.change[:130]} (matters in {tests} tests)")
            self._say(f"{part}: {len(breaks) - len(missed)} of {len(breaks)} breaks noticed")
        return True

    def _say(self, text: str) -> None:
        print(text, file=sys.__stdout__, flush=True)

    def _fork(self, work: Callable[[], object]) -> int:
        if child := os.fork():
            return child
        try:
            result = json.dumps(work())
            (self._folder / f"{os.getpid()}.json").write_text(result)
        finally:
            os._exit(0)

    def _result_of(self, child: int) -> object:
        """What the work returned, or False if it crashed or ran out of time."""
        file = self._folder / f"{child}.json"
        return file.exists() and json.loads(file.read_text())

    def _map_tests(self) -> None:
        jobs, costs = self._options.jobs, dict[int, float]()
        shares = [range(first, len(self._tests), jobs) for first in range(jobs)]
        for child in [self._fork(partial(self._probe_tests, share)) for share in shares]:
            os.waitpid(child, 0)
            for number, passed, seconds, reached in self._result_of(child) or pytest.exit("a test hangs", 1):
                if not passed:
                    self._say(f"Left out, since it fails with nothing broken: {self._tests[number].nodeid}")
                costs[number] = seconds + 0.001
                for node, truth in reached if passed else ():
                    self._reached[node, truth].add(number)
        # A test is about a file as far as it gets to places in it that few others get to.
        for each, truth in itertools.product(self._all, (True, False)):
            tests = self._reached[id(each.watched), truth]
            self._interest[each.path].update({number: 1 / len(tests) / costs[number] for number in tests})

    def _probe_tests(self, numbers: range) -> list[tuple[int, bool, float, list[tuple[int, bool]]]]:
        reached, results = set[tuple[int, bool]](), []
        for path, loaded in self._modules.items():
            copies: dict[int, object] = {}
            tree = copy.deepcopy(tree_of(path), copies)
            watched = {id(copies[id(each.watched)]): id(each.watched) for each in self._all if each.path == path}
            loaded.module._probe = lambda node, value: reached.add((node, bool(value))) or value
            loaded.change_to(Probes(watched).visit(tree))
        for number in numbers:
            reached.clear()
            started, passed = time.process_time(), passes(self._tests[number])
            results.append((number, passed, time.process_time() - started, list(reached)))
        return results

    def _tests_for(self, broken: Break, files: list[str]) -> list[int]:
        """First those that noticed other breaks of the same function, and then the quick ones about its file."""
        truths = (True, False) if broken.matters_when is None else (broken.matters_when,)
        reaching = set().union(*(self._reached[id(broken.watched), truth] for truth in truths))
        ours = (each for each in reaching if self._tests[each].nodeid.startswith(tuple(self._options.tests or files)))
        return sorted(
            ours, key=lambda each: (-self._noticed_in[broken.function][each], -self._interest[broken.path][each])
        )

    def _first_failure(self, broken: Break, numbers: list[int]) -> int | None:
        replacement = ast.copy_location(broken.replacement, broken.node)
        self._modules[broken.path].change_to(copy.deepcopy(tree_of(broken.path), {id(broken.node): replacement}))
        return next((number for number in numbers if not passes(self._tests[number])), None)

    def _unnoticed(self, breaks: list[Break], files: list[str]) -> Iterator[Break]:
        waiting, running = breaks[::-1], {}
        while waiting or running:
            while waiting and len(running) < self._options.jobs:
                broken = waiting.pop()
                if numbers := self._tests_for(broken, files)[: self._options.most_tests]:
                    running[self._fork(partial(self._first_failure, broken, numbers))] = broken
                else:
                    yield broken
            if running:
                child = os.wait()[0]
                broken, failure = running.pop(child), self._result_of(child)
                if failure is None:
                    yield broken
                elif failure is not False:
                    self._noticed_in[broken.function][failure] += 1


def chosen_breaks(part: str, options: argparse.Namespace) -> list[Break]:
    paths = [path for pattern in PARTS[part][0] for path in sorted(PACKAGE.glob(pattern))]
    breaks = [each for path in paths for each in breaks_of(path) if not options.at or each.place in options.at]
    if options.sample and options.sample < len(breaks):
        print(f"{part}: a sample of {options.sample} of its {len(breaks)} breaks, with seed {options.seed}", flush=True)
        return random.Random(options.seed).sample(breaks, options.sample)
    return breaks


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; all by default")
    parser.add_argument("--sample", type=int, help="only so many breaks of each part")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--at", nargs="+", metavar="FILE:LINE", help="only the breaks at these places")
    parser.add_argument("--tests", nargs="+", metavar="PATH", help="these tests, in place of each part's own")
    parser.add_argument("--most-tests", type=int, help="give a break up after so many tests, so that more seem to pass")
    parser.add_argument("--jobs", type=int, default=2 * (os.cpu_count() or 1))
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    breaks = {part: chosen_breaks(part, options) for part in options.parts or PARTS}
    tests = options.tests or dict.fromkeys(test for part in breaks for test in PARTS[part][1])
    os.chdir(ROOT)
    with tempfile.TemporaryDirectory() as folder:
        flags = ["-qq", "--assert=plain", "--tb=no", "--capture=sys", "--timeout=0", "-p", "no:cacheprovider"]
        flags += ["-m", "not (apps or browser or slow)", f"--basetemp={folder}/tests"]
        return pytest.main([*flags, *tests], plugins=[Sabotage(options, breaks, Path(folder))])


if __name__ == "__main__":
    sys.exit(main())
