"""The speed workloads as e2e-verify runs them: every check written out, with evidence, redaction and HTML on."""

import json
import os
import subprocess
import sys
import tempfile
import time
import urllib.request
from dataclasses import dataclass
from pathlib import Path

from e2e_verification.drivers.endpoints import in_container

CHECKS = {"A": 2000, "B": 2000, "C": 1, "D": 60}
ROLES = ("admin", "editor", "viewer")
ENVIRONMENT = {
    "TOKEN": "token-admin",
    "E2E_TARGET_MODE": "container-local" if in_container() else "host",
    **{f"{role.upper()}_PASSWORD": f"pw-{role}" for role in ROLES},
}

API_PROFILE = """\
version: 1
name: speed
defaults: {{api_base: "{base}/api", concurrency: 32}}
api_login: {{type: headers, send: {{Authorization: "Bearer ${{account.password}}"}}}}
roles: [{{name: admin, account: {{id: admin, password_env: TOKEN}}}}]
api_probes:
"""
API_CHECK = """\
  - id: item-{n}
    role: admin
    path: /items/{n}
    expect:
      status: 200
      json:
        $.name: item-{n}
"""
PAGE_PROFILE = """\
version: 1
name: speed
defaults: {{web_base: "{base}"}}
browser_login:
  path: /login
  id_selector: "[name=username]"
  password_selector: "[name=password]"
  submit_selector: "button[type=submit]"
roles:
{roles}
browser_probes:
"""
PAGE_CHECK = """\
  - id: page-{n}
    roles: [admin, editor, viewer]
    route: /pages/{n}
    viewport: {{width: 1280, height: 720}}
    expect: {{elements: {{h1: {{text: "Page {n} for ${{role}}"}}}}}}
"""


@dataclass(frozen=True)
class Timing:
    wall: float
    cpu: float
    peak_mb: float = 0


def profile_for(workload: str, base: str, checks: int) -> str:
    if workload != "D":
        return API_PROFILE.format(base=base) + "".join(API_CHECK.format(n=n) for n in range(checks))
    roles = "\n".join(f"  - {{name: {r}, account: {{id: {r}, password_env: {r.upper()}_PASSWORD}}}}" for r in ROLES)
    pages = "".join(PAGE_CHECK.format(n=n) for n in range(checks // len(ROLES)))
    return PAGE_PROFILE.format(base=base, roles=roles) + pages


def ask(base: str, path: str, data: bytes | None = None) -> dict[str, int]:
    return json.load(urllib.request.build_opener(urllib.request.ProxyHandler({})).open(base + path, data, timeout=10))


def run_ours(workload: str, port: int, checks: int | None = None) -> Timing:
    """Time the whole command, and believe it only if the evidence and the server both count every check."""
    base, checks = f"http://127.0.0.1:{port}", checks or CHECKS[workload]
    environment = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "profile.yaml").write_text(profile_for(workload, base, checks), "utf-8")
        ask(base, "/_reset", b"")
        command = [str(Path(sys.executable).with_name("e2e-verify")), "browser" if workload == "D" else "api"]
        with (folder / "log").open("w") as log:
            started = time.perf_counter()
            process = subprocess.Popen(
                [*command, "--config", "profile.yaml", "--run-dir", "run"],
                cwd=folder,
                env=environment | ENVIRONMENT,
                stdout=log,
                stderr=log,
            )
            _, status, usage = os.wait4(process.pid, 0)
            wall = time.perf_counter() - started
        if status or not _all_counted(workload, folder / "run", ask(base, "/_stats"), checks):
            sys.exit(f"workload {workload} did not pass:\n{(folder / 'log').read_text()[-3000:]}")
    return Timing(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def _all_counted(workload: str, run_dir: Path, stats: dict[str, int], checks: int) -> bool:
    [step] = json.loads((run_dir / "run.json").read_text("utf-8"))["steps"].values()
    counts = [step["summary"]["passed"], stats["pages_distinct" if workload == "D" else "api_distinct"]]
    counts.append(len(list(run_dir.rglob("*.png"))) if workload == "D" else stats["api_ok"])
    return set(counts) == {checks} and not stats["denied"] and (run_dir / "report.html").exists()
