"""Install the package in each way that the docs name, and use it from outside the checkout. Run after `make dist`."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from environments import ROOT, install, new_environment

WHEELHOUSE = ROOT / "dist/wheelhouse"


def expect(python: Path, code: int, *args: str, saying: str = "") -> str:
    environ = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    command = [python.with_name("e2e-verify"), *args]
    ran = subprocess.run(command, cwd=python.parents[2], env=environ, capture_output=True, encoding="utf-8")
    said = ran.stdout + ran.stderr
    if ran.returncode != code or saying not in said or "Traceback" in said:
        sys.exit(f"{said}\n`e2e-verify {' '.join(args)}` gave {ran.returncode}; expected {code} and '{saying}'")
    print(f"  e2e-verify {' '.join(args)}: {code}", flush=True)
    return ran.stdout


def check(title: str, *requirement: Path | str, extras: bool) -> None:
    print(title, flush=True)
    with tempfile.TemporaryDirectory() as folder:
        python = new_environment(Path(folder, "venv"))
        install(python, *requirement)
        assets = Path(json.loads(expect(python, 0, "assets", "--json"))["assetRoot"])
        if not assets.is_relative_to(Path(folder).resolve()):
            sys.exit(f"the shipped files were taken from {assets}, not from the installation")
        expect(python, 0, "demo", "--run-dir", "run")
        expect(python, 0, "audit", "--run-dir", "run")
        expect(python, 2, "demo", "--fault", "admin-route-open", saying="access leak")
        if extras:
            expect(python, 0, "report", "--run-dir", "run", "--format", "xlsx")
            expect(python, 0, "demo", "--fault", "clipped-title", saying="REVIEW")
        else:
            expect(python, 2, "report", "--run-dir", "run", "--format", "xlsx", saying="pip install openpyxl")
            expect(python, 3, "demo", "--fault", "clipped-title", saying="pip install playwright")


if __name__ == "__main__":
    [wheel] = ROOT.glob("dist/*.whl")
    check("From the wheel, with no extra", wheel, extras=False)
    check("From a git URL, with no extra", f"git+{ROOT.as_uri()}", extras=False)
    offline = ["--isolated", "--no-index", "--find-links", WHEELHOUSE]
    check("From the wheelhouse, with no index", *offline, "e2e-verification[browser,xlsx]", extras=True)
