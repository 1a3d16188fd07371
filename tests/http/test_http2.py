"""HTTP/2 is used where a server offers nothing else, and no write is sent twice to find that out."""

import ssl

import pytest
import trustme
from support.browsing import probes, profile, run_steps
from support.http2 import Http2Server
from support.server import Server

READS = {name: {"path": f"/{name}", "expect": {"json": {"$.path": f"/{name}"}}} for name in "abc"}
WRITE_STEP = {"harness": "api-probes", "risk": "write", "approval": "write"}


def write_to(path):
    return {"method": "POST", "path": path, "body": {}, "cleanup": {"none": "A test server."}}


def offering(cli, *protocols):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(cli.folder / "ca.pem")
    context.set_alpn_protocols(protocols)
    return context


def run(cli, server, step=None, **checks):
    defaults = {"tls": {"ca_file": "ca.pem"}} if server.url.startswith("https") else {}
    document = profile(server, defaults, api_probes=probes(**checks))
    return run_steps(cli, document, step or {"harness": "api-probes"}, approve=["write"] if step else [])


@pytest.mark.parametrize(("tls", "greets"), [(True, False), (False, True), (False, False)])
def test_reads_reach_a_server_with_only_http2(cli, tls, greets):
    with Http2Server(offering(cli, "h2") if tls else None, greets) as server:
        result = run(cli, server, **READS)

    assert (result.exit_code, sorted(server.requests)) == (0, ["GET /a", "GET /b", "GET /c"])


@pytest.mark.parametrize(("tls", "greets", "sent"), [(True, False, 1), (False, True, 1), (False, False, 0)])
def test_a_first_write_goes_in_http2_only_if_http1_cannot_have_been_understood(cli, tls, greets, sent):
    with Http2Server(offering(cli, "h2") if tls else None, greets) as server:
        result = run(cli, server, WRITE_STEP, write=write_to("/notes"))

    assert server.requests == ["POST /notes"] * sent
    assert (result.row("write").get("observed") == "status 200") == bool(sent)


def test_a_write_with_a_garbled_answer_is_not_taken_for_unsent(cli):
    with Http2Server(offering(cli, "h2")) as server:
        result = run(cli, server, WRITE_STEP, write=write_to("/garbled"))

    assert server.requests == ["POST /garbled"]
    assert "not valid HTTP/2" in result.everything
    assert "not-sent" not in result.everything


def test_a_server_that_would_prefer_http2_is_still_asked_in_http1(cli):
    with Server(offering(cli, "h2", "http/1.1")) as server:
        server.on("GET /a", {"path": "/a"})

        assert run(cli, server, a=READS["a"]).exit_code == 0
