"""Real kills, by a short form of `make crash`."""

import json
import os
import subprocess
import sys

import pytest
from support.cli import ROOT

pytestmark = pytest.mark.slow


def _benchmark(*flags):
    command = [sys.executable, "-m", "benchmarks.crash", "--json", *flags]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("E2E_")}
    ran = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True, check=False)
    assert ran.stdout, ran.stderr
    return ran, json.loads(ran.stdout)


def test_a_kill_at_the_journals_boundaries_does_no_damage():
    ran, figures = _benchmark("--boundaries", "--every", "3")
    assert ran.returncode == 0, ran.stderr
    assert figures["kills"] > 20
    assert min(figures["during a write"], figures["during cleanup"]) >= 2


def test_a_kill_around_fixtures_does_no_damage():
    ran, figures = _benchmark("--fixtures", "--boundaries", "--every", "9")
    assert ran.returncode == 0, ran.stderr
    assert min(figures["during a write"], figures["during cleanup"]) >= 1


def test_kills_of_resources_logins_and_graphql_do_no_damage():
    ran, figures = _benchmark("--victims", "resources", "logins", "graphql", "--kills", "6")
    assert (ran.returncode, figures["kills"]) == (0, 6), ran.stderr


def test_the_benchmark_reports_a_cleanup_that_trusts_a_mistaken_capture():
    ran, figures = _benchmark(
        "--boundaries", "--kills", "2", "--slip", "mistaken capture, no find", "--sabotage", "trust-ids"
    )
    assert (ran.returncode, figures["foreign objects touched"] > 0) == (1, True)


def test_the_benchmark_reports_a_journal_that_skips_intents():
    ran, figures = _benchmark("--boundaries", "--every", "4", "--kills", "2", "--sabotage", "skip-intents")
    assert (ran.returncode, figures["duplicate writes"] > 0) == (1, True)
