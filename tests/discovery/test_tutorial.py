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


def shell(script, folder):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    env = os.environ | {"PATH": path}
    return subprocess.run(
        ["sh", "-ec", script], cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )


def test_the_tutorial_leads_from_a_url_through_a_caught_leak_to_a_pass(cli):
    port, output, received = free_port(), "", []
    with ExitStack() as running:
        for kind, text in _BLOCK.findall((ROOT / "docs" / "tutorial.md").read_text("utf-8")):
            if kind == "console":  # The second terminal.
                running.close()
                received.append(
                    running.enter_context(serve(port=port, faults=re.findall(r"--fault (\S+)", text))).requests
                )
            elif kind == "sh":
                done = shell(text.replace(":8080", f":{port}"), cli.folder)
                assert done.returncode == (2 if "# exits with 2" in text else 0), text + done.stdout + done.stderr
                output += done.stdout
            elif kind == "text":
                assert " ".join(text.split()) in " ".join(output.split())
            else:
                assert yaml.safe_load(text)

    posted = {(each.method, each.path) for shop in received for each in shop if each.method != "GET"}
    assert posted - {("POST", "/api/graphql")} == LOGINS
    assert "DELETE /orders/{order_id}" in output
    drafted = yaml.safe_load((cli.folder / "e2e/access.yaml").read_text())["access"]
    truth = yaml.safe_load((ROOT / "profiles/shop/access.yaml").read_text())["access"]
    allowed = [
        {(row.get("base"), row["path"]): {*row["allow"]} - {"clerk"} for row in rows if "path" in row}
        for rows in (drafted, truth)
    ]
    shared = allowed[0].keys() & allowed[1].keys()
    assert len(shared) >= 12 and all(allowed[0][key] == allowed[1][key] for key in shared)
    assert "sample-admin-pass-1" not in output + "".join(file.read_text() for file in cli.folder.glob("e2e/*.yaml"))
