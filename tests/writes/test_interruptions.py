"""Signals and rivals, with real processes."""

import signal
import threading
import time

import pytest
from support.writes import APPROVE, CHANGE, NOTIFY, READ, SEND, at, create

pytestmark = pytest.mark.slow


class Gate:
    """Holds a request until the test lets it go."""

    def __init__(self):
        self.reached, self.opened = threading.Event(), threading.Event()

    def __call__(self, commit):
        self.reached.set()
        self.opened.wait(60)
        return commit()


def _stop(process, number):
    process.send_signal(number)
    assert any("Stopping" in line for line in process.stderr)


def test_ctrl_c_awaits_the_write_in_flight_and_rolls_back(project, order_app, cli):
    order_app.around = at("create", gate := Gate())
    project.describe(create(), CHANGE, timeout=60)
    process = project.start()
    assert gate.reached.wait(60)
    _stop(process, signal.SIGINT)
    gate.opened.set()
    result = cli.finish(process)
    assert (result.exit_code, project.mutations) == (3, ["POST /orders", "DELETE /orders/2"])
    assert (project.run_dir / "report.html").exists()
    assert (project.resume().exit_code, order_app.commits["create"]) == (3, 1)
    assert project.follow(result, "--rerun writes").run["status"] == "PASS"


def test_sigterm_ends_a_long_wait_cleans_up_and_names_the_send_that_a_rerun_repeats(project, order_app, server, cli):
    waiting = threading.Event()
    server.on("GET /never", lambda _: waiting.set() or 404)
    project.describe(create(), NOTIFY, READ | {"path": "/never", "until": {"timeout_seconds": 600}})
    process = project.start(*SEND)
    assert waiting.wait(60)
    process.terminate()
    result = cli.finish(process)
    assert (result.exit_code, order_app.leftovers, result.status("order/notify")) == (3, [], "PASS")
    assert "repeats the external send order/notify" in result.row("order/read")["reason"]


def test_a_second_ctrl_c_abandons_and_a_rival_resume_is_told_who_holds_the_lock(project, order_app, cli):
    order_app.around = at("delete", gate := Gate())
    project.describe(create(), timeout=60)
    project.hurried = False  # Another process is writing to the journal.
    project.crash("verdict")
    process = cli.start("resume", "--run-dir", "run", *APPROVE)
    assert gate.reached.wait(60)
    _stop(process, signal.SIGINT)
    rival = project.resume()
    assert (rival.exit_code, f"pid {process.pid}" in rival.stderr) == (2, True)
    while process.poll() is None:  # One that comes at once is taken for an echo of the first.
        process.send_signal(signal.SIGINT)
        time.sleep(0.2)
    assert (cli.finish(process).exit_code, len(project.clean("--json").json["residue"])) == (3, 1)
    gate.opened.set()
    assert (project.resume().run["status"], project.mutations) == ("PASS", ["POST /orders", "DELETE /orders/2"])
