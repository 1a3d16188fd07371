import os
import subprocess
import sys

from support.cli import ROOT

from e2e_verification.demo.server import serve

# `None` in sys.modules makes the import fail, as it does where the package is not installed.
PROGRAM = """
import importlib, pkgutil, runpy, sys
sys.modules.update(playwright=None, openpyxl=None)
import e2e_verification.app as commands
for module in pkgutil.walk_packages(commands.__path__, commands.__name__ + "."):
    importlib.import_module(module.name)
runpy.run_module("e2e_verification", run_name="__main__")
"""


def test_every_command_loads_and_api_checks_run_without_playwright_and_openpyxl(cli):
    command = [sys.executable, "-c", PROGRAM, "api", "--config", ROOT / "profiles/shop/profile.yaml"]
    with serve() as shop:
        ran = subprocess.run(command, env=os.environ | shop.environment, capture_output=True, text=True, check=False)

    assert (ran.returncode, "Traceback" in ran.stderr) == (0, False), ran.stderr
    assert "PASS" in ran.stdout
