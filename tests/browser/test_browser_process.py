"""A browser that is missing, remote, killed or interrupted; and what it is told of TLS and proxies."""

import os
import signal
import ssl
import subprocess
import threading
from contextlib import suppress

import psutil
import pytest
import trustme
from PIL import Image
from support.browsing import FORM_LOGIN, CookieLogin, account, page, probes, profile, run_steps, verdict
from support.server import Reply, Server

from e2e_verification.drivers.browser import process as browser_process
from e2e_verification.drivers.browser.locate import describe_browser

pytestmark = [pytest.mark.browser, pytest.mark.usefixtures("small_window")]

HELLO = {"route": "/hello", "expect": {"text": {"contains": "Hello"}}}
# It holds the page as an endless loop does, and takes no core.
WAITS_FOR_EVER = "const request = new XMLHttpRequest(); request.open('GET', '/never', false); request.send()"


def browsers_under(process):
    named = [each for each in process.children(recursive=True) if "chrom" in each.name() or "headless" in each.name()]
    return [each for each in named if not is_a_wrapper(each)]


def is_a_wrapper(process):
    """Some packages start the browser from a shell script of the same name."""
    with suppress(psutil.Error):
        return process.exe().endswith("sh")
    return False


def test_without_a_browser_a_page_check_is_blocked_with_the_command_that_installs_one(cli, server):
    result = run_steps(
        cli, profile(server, browser_probes=probes(hello=HELLO)), env={"E2E_BROWSER_PATH": "no-such-file"}
    )

    assert result.exit_code == 3
    assert "playwright install" in verdict(result, "hello")[1]
    assert server.requests == []


def test_an_endpoints_key_is_not_shown():
    facts = describe_browser({"E2E_BROWSER_ENDPOINT": "wss://me:secret@grid.example.test/chromium?token=secret"})

    assert facts.chromium == "wss://grid.example.test/chromium"


def test_a_remote_browser_is_guarded_too(cli, server, tmp_path):
    server.on("GET /hello", page("Hello", "fetch('/write', {method: 'POST'})"))
    flags = [
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--disable-background-networking",
        "--remote-debugging-port=0",
    ]
    # Started without Playwright's flags, it would call home; this gives it nowhere to call.
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", f"--user-data-dir={tmp_path / 'data'}"]
    with subprocess.Popen([describe_browser(os.environ).chromium, *flags], stderr=subprocess.PIPE, text=True) as remote:
        try:
            endpoint = next(line.split()[-1] for line in remote.stderr if "ws://" in line)
            document = profile(server, browser_probes=probes(hello={"route": "/hello", "expect": {"visible": ["#x"]}}))
            result = run_steps(cli, document, env={"E2E_BROWSER_ENDPOINT": endpoint})
        finally:
            started = psutil.Process(remote.pid).children(recursive=True)  # It may be a script that starts the browser.
            for each in (*started, remote):
                with suppress(psutil.Error):
                    each.kill()

    assert "the guard stopped POST /write" in verdict(result, "hello")[1]
    assert server.seen("POST .*") == []


def test_a_crash_or_a_freeze_blocks_one_check_and_the_next_goes_on_with_the_same_login(cli, server, monkeypatch):
    monkeypatch.setattr(browser_process, "_FROZEN_SECONDS", 4)
    login = CookieLogin(server)
    server.on("GET /(home|hello)", login.only(lambda user: page(f"Hello {user}")))

    @server.on("GET /(kill|suspend)")
    def _(request):
        getattr(browsers_under(psutil.Process())[0], request.groups[0])()
        return page("Hello")

    checks = probes("ann", kill=HELLO | {"route": "/kill"}, suspend=HELLO | {"route": "/suspend"}, hello=HELLO)
    document = profile(
        server, {"concurrency": 1}, browser_login=FORM_LOGIN, roles=[account("ann")], browser_probes=checks
    )
    result = run_steps(cli, document)

    for blow in ("kill", "suspend"):
        assert (result.status(blow), "crashed" in verdict(result, blow)[1]) == ("BLOCKED", True)
        assert len(server.seen(f"GET /{blow}")) == 1
    assert verdict(result, "hello") == ("PASS", "")
    assert len(server.seen("POST /login")) == 1
    assert browsers_under(psutil.Process()) == []


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_the_process_group_while_a_page_loads_still_cleans_up(cli, server, stop):
    notes, loading, over = [], threading.Event(), threading.Event()
    server.on("POST /notes", lambda _: notes.append(1) or 201)
    server.on("DELETE /notes/1", lambda _: notes.clear() or 204)
    server.on("GET /notes/1", lambda _: 200 if notes else 404)
    server.on("GET /slow", lambda _: (loading.set(), over.wait(60), 200)[-1])
    cleanup = {
        "remove": {"method": "DELETE", "path": "/notes/1"},
        "verify": {"path": "/notes/1", "expected_status": [404]},
    }
    steps = [{"id": "create", "method": "POST", "path": "/notes", "cleanup": cleanup}, {"id": "look", "route": "/slow"}]
    cli.write("profile.yaml", profile(server, scenarios=[{"id": "note", "role": "guest", "steps": steps}]))
    step = {"id": "writes", "harness": "scenarios", "risk": "write", "approval": "writes"}
    cli.write("workflow.yaml", {"version": 1, "name": "sample", "profile": "profile.yaml", "steps": [step]})

    process = cli.start("run", "--workflow", "workflow.yaml", "--run-dir", "run", "--approve", "writes")
    assert loading.wait(90)
    started = psutil.Process(process.pid).children(recursive=True)
    os.killpg(process.pid, stop)
    result = cli.finish(process)
    over.set()

    assert (result.exit_code, notes) == (3, [])
    assert "Traceback" not in result.output
    assert (result.run_dir / "report.html").exists()
    assert [each for each in psutil.wait_procs(started, timeout=5)[1] if each.status() != "zombie"] == []


@pytest.fixture
def private(cli):
    """A server with a private authority, and the settings that it takes."""
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.configure_trust(context)
    authority.cert_pem.write_to_path("ca.pem")
    authority.issue_cert("client.example.test").private_key_and_cert_chain_pem.write_to_path("client.pem")
    with Server(context) as server:
        yield server, context


def test_a_private_authority_and_a_client_certificate_serve_the_login_and_its_pages(cli, private):
    server, context = private
    context.verify_mode = ssl.CERT_REQUIRED
    login = CookieLogin(server)
    server.on("GET /(home|hello)", login.only(lambda user: page(f"Hello {user}")))
    tls = {"tls": {"ca_file": "ca.pem", "client_cert": "client.pem"}}
    sections = {"browser_login": FORM_LOGIN, "roles": [account("ann")], "browser_probes": probes("ann", hello=HELLO)}

    assert verdict(run_steps(cli, profile(server, tls, **sections)), "hello") == ("PASS", "")


def test_pages_follow_ssl_cert_file_and_the_proxy_variables_and_trust_no_other_authority(cli, private, other_server):
    known, _ = private
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(context)
    with Server(context) as unknown, Server() as plain:
        for each in (known, unknown, other_server):
            each.on("GET /hello", page("Hello"))
        bases = {"known": known, "unknown": unknown, "plain": plain}
        roles = [{"name": name, "web_base": each.url} for name, each in bases.items()]
        document = profile(known, roles=roles, browser_probes=[{"id": "hello", "roles": [*bases]} | HELLO])
        result = run_steps(cli, document, env={"SSL_CERT_FILE": "ca.pem", "HTTP_PROXY": other_server.url})

    assert verdict(result, "hello", "known") == verdict(result, "hello", "plain") == ("PASS", "")
    status, reason = verdict(result, "hello", "unknown")
    assert (status, "see defaults.tls" in reason, unknown.requests) == ("BLOCKED", True, [])
    assert ([request.target for request in other_server.requests], plain.requests) == ([f"{plain.url}/hello"], [])


@pytest.fixture(scope="module")
def in_one_tab(module_cli):
    with Server() as server:
        server.on("GET /hello", "<h1>Hello</h1>")  # With no script, it may stay until the next page replaces it.
        server.on("GET /nothing", 204)
        server.on("GET /old", page("Hello", "fetch('/data')"))
        japanese = Reply(200, "給与一覧".encode("shift_jis"), {"content-type": "text/plain; charset=Shift_JIS"})
        server.on("GET /data", japanese)
        server.on("GET /lossy", Reply(200, page("Zoë").encode("cp1252"), {"content-type": "text/html; charset=utf-8"}))
        absent = {"expect": {"text": {"not": {"contains": "Zoë"}}}, "until": {"timeout_seconds": 0.1}}
        checks = probes(
            first=HELLO,
            part=HELLO | {"route": "/hello#part"},
            nothing=HELLO | {"route": "/nothing"},
            lossy={"route": "/lossy"} | absent,
        )
        row = {"id": "old", "route": "/old", "allow": [], "proof": "給与一覧"}
        document = profile(server, {"concurrency": 1}, browser_probes=checks, access=[row])
        return run_steps(module_cli, document, {"harness": "browser-probes"}, {"harness": "access"}), server


def test_a_page_that_is_left_in_its_tab_is_never_judged_in_place_of_the_next(in_one_tab):
    result, server = in_one_tab

    assert [result.status(each) for each in ("first", "part", "nothing")] == ["PASS", "PASS", "FAIL"]
    assert "none was loaded" in verdict(result, "nothing")[1]
    assert len(server.seen("GET /hello")) == 2


def test_what_a_page_receives_is_read_in_its_charset(in_one_tab):
    assert in_one_tab[0].row("old")["access"]["outcome"] == "through"


def test_a_page_whose_text_has_losses_proves_no_absence(in_one_tab):
    status, reason = verdict(in_one_tab[0], "lossy")

    assert (status, "without loss" in reason) == ("REVIEW", True)


def test_the_rate_limit_is_not_a_pages_time(cli, server, monkeypatch):
    turns = iter([4.5, 4.5])
    monkeypatch.setattr("e2e_verification.drivers.http.client.GuardedClient.take_turn", lambda _: next(turns, 0))
    draws = "const draw = () => fetch('/data').then(() => document.body.innerHTML = '<a href=/next>Next</a>')"
    server.on("GET /slow", page("<button onclick=draw()>Load</button>", draws))
    server.on("GET /data", 200)
    server.on("GET /next", page("Hello"))
    expect = {"text": {"contains": "Hello"}, "elapsed_ms": {"lt": 9000}}
    checks = probes(slow={"route": "/slow", "do": [{"click": "button"}, {"click": "a"}], "expect": expect})
    result = run_steps(cli, profile(server, {"request_timeout_seconds": 4}, browser_probes=checks))

    assert verdict(result, "slow") == ("PASS", "")


def test_a_page_that_hangs_or_never_rests_gets_a_status_and_the_run_goes_on_without_verifying_tls(cli, private):
    server, context = private
    context.verify_mode = ssl.CERT_NONE
    server.on("GET /hello", page("Hello"))
    server.on("GET /restless", page("Time<p id=clock>0</p>", "setInterval(() => clock.textContent++, 100)"))
    server.on("GET /frozen", page("Hello", f"onkeydown = () => {{ {WAITS_FOR_EVER} }}"))
    over = threading.Event()
    server.on("GET /never", lambda _: over.wait(60) and 204)
    server.on("GET /writing", page("Hello", "fetch('/write', {method: 'POST'})"))
    server.on("GET /shared", page("Hello<p>again", "window.worker = new SharedWorker('/worker.js')"))
    server.on("GET /worker.js", Reply(200, b"onconnect = () => {}", {"content-type": "text/javascript"}))
    troubled = probes(
        shared={"route": "/shared", "expect": {"hidden": ["#delete"]}},
        restless={"route": "/restless", "expect": {"hidden": ["#delete"]}},
        frozen=HELLO | {"route": "/frozen", "do": [{"press": "Enter"}]},
    )
    checks = [*troubled, *probes(hello=HELLO, writing={"route": "/writing"})]
    defaults = {"tls": {"verify": False}, "request_timeout_seconds": 6, "concurrency": 1}

    result = run_steps(cli, profile(server, defaults, browser_probes=checks))
    over.set()

    assert verdict(result, "frozen") == ("FAIL", "the page has not responded for 6 s")
    assert (result.status("restless"), "never settled" in result.row("restless")["notes"][0]) == ("PASS", True)
    assert verdict(result, "hello") == ("PASS", "")
    assert (result.status("shared"), result.row("shared").get("notes")) == ("PASS", None)
    assert (result.status("writing"), server.seen("POST .*")) == ("BLOCKED", [])
    assert browsers_under(psutil.Process()) == []


def test_visual_verification_measures_each_page(cli, server):
    untidy = "<div style='height: 2000px; width: 3000px' id=wide></div><h1>Low</h1>Text"
    server.on("GET /home", page("<h1>Home</h1>News"))
    server.on("GET /untidy", page(untidy, "scrollTo(0, 50)"))
    cut = "<template shadowrootmode=open><p id=cut style='width: 2em; overflow: hidden'>Unbreakable</p></template>"
    pane = f"<main style='height: 100vh; overflow: auto'><div style='height: 2000px'><h1>Shell</h1><div>{cut}"
    server.on("GET /shell", page(f"<style>body, h1 {{margin: 0}}</style>{pane}"))
    visual = {
        "viewport": {"width": 640, "height": 480},
        "capture": ["viewport", "full-page"],
        "checks": ["scroll-top", "title-in-first-viewport", "horizontal-overflow", "clipping"],
        "title_selector": "h1",
    }
    role = {"name": "guest", "routes": [{"path": f"/{name}"} for name in ("home", "untidy", "shell")]}

    result = run_steps(cli, profile(server, roles=[role], visual_verification=visual))

    tidy, untidy, shell = (result.row(f"route:{route['path']}") for route in role["routes"])
    assert shell["measurements"]["clipped_candidates"] == ["p#cut"]
    with Image.open(result.run_dir / shell["artifacts"][1]["path"]) as whole:
        assert whole.size == (640, 2000)
    assert (tidy["status"], tidy["usability_status"]) == ("PASS", "PASS")
    assert [each["variant"] for each in tidy["artifacts"]] == ["viewport", "full_page"]
    assert (untidy["status"], untidy["functional_status"], len(untidy["usability"])) == ("REVIEW", "PASS", 4)
    assert untidy["measurements"]["offscreen_candidates"] == ["div#wide"]
