"""What browsers and curl make of real servers' habits, we make of them too."""

import asyncio
import gzip
import socket
import ssl
import threading
import time
import zlib

import httpx
import pytest
import trustme
from support.server import DROP, Reply, Server

from e2e_verification.drivers.http.bodies import save_body
from e2e_verification.drivers.http.cookies import new_jar, store_cookies, stored_cookies
from e2e_verification.drivers.http.retry import seconds_to_wait
from e2e_verification.drivers.http.transport import Transports, proxy_for

ONE_PROBE = "api_probes: [{id: x, role: anonymous, path: /x, follow_redirects: true}]"
TEXT = b"Hello" * 500_000


@pytest.mark.parametrize(
    ("encoding", "pack"),
    [
        ("None", bytes),
        ("deflate", zlib.compress),
        ("deflate", lambda text: zlib.compress(text, wbits=-15)),
        ("gzip, GZIP", lambda text: gzip.compress(gzip.compress(text))),
        ("deflate, identity, gzip", lambda text: gzip.compress(zlib.compress(text))),
        ("gzip", lambda text: gzip.compress(text[:1_000_000]) + gzip.compress(text[1_000_000:]) + b"\0\0"),
    ],
)
def test_content_encodings(app, encoding, pack):
    app.server.on("GET /api/x", Reply(200, pack(TEXT), {"content-encoding": encoding}))
    expect = {"text": {"matches": "^HelloHello", "length": len(TEXT)}}

    assert app.api(api_probes=[{"id": "x", "role": "anonymous", "path": "/x", "expect": expect}]).exit_code == 0


def test_a_server_that_takes_one_request_a_connection_without_saying_so(app):
    connection = threading.local()  # The server has a thread for each.

    def once(answer):
        def reply(_):
            used, connection.used = hasattr(connection, "used"), True
            return DROP if used else answer

        return reply

    app.server.on("GET /api/x", once(Reply(302, headers={"location": "/api/y"})))
    app.server.on("GET /api/y", once(Reply(302, headers={"location": "/api/z"})))
    app.server.on("GET /api/z", once(200))

    assert app.api(ONE_PROBE).exit_code == 0
    assert len(app.server.seen("GET /api/x")) == 1


def test_a_hosts_second_address_is_tried_while_the_first_is_silent(app, monkeypatch):
    app.server.on("GET /api/x", 200)
    addresses = [(socket.AF_INET, socket.SOCK_STREAM, 6, "", ("127.0.0.1", port)) for port in (0, app.server.port)]
    connect = asyncio.SelectorEventLoop.sock_connect

    async def silent_at_first(loop, sock, address):
        await (connect(loop, sock, address) if address[1] else asyncio.Event().wait())

    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: addresses)
    monkeypatch.setattr(asyncio.SelectorEventLoop, "sock_connect", silent_at_first)
    base = f"http://localhost:{app.server.port}/api"

    assert app.api(ONE_PROBE, defaults={"api_base": base}).exit_code == 0


@pytest.mark.parametrize(
    ("attributes", "is_kept"),
    [
        ("Domain=target", True),
        ("domain=.TARGET; Path=/", True),
        ("Version=1; Comment=x", True),
        ('Version="1"; Port=9', True),
        ("Max-Age=3600.5", True),
        ("Max-Age=0", False),
        ("Expires=Thu, 01 Jan 1970 00:00:00 GMT", False),
        ("Domain=other", False),
        ("Path=/other", False),
        ("Secure", False),
    ],
)
def test_cookie_attributes(attributes, is_kept):
    jar, url = new_jar(), httpx.URL("http://target:8000/x")
    store_cookies(jar, url, httpx.Headers({"set-cookie": f"sid=a1; {attributes}"}))

    assert stored_cookies(jar, url) == ("sid=a1" if is_kept else "")


@pytest.mark.parametrize(
    ("own", "sent"),
    [
        ({}, "sid=session-1; flash=Créé; utf=Ã©Ã\xa0x"),
        ({"Cookie": "locale=de"}, "sid=session-1; flash=Créé; utf=Ã©Ã\xa0x; locale=de"),
        ({"Cookie": "sid=forged"}, "flash=Créé; utf=Ã©Ã\xa0x; sid=forged"),
        ({"Cookie": ""}, ""),
    ],
)
def test_cookies_go_back_byte_for_byte_beside_the_checks_own(app, own, sent):
    cookies = ["sid=session-1", "flash=Créé", "utf=Ã©Ã\xa0x"]  # The server writes and reads headers as Latin-1.
    app.server.on(
        "GET /api/me", lambda r: Reply(200, {"login": "boss"}, {"set-cookie": cookies}) if app.who(r) else 401
    )
    app.server.on("GET /api/x", 200)

    assert app.api(api_probes=[{"id": "x", "role": "boss", "path": "/x", "headers": own}]).exit_code == 0
    assert set(app.server.seen("GET /api/x")[0].headers["cookie"].split("; ")) == set(sent.split("; "))


def test_the_curl_line_has_the_checks_cookie_beside_the_sessions(app):
    app.server.on("GET /api/me", lambda r: Reply(200, {"login": "boss"}, {"set-cookie": "a=1"}) if app.who(r) else 401)
    row = app.api("api_probes: [{id: x, role: boss, path: /x, headers: {Cookie: locale=de}}]").row("x")

    assert '-b "${COOKIES}; locale=de"' in row["curl"]


@pytest.mark.parametrize(
    "disposition",
    ["filename=\"EUR.csv\"; filename*=UTF-8''%E2%82%AC.csv", "filename*=utf-8''%E2%82%AC.csv; filename=EUR.csv"],
)
def test_the_extended_file_name_wins(tmp_path, disposition):
    headers = {"content-disposition": f"attachment; {disposition}"}
    response = httpx.Response(200, headers=headers, stream=httpx.ByteStream(b"a"))

    assert asyncio.run(save_body(response, httpx.URL("http://target/x"), tmp_path / "file", 1)).name == "€.csv"


@pytest.mark.parametrize(
    ("method", "status", "then"), [("PUT", 301, "PUT"), ("POST", 301, "GET"), ("PUT", 302, "GET"), ("PUT", 303, "GET")]
)
def test_the_method_after_a_redirect(app, method, status, then):
    app.server.on(f"{method} /api/x", Reply(status, headers={"location": "/api/y"}))
    probe = {"id": "x", "role": "anonymous", "method": method, "path": "/x", "body": [1], "follow_redirects": True}
    app.api(api_probes=[probe], risks=[{"path": "/api/*", "method": method, "risk": "read-only"}])

    assert [(each.method, each.body) for each in app.server.seen(".* /api/y")] == [(then, b"[1]" * (then == "PUT"))]


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="the zone cannot be changed here")
def test_a_retry_after_date_without_a_zone_is_gmt():
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("TZ", "KST-9")
            time.tzset()
            assert 3000 < seconds_to_wait(time.asctime(time.gmtime(time.time() + 3600)), 0) <= 3600
    finally:
        time.tzset()


def test_a_star_anywhere_in_no_proxy_names_every_host():
    environ = {"HTTP_PROXY": "http://proxy.test", "NO_PROXY": "localhost, *"}

    assert proxy_for(httpx.URL("http://target.test"), environ) is None


def test_a_proxys_407_is_not_the_targets_refusal(app, other_server):
    other_server.on("GET /api/x", 407)
    app.env["HTTP_PROXY"] = other_server.url
    row = app.api("api_probes: [{id: x, role: anonymous, path: /x, expect: {status: 4xx}}]").row("x")

    assert row["status"] == "BLOCKED"
    assert "407 Proxy Authentication Required, through the proxy" in row["reason"]


@pytest.fixture
def private_site(cli, monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(cli.folder / "ca.pem")
    with Server(context) as site:
        site.on("GET /x", 200)
        yield site


@pytest.mark.parametrize(("file", "status"), [("ca.pem", "PASS"), ("missing.pem", "BLOCKED")])
def test_ssl_cert_file_from_an_env_file(app, private_site, file, status):
    app.cli.write("ci.env", f"SSL_CERT_FILE={file}\n")
    row = app.api(ONE_PROBE, "--env-file", "ci.env", defaults={"api_base": private_site.url}).row("x")
    doctor = app.cli("doctor", "--config", "profile.yaml", "--env-file", "ci.env", env=app.env)

    assert row["status"] == status
    for said in (row.get("reason") or "", doctor.output):
        assert ("SSL_CERT_FILE names missing.pem" in said) == (status == "BLOCKED")


def test_certificates_are_held_to_the_same_rules_on_every_python(monkeypatch):
    strict = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    strict.verify_flags |= ssl.VERIFY_X509_STRICT
    monkeypatch.setattr(ssl, "create_default_context", lambda **_: strict)

    assert not Transports(None, str, {}).ssl_context.verify_flags & ssl.VERIFY_X509_STRICT


def follow(app, link, path="${link}"):
    app.server.on("GET /api/first", {"link": link})
    steps = [{"id": "first", "path": "/first", "capture": {"link": "$.link"}}, {"id": "next", "path": path}]
    app.profile(scenarios=[{"id": "s", "role": "anonymous", "steps": steps}], vars={"written": "/notes/7"})
    app.workflow({"id": "s", "harness": "scenarios"})
    return app.run().row("s/next"), [each.target for each in app.server.requests[1:]]


@pytest.mark.parametrize(
    ("link", "path", "sent"),
    [
        ("{url}/api/notes?page=2&q=a%2Fb", "${link}", "/api/notes?page=2&q=a%2Fb"),
        ("/files/7", "${link}", "/files/7"),
        ("/api/notes/7", "${link}/comments", "/api/notes/7/comments"),
        ("7", "${link}", "/api/7"),
        ("7", "${written}", "/api/notes/7"),
        ("/admin", "/notes/${link}", "/api/notes/%2Fadmin"),
    ],
)
def test_a_captured_link_is_followed(app, link, path, sent):
    assert follow(app, link.format(url=app.server.url), path)[1] == [sent]


@pytest.mark.parametrize("link", ["{other}/x", "//127.0.0.1:{port}/x", "?page=2", "notes/7"])
def test_a_link_to_another_origin_or_without_a_root_is_not_sent(app, other_server, link):
    row, sent = follow(app, link.format(other=other_server.url, port=other_server.port))

    assert (row["status"], sent, other_server.requests) == ("BLOCKED", [], [])
