"""The speed workloads as e2e-verify runs them: with evidence, redaction and HTML on."""

import ctypes
import json
import os
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from benchmarks.speed import archive
from e2e_verification.drivers.endpoints import in_container

_ADOPT_ORPHANS = 36  # PR_SET_CHILD_SUBREAPER
PAGE_ROLES = ("admin", "editor", "viewer")
ENVIRONMENT = {
    "E2E_TARGET_MODE": "container-local" if in_container() else "host",
    **{f"{role.upper()}_PASSWORD": f"pw-{role}" for role in PAGE_ROLES},
    **{f"{role.upper()}_TOKEN": f"token-{role}" for role in archive.ROLES},
}

API_PROFILE = """\
version: 1
name: speed
defaults: {{api_base: "{base}/api", concurrency: 32}}
api_login: {{type: headers, send: {{Authorization: "Bearer ${{account.password}}"}}}}
roles:
{roles}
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
"""
PAGE_CHECK = """\
  - id: page-{n}
    roles: [admin, editor, viewer]
    route: /pages/{n}
    viewport: {{width: 1280, height: 720}}
    expect: {{elements: {{h1: {{text: "Page {n} for ${{role}}"}}}}}}
"""
ACCESS_ROW = """\
  - {{id: report-{n}, route: /reports/{n}, allow: [admin], proof: Order {n}-29, viewport: {{width: 1280, height: 720}}}}
"""
PRIVATE = """\
  - {{id: {section}, title: a note, text: {text}, allow: [admin], vars: {{{section}_id: {id}}}}}
"""
PLAIN_CHECK = """\
  - {{id: read-{n}, role: {role}, path: {path}, expect: {{status: {status}}}}}
"""
SCAN_WORKFLOW = """\
version: 1
name: speed
profile: profile.yaml
steps: [{id: scan, harness: leak-scan}]
"""


@dataclass(frozen=True)
class Timing:
    wall: float
    cpu: float
    peak_mb: float = 0


@dataclass(frozen=True)
class Workload:
    """A command with its files, and what the evidence and the server must count for its time to be believed."""

    command: Sequence[str]
    files: dict[str, str]
    counts: dict[str, int]


def api_checks(base: str, count: int) -> Workload:
    checks = "".join(API_CHECK.format(n=n) for n in range(count))
    profile = f"{_profile(API_PROFILE, base, ['admin'], 'TOKEN')}api_probes:\n{checks}"
    return _of_profile("api", profile, passed=count, api_ok=count, api_distinct=count, denied=0)


def api_checks_from_a_table(base: str, count: int) -> Workload:
    """Return the checks of `api_checks` as one check with a row of `for_each` for each."""
    check = API_CHECK.format(n="${n}") + "    for_each: items.csv\n"
    written_out = api_checks(base, count)
    profile = f"{_profile(API_PROFILE, base, ['admin'], 'TOKEN')}api_probes:\n{check}"
    table = "".join(f"{n}\n" for n in ("n", *range(count)))
    return replace(written_out, files={"profile.yaml": profile, "items.csv": table})


def pages(base: str, count: int) -> Workload:
    checks = "".join(PAGE_CHECK.format(n=n) for n in range(count // len(PAGE_ROLES)))
    profile = f"{_profile(PAGE_PROFILE, base, PAGE_ROLES, 'PASSWORD')}browser_probes:\n{checks}"
    return _of_profile("browser", profile, passed=count, pages_distinct=count, pictures=count, denied=0)


def refused_pages(base: str, count: int) -> Workload:
    """Return an access table with this many refused cells. Each row has two, and an allowed cell as their control."""
    rows = count // 2
    table = "".join(ACCESS_ROW.format(n=n) for n in range(rows))
    profile = f"{_profile(PAGE_PROFILE, base, PAGE_ROLES, 'PASSWORD')}access:\n{table}"
    cells = count + rows
    return _of_profile("all", profile, passed=cells, pages_distinct=rows, refused_distinct=count, pictures=cells)


def leak_scan(base: str) -> Workload:
    entries = (PRIVATE.format(section=key, text=text, id=archive.PRIVATE_ID) for key, text in archive.NOTES.items())
    profile = _profile(API_PROFILE, base, archive.ROLES, "TOKEN")
    files = {
        "profile.yaml": f"{profile}surfaces: {{routes: routes.txt}}\nprivate:\n{''.join(entries)}",
        "routes.txt": "".join(f"/api{route}\n" for route in archive.ROUTES),
        "workflow.yaml": SCAN_WORKFLOW,
    }
    return Workload(["run", "--workflow", "workflow.yaml"], files, {"passed": len(archive.NOTES) + 1})


def last_scan_as_checks(base: str) -> Workload:
    """Return a plain check of the status for each request that the server got from the scan before."""
    requests = ask(base, "/_requests")
    if missed := archive.unvisited(requests):
        sys.exit(f"the scan left out {len(missed)} pairs of role and route, such as {min(missed)}")
    checks = "".join(
        PLAIN_CHECK.format(n=n, role=role, path=json.dumps(path), status=status)
        for n, (role, path, status) in enumerate(requests)
    )
    profile = f"{_profile(API_PROFILE, base, archive.ROLES, 'TOKEN')}api_probes:\n{checks}"
    return _of_profile("api", profile, passed=len(requests))


def _profile(template: str, base: str, roles: Sequence[str], secret: str) -> str:
    lines = (f"  - {{name: {role}, account: {{id: {role}, password_env: {role.upper()}_{secret}}}}}" for role in roles)
    return template.format(base=base, roles="\n".join(lines))


def _of_profile(command: str, profile: str, **counts: int) -> Workload:
    return Workload([command, "--config", "profile.yaml"], {"profile.yaml": profile}, counts)


def ask(base: str, path: str, data: bytes | None = None) -> Any:
    return json.load(urllib.request.build_opener(urllib.request.ProxyHandler({})).open(base + path, data, timeout=10))


def run_ours(workload: Workload, base: str) -> Timing:
    """Time the whole command, and believe it only if the evidence and the server both count every check."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, text in workload.files.items():
            (folder / file).write_text(text, "utf-8")
        ask(base, "/_reset", b"")
        command = [str(Path(sys.executable).with_name("e2e-verify")), *workload.command, "--run-dir", "run"]
        if sys.platform == "linux":
            ctypes.CDLL(None).prctl(_ADOPT_ORPHANS, 1, 0, 0, 0)
        with (folder / "log").open("w") as log:
            started = time.perf_counter()
            process = subprocess.Popen(command, cwd=folder, env=_environment(), stdout=log, stderr=log)
            _, status, usage = os.wait4(process.pid, 0)
            wall = time.perf_counter() - started
        counts = {} if status else _counts(folder / "run") | ask(base, "/_stats")
        if not (workload.counts | {"reports": 1}).items() <= counts.items():
            sys.exit(f"wanted {workload.counts}, counted {counts}:\n{(folder / 'log').read_text()[-3000:]}")
    return Timing(wall, usage.ru_utime + usage.ru_stime + _cpu_of_orphans(), usage.ru_maxrss / 1024)


def _cpu_of_orphans() -> float:
    """Return the CPU time of the browser's processes that have outlived their parent, as peers.sh counts them too."""
    time.sleep(0.2)
    seconds = 0.0
    with suppress(ChildProcessError):
        while (ended := os.wait4(-1, os.WNOHANG))[0]:
            seconds += ended[2].ru_utime + ended[2].ru_stime
    return seconds


def _environment() -> dict[str, str]:
    environment = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    if paths := environment.get("PYTHONPATH"):  # The command runs in another folder.
        environment["PYTHONPATH"] = os.pathsep.join(str(Path(each).resolve()) for each in paths.split(os.pathsep))
    return environment | ENVIRONMENT


def _counts(run_dir: Path) -> dict[str, int]:
    steps = json.loads((run_dir / "run.json").read_text("utf-8"))["steps"].values()
    return {
        "passed": sum(step["summary"]["passed"] for step in steps),
        "pictures": len(list(run_dir.rglob("*.png"))),
        "reports": len(list(run_dir.glob("report.html"))),
    }
