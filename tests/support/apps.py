"""Starts the real applications of tests/apps/launch, and reads runs against them."""

import os
import socket
import sqlite3
import subprocess
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import yaml
from dotenv import dotenv_values

LAUNCH = Path(__file__).resolve().parents[1] / "apps" / "launch"


@dataclass
class App:
    url: str
    env: dict  # BASE_URL, and each account's password and token, as in ALICE_PASSWORD.
    data: Path

    def sql(self, statement):
        """Run a statement in the database of Django or Wagtail."""
        with closing(sqlite3.connect(self.data / "app" / "db.sqlite3", timeout=30)) as database, database:
            return database.execute(statement).fetchall()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def launched(name, data, folder=LAUNCH, variables=None):
    command, environ = ["bash", str(folder / f"{name}.sh")], os.environ | (variables or {})
    place = [str(free_port()), str(data)]
    subprocess.run([*command, "start", *place], check=True, stdout=subprocess.DEVNULL, env=environ)
    try:
        env = dict(dotenv_values(data / "env"))
        yield App(env["BASE_URL"], env, data)
    finally:
        subprocess.run([*command, "stop", *place], check=True, env=environ)


def logins_of(folder):
    """The profile in this folder, without its checks."""
    profile = yaml.safe_load((folder / "profile.yaml").read_bytes())
    return {key: value for key, value in profile.items() if key not in ("include", "known")}


def try_write_row(cli, app, profile, row, risk="write"):
    """Run one access row that writes, under the id `row`."""
    cli.write("profile.yaml", profile | {"access": [{"id": "row", **row}]})
    step = {"id": "writes", "harness": "access", "risk": risk, "approval": "writes"}
    cli.write("workflow.yaml", {"version": 1, "name": "one-row", "profile": "profile.yaml", "steps": [step]})
    return cli("run", "--workflow", "workflow.yaml", "--run-dir", "run", "--approve", "writes", env=app.env)


def drafted_resources(cli, app, profile, *flags):
    """Run `discover` without a browser, and return its resources by id, without their marks."""
    kept = {key: value for key, value in profile.items() if key != "browser_login"}
    cli.write("profile.yaml", kept | {"defaults": {"api_base": profile["defaults"]["api_base"]}})
    assert cli("discover", "--config", "profile.yaml", *flags, env=app.env).exit_code == 0
    drafts = yaml.safe_load((cli.folder / "access.yaml").read_bytes())["resources"]
    return {each["id"]: each for each in drafts if each.pop("draft")}


def run_resources(cli, app, resources, run_dir):
    """Run these resources in the profile that `drafted_resources` wrote."""
    profile = yaml.safe_load((cli.folder / "profile.yaml").read_bytes())
    cli.write("profile.yaml", profile | {"resources": list(resources)})
    step = {"id": "all", "harness": "scenarios", "risk": "write", "approval": "yes", "also": {"destructive": "yes"}}
    cli.write("workflow.yaml", {"version": 1, "name": "resources", "profile": "profile.yaml", "steps": [step]})
    return cli("run", "--workflow", "workflow.yaml", "--run-dir", run_dir, "--approve", "yes", env=app.env)


def leaks_in(result):
    """The id and role of each leak. The other cells of a row that a leak has stopped are left out."""
    found = findings(result)
    leaking = {check for (check, _), code in found.items() if code == "leak"}
    assert all(code == "leak" or (code == "unproven" and check in leaking) for (check, _), code in found.items()), found
    return {cell for cell, code in found.items() if code == "leak"}


def findings(result):
    """The reason code of each check that ran and did not pass, by its id and role."""
    return {
        (row["id"], row["role"]): row["reason_code"] for row in result.rows if row["status"] not in ("PASS", "SKIP")
    }
