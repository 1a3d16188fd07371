"""Each gets a clear status within its timeout and limits, and the run goes on."""

import gzip
import itertools
import ssl
import threading
import time
from email.utils import formatdate

import pytest
import trustme
from support.apps import free_port
from support.server import DROP, Reply, Server

TWO_PROBES = """
    api_probes:
      - {id: odd, role: anonymous, path: /odd, follow_redirects: true, expect: {json: {$.a: 1}}}
      - {id: sound, role: anonymous, path: /sound}
"""


def dripping():
    for _ in range(200):
        yield b" "
        time.sleep(0.05)


GZIP = {"content-encoding": "gzip"}
HOSTILE = {
    "endless": (lambda: Reply(200, itertools.repeat(b" " * 65536, 2000)), "max_response_mb"),
    "dripping": (lambda: Reply(200, dripping()), "no complete answer within"),
    "bomb": (lambda: Reply(200, gzip.compress(b" " * 1_000_000) * 300, GZIP), "max_response_mb"),
    "cut gzip": (lambda: Reply(200, gzip.compress(b'{"a": 1}')[:-6], GZIP), "ends too early"),
    "not gzip": (lambda: Reply(200, b'{"a": 1}', GZIP), "not valid gzip"),
    "brotli": (lambda: Reply(200, b'{"a": 1}', {"content-encoding": "br"}), "Content-Encoding br"),
    "loop": (lambda: Reply(302, headers={"location": "/api/odd"}), "more than 10 redirects"),
    "no url": (lambda: Reply(302, headers={"location": "http://nowhere:port"}), "Location"),
    "reset": (lambda: Reply(200, iter([b'{"a": 1}']), {"content-length": 500}), "connection broke"),
    "silence": (lambda: DROP, "connection broke"),
    "not json": (lambda: Reply(200, b'{"a": 1'), "JSON"),
    "not utf-8": (
        lambda: Reply(200, b"\xff\xfe\x00\x9c", {"content-type": "application/json; charset=nonsense"}),
        "JSON",
    ),
    "no text codec": (lambda: Reply(200, b"\xff", {"content-type": "text/plain; charset=zip"}), "JSON"),
    "duplicate keys": (lambda: Reply(200, b'{"a": 2, "a": 1}'), "twice"),
    "deep": (lambda: Reply(200, b"[" * 200_000 + b"]" * 200_000), "deep"),
    "huge number": (lambda: Reply(200, b'{"a": 1e9999999999999999999}'), "JSON"),
    "huge headers": (lambda: Reply(200, b'{"a": 1}', {"x-big": "x" * 2_000_000}), "connection broke"),
}


@pytest.mark.parametrize("name", HOSTILE)
def test_a_hostile_answer_fails_its_check_alone(app, name):
    answer, reason = HOSTILE[name]
    app.server.on("GET /api/odd", lambda _: answer())
    app.server.on("GET /api/sound", 200)
    timeout = 1 if name == "dripping" else 30
    result = app.api(TWO_PROBES, defaults={"max_response_mb": 2, "request_timeout_seconds": timeout})

    assert (result.exit_code, result.status("odd"), result.status("sound")) == (2, "FAIL", "PASS")
    assert reason in result.row("odd")["reason"]
    assert not result.run["steps"]["api-probes"]["metadata"].get("error")
    assert (result.run_dir / "report.html").stat().st_size < 200_000


@pytest.mark.parametrize("location", ["file:///etc/passwd", "javascript:alert(1)", "ws://127.0.0.1:{port}/api/sound"])
def test_a_redirect_out_of_http_is_not_followed(app, location):
    app.server.on("GET /api/odd", Reply(302, headers={"location": location.format(port=app.server.port)}))
    result = app.api("api_probes: [{id: odd, role: anonymous, path: /odd, follow_redirects: true}]")

    assert result.status("odd") in ("FAIL", "BLOCKED")
    assert [each.path for each in app.server.requests] == ["/api/odd"]


@pytest.mark.parametrize("wait", [lambda: "1", lambda: formatdate(time.time() + 1, usegmt=True)])
def test_a_short_retry_after_is_honoured_and_shown(app, wait):
    answers = iter([Reply(429, headers={"retry-after": wait()}), 200])
    app.server.on("GET /api/x", lambda _: next(answers))
    row = app.api("api_probes: [{id: x, role: anonymous, path: /x}]").row("x")

    assert row["status"] == "PASS"
    assert "after status 429" in row["notes"][0]


@pytest.mark.parametrize("expected", ["200", "4xx"])
def test_a_wait_beyond_the_deadline_is_blocked_as_rate_limited(app, expected):
    app.server.on("GET /api/x", Reply(429, headers={"retry-after": "86400"}))
    row = app.api(f"api_probes: [{{id: x, role: anonymous, path: /x, expect: {{status: {expected}}}}}]").row("x")

    assert (row["status"], len(app.server.requests)) == ("BLOCKED", 1)
    assert "rate-limiting" in row["reason"]


def test_a_check_may_expect_a_429(app):
    app.server.on("GET /api/x", 429)

    assert app.api("api_probes: [{id: x, role: anonymous, path: /x, expect: {status: 429}}]").exit_code == 0
    assert len(app.server.requests) == 1


def test_reads_run_side_by_side_but_no_more_than_asked(app):
    together, lock, in_flight, peaks = threading.Barrier(4, timeout=20), threading.Lock(), set(), []

    @app.server.on("GET /api/x")
    def meet(request):
        with lock:
            in_flight.add(id(request))
            peaks.append(len(in_flight))
        together.wait()
        with lock:
            in_flight.remove(id(request))
        return 200

    probes = [{"id": f"p{n}", "role": "anonymous", "path": "/x"} for n in range(12)]
    result = app.api("", "--concurrency", "4", api_probes=probes)

    assert (result.exit_code, max(peaks)) == (0, 4)
    assert [row["id"] for row in result.rows] == [probe["id"] for probe in probes]


def test_rate_per_second_spaces_requests_out(app):
    arrivals = []
    app.server.on("GET /api/x", lambda _: arrivals.append(time.monotonic()) or 200)
    started = time.monotonic()
    app.api(
        api_probes=[{"id": f"p{n}", "role": "anonymous", "path": "/x"} for n in range(6)],
        defaults={"rate_per_second": 10},
    )

    assert len(arrivals) == 6
    assert max(arrivals) - started >= 0.5


@pytest.fixture
def tls_site(cli):
    """A server under a private CA that asks for a client certificate."""
    authority = trustme.CA()
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.configure_trust(context)
    context.verify_mode = ssl.CERT_REQUIRED
    client = authority.issue_cert("client.example.test")
    authority.cert_pem.write_to_path(cli.folder / "ca.pem")
    client.cert_chain_pems[0].write_to_path(cli.folder / "client.pem")
    client.private_key_pem.write_to_path(cli.folder / "client.key")
    with Server(context) as site:
        site.on("GET /x", 200)
        yield site


CLIENT = {"client_cert": "client.pem", "client_key": "client.key"}


@pytest.mark.parametrize(
    ("tls", "passes"),
    [
        ({"ca_file": "ca.pem", **CLIENT}, True),
        ({"verify": False, **CLIENT}, True),
        (CLIENT, False),
        ({"ca_file": "ca.pem"}, False),
    ],
)
def test_a_private_ca_and_a_client_certificate(app, tls_site, tls, passes):
    row = app.api(
        "api_probes: [{id: x, role: anonymous, path: /x}]", defaults={"api_base": tls_site.url, "tls": tls}
    ).row("x")

    assert (row["status"] == "PASS", bool(tls_site.requests)) == (passes, passes)
    assert passes or "defaults.tls" in row["reason"]


@pytest.mark.parametrize(("no_proxy", "proxied"), [("", True), ("example.test, 127.0.0.1", False)])
def test_proxy_variables(app, other_server, no_proxy, proxied):
    for server in (app.server, other_server):
        server.on("GET /api/x", 200)
    app.env |= {"HTTP_PROXY": other_server.url, "NO_PROXY": no_proxy}

    assert app.api("api_probes: [{id: x, role: anonymous, path: /x}]").exit_code == 0
    assert [each.target for each in other_server.requests] == ([f"{app.server.url}/api/x"] if proxied else [])
    assert bool(app.server.requests) != proxied


def test_a_dead_proxy_is_named_without_its_password(app):
    port = free_port()
    app.env["HTTP_PROXY"] = f"http://user:proxy-password@127.0.0.1:{port}"
    result = app.api("api_probes: [{id: x, role: anonymous, path: /x}]")

    assert f"through the proxy 127.0.0.1:{port}" in result.row("x")["reason"]
    assert "proxy-password" not in result.everything


def test_printing_never_crashes_on_a_console_that_is_not_utf8(app):
    app.profile("api_probes: [{id: Zürich 東京, role: anonymous, path: /東京}]")
    plain = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "PYTHONIOENCODING": "ascii"}
    result = app.cli.finish(app.cli.start("api", "--config", "profile.yaml", "--run-dir", "run", env=plain))

    assert (result.exit_code, result.status("Zürich 東京")) == (2, "FAIL")
    assert "Traceback" not in result.stderr
