"""Follows the tutorial as its reader does: its commands run, its edits apply, and its outputs are real."""

import os
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml
from support.apps import free_port
from support.cli import ROOT

from e2e_verification.demo.server import serve

pytestmark = pytest.mark.browser

LOGINS = {("POST", "/login"), ("POST", "/api/login")}
_BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
_CHANGE = re.compile(r"((?:[ -].*\n)+)((?:\+.*\n)+)")
_DURATION = re.compile(r"\([\d.]+ m?s\)")


def shell(script, folder):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    env = os.environ | {"PATH": path}
    return subprocess.run(
        ["sh", "-ec", script], cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )


def apply_diff(file, diff):
    """Make each change wherever its old text stands, as an editor's "replace all" does."""
    text = file.read_text("utf-8")
    for before, added in _CHANGE.findall(diff):
        old = "\n".join(line[1:] for line in before.splitlines())
        new = "\n".join(line[1:] for line in (before + added).splitlines() if not line.startswith("-"))
        assert old in text
        text = text.replace(old, new)
    file.write_text(text, "utf-8")


def lines(output):
    return [" ".join(_DURATION.sub("", line).split()) for line in output.splitlines() if line.strip()]


def test_the_tutorial_leads_from_a_url_through_a_caught_leak_to_a_pass(cli):
    port, outputs, received = free_port(), [], []
    with ExitStack() as running:
        for kind, text in _BLOCK.findall((ROOT / "docs" / "tutorial.md").read_text("utf-8")):
            heading, _, body = text.partition("\n")
            if kind == "console":  # The second terminal.
                running.close()
                received.append(
                    running.enter_context(serve(port=port, faults=re.findall(r"--fault (\S+)", text))).requests
                )
            elif kind == "sh":
                done = shell(text.replace(":8080", f":{port}"), cli.folder)
                assert done.returncode == (2 if "# exits with 2" in text else 0), text + done.stdout + done.stderr
                outputs.append(done.stdout)
            elif kind == "text":  # The page may leave lines out, but may not change or reorder them.
                printed = iter(lines(outputs[-1]))
                assert [line for line in lines(text) if line not in printed] == [], outputs[-1]
            elif kind == "diff":
                apply_diff(cli.folder / heading.removeprefix("--- "), body)
            elif heading.startswith("# Add to "):
                with (cli.folder / heading.removeprefix("# Add to ")).open("a", encoding="utf-8") as file:
                    file.write(body)
            else:
                assert yaml.safe_load(text)[0]["with"]["workflow"] == "e2e/workflow.yaml"

    posted = {(each.method, each.path) for shop in received for each in shop if each.method != "GET"}
    assert posted - {("POST", "/api/graphql")} == LOGINS
    assert (cli.folder / "evidence/first/report.html").is_file()
    drafted = yaml.safe_load((cli.folder / "e2e/access.yaml").read_text())["access"]
    truth = yaml.safe_load((ROOT / "profiles/shop/access.yaml").read_text())["access"]
    allowed = [
        {(row.get("base"), row["path"]): {*row["allow"]} - {"clerk"} for row in rows if "path" in row}
        for rows in (drafted, truth)
    ]
    shared = allowed[0].keys() & allowed[1].keys()
    assert len(shared) >= 12 and all(allowed[0][key] == allowed[1][key] for key in shared)
    assert "sample-admin-pass-1" not in "".join(outputs + [file.read_text() for file in cli.folder.glob("e2e/*.yaml")])
