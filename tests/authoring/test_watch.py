"""`--watch` and `--pause-on-failure` in a pseudo-terminal, and what the terminal says about a page that failed."""

import re
import shlex
import shutil
import zipfile

import pytest
from support.cli import ROOT
from support.terminal import Terminal
from support.writes import create

from e2e_verification.demo.server import serve

pytestmark = pytest.mark.slow

WAITS = "Watching for saves"


def edit(path, old, new):
    """Save a file as many editors do: by putting a new one in its place."""
    text = path.read_text("utf-8")
    assert old in text
    (path.parent / "saving~").write_text(text.replace(old, new), "utf-8")
    (path.parent / "saving~").replace(path)


def test_a_save_reruns_what_it_changed_with_no_new_login_and_no_write(app, server):
    server.on("GET /api/(a|b|c)", app.only_for("boss", body={"ok": True}))
    profile = app.profile(include=["checks.yaml"], vars={"where": "b"})
    checks = app.cli.write(
        "checks.yaml",
        """
        api_probes:
          - {id: one, role: boss, path: /a, expect: {json: {$.ok: true}}}
          - {id: two, role: boss, path: "/${where}"}
        scenarios: [{id: buy, role: boss, steps: [{method: POST, path: /orders, cleanup: {none: it is a test}}]}]
        """,
    )
    app.workflow(
        {"id": "probes", "harness": "api-probes"}, {"id": "w", "harness": "scenarios", "risk": "write", "approval": "w"}
    )

    def after(path, old, new):
        before = len(server.requests)
        edit(path, old, new)
        printed = terminal.read_until(WAITS)
        return printed, [each.path for each in server.requests[before:] if each.path != "/api/me"]

    with Terminal(app.cli, "run", "--watch", env=app.env) as terminal:
        first = terminal.read_until(WAITS)
        assert "leaves out 1 check" in first and "2 checks: 2 passed" in first

        printed, asked = after(checks, "$.ok: true", "$.ok: false")
        assert "FAIL    probes: one as boss" in printed and asked == ["/api/a"]

        printed, asked = after(profile, "where: b", "where: c")
        assert asked == ["/api/c"] and "Not passing since an earlier round: one@boss." in printed

        printed, asked = after(checks, "expect:", "expct:")
        assert "checks.yaml:3" in printed and "did you mean 'expect'" in printed and asked == []

        printed, asked = after(checks, "expct:", "expect:")
        assert asked == ["/api/a"]

        printed, asked = after(checks, "api_probes:", "risks: [{path: /api/c, risk: destructive}]\napi_probes:")
        assert asked == ["/api/a"] and len(server.seen("POST .*")) == 1

        printed, asked = after(profile, "id: boss", "id: clerk")
        assert asked == ["/api/login"] and "boss cannot log in" in printed

        terminal.press_ctrl_c()
        terminal.read_until("The watch ended with BLOCKED")
        assert terminal.process.wait(30) == 3
    assert server.seen("POST /api/orders") == []


def test_the_watch_takes_no_approval(project):
    project.describe(create())

    assert "never sends a write" in project.run("--watch").stderr and project.order_app.server.requests == []


@pytest.mark.browser
def test_a_page_is_watched_in_one_browser_and_a_failure_names_its_picture_and_its_trace(cli):
    shutil.copytree(ROOT / "profiles/shop", cli.folder / "e2e")
    edit(cli.folder / "e2e/profile.yaml", "browser.yaml]", "browser.yaml, mine.yaml]")
    mine = cli.write(
        "e2e/mine.yaml", "browser_probes: [{id: mine, role: clerk, route: /orders, expect: {visible: [h1]}}]"
    )
    flags = ("--watch", "--only", "mine", "--trace", "-v", "--timeout-seconds", "5")

    with serve() as shop, Terminal(cli, "browser", *flags, env=shop.environment) as terminal:
        first = terminal.read_until(WAITS)
        assert "PASS    mine as clerk" in first
        assert re.search(r"clerk +login +sent +30\d .* POST \S+/login", first)
        assert re.search(r"clerk +read-only +sent +200 .* GET \S+/shop.css", first)

        edit(mine, "visible: [h1]", "hidden: [h1]")
        failed = terminal.read_until(WAITS)
        assert "FAIL " in failed and "POST" not in failed
        assert (cli.folder / re.search(r"picture +(\S+)", failed)[1]).read_bytes().startswith(b"\x89PNG")
        assert zipfile.is_zipfile(cli.folder / re.search(r"trace +playwright show-trace (\S+)", failed)[1])

        edit(mine, "hidden: [h1]", "visible: [h1, nav]")
        assert "PASS    mine as clerk" in terminal.read_until(WAITS)
        terminal.press_ctrl_c()
        terminal.read_until("The watch ended with PASS")

        tried = cli(*shlex.split(re.search(r"try +e2e-verify (.*)", failed)[1]), env=shop.environment)
        assert "gets through" in tried.stdout and (cli.folder / re.search(r"Picture: (.*)", tried.stdout)[1]).is_file()


def test_a_pause_keeps_the_test_data_until_enter(project):
    project.describe(create(), {"id": "read", "path": "/orders/${id}", "expect": {"status": 202}})

    with Terminal(project.cli, "run", "--approve", "write", "--pause-on-failure") as terminal:
        assert "FAIL    order/read as clerk" in terminal.read_until("Press Enter")
        assert project.mutations == ["POST /orders"]
        terminal.press_enter()
        terminal.read_until("Seal")
        assert terminal.process.wait(30) == 2
    assert [each.split()[0] for each in project.mutations] == ["POST", "DELETE"]


def test_ctrl_c_during_a_pause_cleans_up(project):
    project.describe(create(), {"id": "read", "path": "/orders/${id}", "expect": {"status": 202}})

    with Terminal(project.cli, "run", "--approve", "write", "--pause-on-failure") as terminal:
        terminal.read_until("Press Enter")
        terminal.press_ctrl_c()
        terminal.read_until("Seal")
    assert [each.split()[0] for each in project.mutations] == ["POST", "DELETE"]


def test_a_pause_needs_a_terminal(project):
    project.describe(create())

    assert "there is no terminal here" in project.run("--pause-on-failure").stderr and project.mutations == []


def test_the_watch_ends_green_only_if_all_that_was_asked_for_has_passed(app, server):
    server.on("GET /api/.", 200)
    profile = app.profile(api_probes=[{"id": name, "role": "boss", "path": f"/{name}"} for name in "ab"])
    assert app.cli("all", "--run-dir", "watch/1", env=app.env).exit_code == 0  # As an earlier watch leaves it.

    with Terminal(app.cli, "all", "--watch", "--only", "a", "--only", "b", "--run-dir", "watch", env=app.env) as it:
        assert "2 passed" in it.read_until(WAITS)
        edit(profile, "id: b\n", "id: renamed\n")
        assert "--only b: it names no" in it.read_until(WAITS)
        it.press_ctrl_c()
        assert it.read_until(r"ended with \w+\.").endswith("BLOCKED.")


def test_a_step_that_is_not_meant_to_run_does_not_block_the_watch(app, server):
    server.on("GET /api/a", 200)
    app.profile(api_probes=[{"id": "a", "role": "boss", "path": "/a"}])
    on_failure = {"id": "two", "harness": "api-probes", "needs": ["one"], "when": "failure"}
    app.workflow({"id": "one", "harness": "api-probes"}, on_failure, {"id": "three", "harness": "api-probes"})

    with Terminal(app.cli, "run", "--watch", "--step", "two", env=app.env) as terminal:
        terminal.read_until(WAITS)
        terminal.press_ctrl_c()
        assert terminal.read_until(r"ended with \w+\.").endswith("PASS.")
