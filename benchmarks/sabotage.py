"""Break the guard, the journal and the redactor a line at a time, and list each break that no test notices.

Usage: python -m benchmarks.sabotage [guard] [journal] [redactor]. It forks, so it needs Linux or macOS.
"""

import ast
import copy
import importlib
import os
import signal
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.machinery import SourceFileLoader
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PACKAGE = ROOT / "src" / "e2e_verification"
# The files to break, and the tests that should notice, quickest first.
PARTS = {
    "guard": (["drivers/guard.py", "drivers/risk_rules.py"], ["tests/http/test_guard_rules.py"]),
    "journal": (["evidence/journal/events.py", "evidence/journal/replay.py"], ["tests/writes/test_replay.py"]),
    "redactor": (
        ["evidence/redaction/redactor.py", "evidence/redaction/values.py"],
        ["tests/evidence/test_redaction.py"],
    ),
}
LIBRARIES = ("httpx", "hypothesis.strategies", "pydantic.main", "simplejson", "typer.testing", "yaml")
SECONDS_PER_BREAK = 120


@dataclass(frozen=True)
class Break:
    path: Path
    line: int
    change: str
    tree: ast.Module


def replacements(node: ast.AST) -> Iterator[tuple[str, ast.AST]]:
    """A call or a raise is left out, a condition is forced, or one operand of `and` or `or` is dropped."""
    if isinstance(node, ast.Raise | ast.AugAssign) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Call)):
        yield f"without `{ast.unparse(node)}`", ast.Pass()
    elif isinstance(node, ast.If | ast.IfExp):
        for value in (True, False):
            forced = type(node)(ast.Constant(value), node.body, node.orelse)
            yield f"`{ast.unparse(node.test)}` always {value}", forced
    elif isinstance(node, ast.BoolOp):
        for dropped in node.values:
            rest = [value for value in node.values if value is not dropped]
            yield f"without the operand `{ast.unparse(dropped)}`", ast.BoolOp(node.op, rest) if rest[1:] else rest[0]


def breaks_of(path: Path) -> Iterator[Break]:
    tree = ast.parse(path.read_text("utf-8"))
    for node in ast.walk(tree):
        for change, replacement in replacements(node):
            broken = copy.deepcopy(tree, {id(node): ast.copy_location(replacement, node)})
            yield Break(path, node.lineno, change, ast.fix_missing_locations(broken))


def start_tests(tests: list[str], broken: Break | None, folder: str) -> int:
    """Run the tests in a child that imports the broken module in place of the real one."""
    if child := os.fork():
        return child
    real = SourceFileLoader.get_code

    def get_code(loader: SourceFileLoader, name: str) -> object:
        ours = broken and Path(loader.path) == broken.path
        return compile(broken.tree, loader.path, "exec") if ours else real(loader, name)

    SourceFileLoader.get_code = get_code
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    signal.alarm(SECONDS_PER_BREAK)
    flags = ["-x", "--assert=plain", "-p", "no:cacheprovider", "-p", "no:timeout", f"--basetemp={folder}/{os.getpid()}"]
    os._exit(pytest.main([*flags, *(str(ROOT / test) for test in tests)]))


def unnoticed(breaks: list[Break], tests: list[str], folder: str) -> Iterator[Break]:
    if os.waitpid(start_tests(tests, None, folder), 0)[1]:
        sys.exit(f"{', '.join(tests)} must pass before anything is broken")
    waiting, running = breaks[::-1], {}
    while waiting or running:
        while waiting and len(running) < (os.cpu_count() or 1):
            running[start_tests(tests, waiting[-1], folder)] = waiting[-1]
            waiting.pop()
        child, status = os.wait()
        if (broken := running.pop(child)) and status == 0:
            yield broken


def main() -> None:
    for library in LIBRARIES:
        importlib.import_module(library)
    for part in sys.argv[1:] or PARTS:
        files, tests = PARTS[part]
        breaks = [broken for file in files for broken in breaks_of(PACKAGE / file)]
        with tempfile.TemporaryDirectory() as folder:
            missed = sorted(unnoticed(breaks, tests, folder), key=lambda broken: (broken.path, broken.line))
        for broken in missed:
            print(f"  {broken.path.name}:{broken.line}: {broken.change[:110]}")
        print(f"{part}: {len(breaks) - len(missed)} of {len(breaks)} breaks noticed", flush=True)


if __name__ == "__main__":
    main()
