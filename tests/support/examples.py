"""Runs an example under profiles/ against its own target, healthy or with one fault.

The folder's `example.yaml` says how:

    target    The command line that starts the target, in the folder. Its first line of output is its URL.
    env_file  Variables for the run.
    env       Further variables for the run, and for the target but for those that hold {url}.
    workflow  By default workflow.yaml.
    approve   The approvals to give.
    commands  NAME: PROGRAM, for --command.
    faults    NAME: the id of the check that must fail with it.

In `target`, `env` and `commands`: {python}, {folder}, {fault} (`--fault NAME`, or nothing), {url} (the target's), and
{free_port}, for a stub that the target must know of when it starts.
"""

import itertools
import os
import shlex
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import yaml
from dotenv import dotenv_values
from support.apps import free_port
from support.cli import LOCAL_MODE, ROOT

_runs = itertools.count(1)


class Example:
    def __init__(self, name):
        self.name = name
        self.folder = ROOT / "profiles" / name
        self.description = yaml.safe_load((self.folder / "example.yaml").read_text("utf-8"))
        self.workflow = self.folder / self.description.get("workflow", "workflow.yaml")
        self.faults = self.description["faults"]

    @classmethod
    def all(cls):
        return [cls(path.parent.name) for path in sorted(ROOT.glob("profiles/*/example.yaml"))]

    def run(self, cli, fault=None):
        """Start the target, run the workflow with all that it needs, and stop the target."""
        with self.started(fault) as target:
            return target.run(cli)

    def caught(self, fault, result):
        return any(row["id"] == self.faults[fault] and row["status"] == "FAIL" for row in result.rows)

    @contextmanager
    def started(self, fault=None):
        words = _words(self.folder, fault)
        written = self.description.get("env", {})
        early = {name: value.format(**words) for name, value in written.items() if "{url}" not in value}
        command = shlex.split(self.description["target"].format(**words))
        with subprocess.Popen(command, cwd=self.folder, env=os.environ | early, stdout=subprocess.PIPE) as process:
            try:
                url = process.stdout.readline().decode().strip()
                assert url.startswith("http"), f"the target of {self.name} did not start"
                yield self._at(url, words)
            finally:
                process.kill()

    def at(self, url, fault=None):
        """The example aimed at a target that runs already."""
        return self._at(url, _words(self.folder, fault))

    def _at(self, url, words):
        def filled(key):
            return {name: value.format(url=url, **words) for name, value in self.description.get(key, {}).items()}

        env_file = self.description.get("env_file")
        variables = dotenv_values(self.folder / env_file) if env_file else {}
        return RunningExample(
            self, url, {**variables, **filled("env"), "E2E_TARGET_MODE": LOCAL_MODE}, filled("commands")
        )


@dataclass
class RunningExample:
    example: Example
    url: str
    env: dict
    commands: dict

    @property
    def grants(self):
        """The flags that approve the steps and bind the programs."""
        approvals = [f"--approve={name}" for name in self.example.description.get("approve", [])]
        return [*approvals, *(f"--command={name}={program}" for name, program in self.commands.items())]

    def get(self, path):
        """What the target itself says, as JSON."""
        return httpx.get(self.url + path, timeout=30, trust_env=False).json()

    def run(self, cli, *args):
        run_dir = cli.folder / f"run-{next(_runs)}"
        return cli("run", "--workflow", self.example.workflow, "--run-dir", run_dir, *self.grants, *args, env=self.env)


def _words(folder, fault):
    return {
        "python": shlex.quote(Path(sys.executable).as_posix()),
        "folder": shlex.quote(folder.as_posix()),
        "fault": f"--fault {fault}" if fault else "",
        "free_port": free_port(),
    }
