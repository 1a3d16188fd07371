"""Runs `e2e-verify` as a user would, and reads what it left."""

import json
import os
import subprocess
import sys
import textwrap
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import pytest
import yaml
from typer import testing

from e2e_verification.cli.commands import build_app
from e2e_verification.drivers.endpoints import in_container

ROOT = Path(__file__).resolve().parents[2]
LOCAL_MODE = "container-local" if in_container() else "host"
_KEPT = ("E2E_BROWSER_PATH", "E2E_APPS_CACHE")
_as_yaml = partial(yaml.dump, Dumper=yaml.CSafeDumper, sort_keys=False)
_app = cache(build_app)
# The runner would build the command and its parameters again for each call, which is a fifth of a small run.
testing._get_command = cache(testing._get_command)


@dataclass
class Result:
    exit_code: int
    stdout: str
    stderr: str
    run_dir: Path | None

    @property
    def output(self):
        return self.stdout + self.stderr

    @property
    def json(self):
        return json.loads(self.stdout)

    @property
    def run(self):
        return json.loads((self.run_dir / "run.json").read_text("utf-8"))

    @property
    def steps(self):
        return {name: step["status"] for name, step in self.run["steps"].items()}

    @property
    def rows(self):
        files = [self.run_dir / "steps" / step / "checks.jsonl" for step in self.run["steps"]]
        return [json.loads(line) for file in files if file.exists() for line in file.read_bytes().splitlines()]

    def row(self, check_id, role=None):
        [row] = [row for row in self.rows if row["id"] == check_id and role in (None, row["role"])]
        return row

    def status(self, check_id, role=None):
        return self.row(check_id, role)["status"]

    @property
    def everything(self):
        """The terminal's output and every file of the run directory, as text."""
        files = [path for path in self.run_dir.rglob("*") if path.is_file()]
        return "\n".join([self.output, *(path.read_bytes().decode(errors="replace") for path in files)])


@contextmanager
def isolated(folder):
    """The command line in `folder`, with loopback targets allowed and none of the developer's settings."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.lower().endswith("_proxy") or (name.startswith("E2E_") and name not in _KEPT):
                patch.delenv(name)
        patch.setenv("E2E_TARGET_MODE", LOCAL_MODE)
        patch.chdir(folder)
        yield Cli(folder)


class Cli:
    """`cli("run", ...)` runs in this process; `cli.start(...)` in one of its own, which can be killed."""

    def __init__(self, folder):
        self.folder = folder

    def __call__(self, *args, env=None):
        args = [str(arg) for arg in args]
        ran = testing.CliRunner().invoke(
            _app(args[0] if args else None), args, env=env, catch_exceptions=False, prog_name="e2e-verify"
        )
        return Result(ran.exit_code, ran.stdout, ran.stderr, self._run_dir(args))

    def start(self, *args, env=None):
        return subprocess.Popen(
            [sys.executable, "-m", "e2e_verification", *map(str, args)],
            cwd=self.folder,
            env={**os.environ, **(env or {})},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def finish(self, process, seconds=120):
        stdout, stderr = process.communicate(timeout=seconds)
        return Result(process.returncode, stdout, stderr, self._run_dir(process.args))

    def write(self, name, content):
        """Write a document, given as YAML text or as data."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = textwrap.dedent(content) if isinstance(content, str) else _as_yaml(content)
        path.write_text(text, "utf-8")
        return path

    def _run_dir(self, args):
        return self.folder / args[args.index("--run-dir") + 1] if "--run-dir" in args else None
