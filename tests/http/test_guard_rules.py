"""The guard's decisions, one by one. test_guard.py shows from the server's side that they are obeyed."""

import httpx
import pytest

from e2e_verification.documents.models.profile import RiskRule
from e2e_verification.documents.risk import Risk
from e2e_verification.drivers.errors import Blocked, Stopped
from e2e_verification.drivers.guard import Dropped, Guard, Outgoing, UndeclaredOrigin, Unpermitted, effective_method
from e2e_verification.drivers.permit import Permit, Ticket
from e2e_verification.evidence.journal.events import Effect

BASE, CDN, IDP = "http://app.test:80", "http://cdn.test:80", "http://idp.test:80"
READ, DOWNLOAD, WRITE, DESTROY, SEND = Risk
EVERY = frozenset(Risk)


def guard(*rules, allow_risks=None):
    return Guard([RiskRule.model_validate(rule) for rule in rules], str, {BASE}, {CDN}, allow_risks)


def lookup_of(**values):
    def lookup(name):
        if name not in values:
            raise Blocked(f"{name} is not set")
        return values[name]

    return lookup


def permit(*risks, **keys):
    return Permit(frozenset(risks), lambda ticket: None, **keys)


def admit(guard, permit, line, origin=BASE, **keys):
    method, path = line.split()
    return guard.admit(Outgoing(method, httpx.URL(origin + path), **keys), permit, seconds=1)


def class_of(line, *rules, **keys):
    """The one class without which the request is stopped."""

    def is_stopped(risks):
        try:
            admit(guard(*rules), permit(*risks), line, **keys)
        except Stopped:
            return True
        return False

    assert not is_stopped(EVERY)
    return next((risk for risk in Risk if is_stopped(EVERY - {risk})), READ)


@pytest.mark.parametrize(
    ("line", "declared", "expected"),
    [
        ("GET /x", None, READ),
        ("HEAD /x", None, READ),
        ("OPTIONS /x", None, READ),
        ("POST /x", None, WRITE),
        ("PURGE /x", None, WRITE),
        ("WS /x", None, WRITE),
        ("DELETE /x", None, DESTROY),
        ("GET /x", WRITE, WRITE),
        ("POST /x", READ, READ),
        ("POST /x", SEND, SEND),
        ("PUT /x", READ, WRITE),
        ("DELETE /x", WRITE, DESTROY),
    ],
)
def test_the_class_by_method_and_by_what_the_check_declares(line, declared, expected):
    assert class_of(line, declared=declared) is expected


@pytest.mark.parametrize(
    ("line", "rule", "expected"),
    [
        ("POST /search", {"method": "POST", "path": "/search", "risk": "read-only"}, READ),
        ("POST /search/", {"path": "/search/", "risk": "read-only"}, READ),
        ("POST /a/search", {"path": "**/search", "risk": "read-only"}, READ),
        ("PUT /search", {"method": "POST", "path": "/search", "risk": "read-only"}, WRITE),
        ("POST /other", {"path": "/search", "risk": "read-only"}, WRITE),
        ("POST /a/b/search", {"path": "/*/search", "risk": "read-only"}, WRITE),
        # A rule that lowers must fit every reading of the path; one that raises, any.
        ("POST /SEARCH", {"path": "/search", "risk": "read-only"}, WRITE),
        ("POST /search/a%2F..%2F..%2Fwipe", {"path": "/search/*", "risk": "read-only"}, WRITE),
        ("POST /exports/a%2Fb", {"path": "/exports/*", "risk": "download"}, WRITE),
        ("GET /exports/a%2Fb", {"path": "/exports/*", "risk": "download"}, DOWNLOAD),
        ("GET /Unsubscribe;a=b", {"path": "/unsubscribe", "risk": "write"}, WRITE),
    ],
)
def test_the_class_by_rule(line, rule, expected):
    assert class_of(line, rule) is expected


def test_the_first_rule_that_fits_counts():
    assert class_of("POST /a", {"path": "/a", "risk": "external-send"}, {"risk": "read-only"}) is SEND


@pytest.mark.parametrize(("risk", "expected"), [("external-send", SEND), ("destructive", DESTROY), ("write", READ)])
def test_a_check_lowers_a_plain_post_only(risk, expected):
    assert class_of("POST /a", {"path": "/a", "risk": risk}, declared=READ) is expected


@pytest.mark.parametrize(
    ("path", "body", "expected"),
    [
        ("/q", b'{"op": "read"}', READ),
        ("/q", b'{"op": "wipe"}', WRITE),
        ("/q", b"op=read", WRITE),
        ("/x", b'{"op": "read"}', WRITE),
    ],
)
def test_a_rule_on_the_body(path, body, expected):
    assert (
        class_of(f"POST {path}", {"path": "/q", "json": {"$.op": "read"}, "risk": "read-only"}, body=body) is expected
    )


def test_a_stopped_request_is_told_its_class_and_the_rule_that_would_allow_it():
    with pytest.raises(Stopped, match="write by its method") as stopped:
        admit(guard(), permit(), "POST /x?secret=1")
    assert '{method: POST, path: "/x", risk: read-only}' in stopped.value.request.advice
    with pytest.raises(Stopped, match="write by the rule at"):
        admit(guard({"risk": "write"}), permit(), "GET /x")


def test_a_drop_rule_holds_whatever_the_permit():
    with pytest.raises(Dropped):
        admit(guard({"path": "/track", "drop": True}), permit(*Risk), "POST /track")


def test_a_write_that_a_crawl_has_met_is_dropped_from_then_on_and_no_other():
    crawling = guard({"path": "/track", "risk": "write"})
    crawling.drop(Unpermitted("POST", "/track", WRITE))

    with pytest.raises(Dropped):
        admit(crawling, permit(*Risk), "POST /track")
    assert admit(crawling, permit(WRITE), "POST /orders")


def test_origins():
    anything, logging_in = permit(*Risk), permit(login_origins={IDP})

    assert admit(guard(), anything, "GET /x", CDN) is None
    assert admit(guard(), logging_in, "POST /x", IDP, login=True) is None
    with pytest.raises(UndeclaredOrigin, match="allowed_origins"):
        admit(guard(), anything, "GET /x", IDP)
    with pytest.raises(UndeclaredOrigin, match="the login's `origins`"):
        admit(guard(), anything, "POST /x", IDP, login=True)
    for keys in ({}, {"login": True}):
        with pytest.raises(Stopped, match="for reads only"):
            admit(guard(), anything, "POST /x", CDN, **keys)


def test_a_mutation_is_journaled_before_it_is_let_out_and_a_download_is_not():
    journaled = []
    holder = Permit(EVERY, journaled.append)
    ticket = admit(guard({"path": "/export", "risk": "download"}), holder, "POST /x")

    assert admit(guard({"path": "/export", "risk": "download"}), holder, "GET /export") is None
    assert journaled == holder.tickets == [ticket]
    assert (ticket.risk, ticket.effect) == (WRITE, Effect.UNKNOWN)


def test_without_a_journal_no_mutation_is_let_out():
    holder = Permit(EVERY)
    with pytest.raises(Stopped, match="journal"):
        admit(guard(), holder, "POST /x")

    assert holder.tickets == []


def test_a_removal_may_write_or_delete_under_its_writes_class_but_send_nothing():
    only_writes = guard({"path": "/mail", "risk": "external-send"}, allow_risks=frozenset({WRITE}))

    assert admit(only_writes, permit(WRITE, undoing=True), "DELETE /x").risk is DESTROY
    for holder, line in [(permit(WRITE, undoing=True), "POST /mail"), (permit(DOWNLOAD, undoing=True), "DELETE /x")]:
        with pytest.raises(Stopped, match="does not have"):
            admit(only_writes, holder, line)


def test_allow_risks_is_above_the_permit_and_never_stops_a_read():
    strict = guard(allow_risks=frozenset())

    assert admit(strict, permit(), "GET /x") is None
    with pytest.raises(Stopped, match="allow_risks"):
        admit(strict, permit(WRITE), "POST /x")


def test_a_program_needs_its_class_too():
    with pytest.raises(Stopped, match="class write"):
        guard().admit_action(WRITE, permit(DOWNLOAD), seconds=1)


@pytest.mark.parametrize(
    ("method", "override", "expected"),
    [("GET", "delete", "DELETE"), ("POST", "GET", "POST"), ("DELETE", "PUT", "DELETE"), ("GET", None, "GET")],
)
def test_an_override_header_can_only_make_a_method_graver(method, override, expected):
    assert effective_method(method, httpx.Headers({"X-HTTP-Method-Override": override} if override else {})) == expected


@pytest.mark.parametrize(
    ("statuses", "expected"),
    [
        ((), "not-sent"),
        ((201,), "done"),
        ((303,), "done"),
        ((403,), "refused"),
        ((403, 200), "done"),
        ((200, 500), "unknown"),
    ],
)
def test_what_became_of_a_checks_mutations(statuses, expected):
    holder = Permit(tickets=[Ticket(WRITE, 0) for _ in statuses])
    for ticket, status in zip(holder.tickets, statuses, strict=True):
        ticket.mark_answered(status)

    assert holder.effect == expected


def test_a_rule_whose_value_is_missing_stops_what_it_might_take_but_not_a_login():
    uncertain = Guard([RiskRule(path="/t/${tenant}/purge", risk=DESTROY)], lookup_of(), {BASE}, set())

    with pytest.raises(Stopped, match="tenant is not set"):
        admit(uncertain, permit(*EVERY), "GET /t/7/purge")
    assert admit(uncertain, permit(), "GET /other") is None
    assert admit(uncertain, permit(), "POST /t/7/purge", login=True) is None


def test_a_plan_learns_the_class_that_a_rule_gives():
    ruled = guard({"path": "/export", "risk": "download"})

    assert [ruled.class_of(Outgoing("GET", httpx.URL(BASE + path))).risk for path in ("/export", "/other")] == [
        DOWNLOAD,
        READ,
    ]


def test_an_origin_is_a_base_only_while_it_is_lent_and_a_readable_one_gets_no_write():
    guarded = guard()
    with guarded.with_base(IDP), guarded.with_base(BASE):
        assert admit(guarded, permit(WRITE), "POST /x", IDP)

    assert admit(guarded, permit(WRITE), "POST /x")
    with pytest.raises(UndeclaredOrigin):
        admit(guarded, permit(), "GET /x", IDP)
    guarded.allow_reading(IDP)
    assert admit(guarded, permit(), "GET /x", IDP) is None
    with pytest.raises(Stopped, match="for reads only"):
        admit(guarded, permit(WRITE), "POST /x", IDP)


def test_a_rule_takes_the_path_of_each_role_and_no_other():
    roles = [lookup_of(tenant="a"), lookup_of(tenant="b")]
    ruled = Guard([RiskRule(path="/${tenant}/purge", risk=DESTROY)], lookup_of(), {BASE}, set(), None, roles)

    assert [ruled.class_of(Outgoing("GET", httpx.URL(BASE + f"/{tenant}/purge"))).risk for tenant in "abc"] == [
        DESTROY,
        DESTROY,
        READ,
    ]
    assert admit(ruled, permit(DESTROY), "GET /a/purge")


def test_a_rule_whose_body_lacks_a_value_stops_only_its_own_path():
    rule = RiskRule.model_validate({"path": "/${api}", "json": {"$.op": "${op}"}, "risk": "destructive"})
    uncertain = Guard([rule], lookup_of(api="rpc"), {BASE}, set())

    with pytest.raises(Stopped, match="op is not set"):
        admit(uncertain, permit(*EVERY), "POST /rpc", body=b"{}")
    assert admit(uncertain, permit(WRITE), "POST /other", body=b"{}")


def test_a_rule_that_raises_a_get_raises_its_head_and_nothing_else():
    raising, dropping = {"method": "GET", "path": "/x", "risk": "write"}, {"method": "GET", "path": "/x", "drop": True}

    assert [class_of(f"{method} /x", raising) for method in ("HEAD", "OPTIONS")] == [WRITE, READ]
    assert class_of("HEAD /x", dropping) == READ


@pytest.mark.parametrize("path", ["${web_base}/a/export", "**/export"])
def test_a_rules_path_may_start_with_a_base_or_a_wildcard(path):
    ruled = Guard([RiskRule(path=path, risk=DOWNLOAD)], lookup_of(web_base=BASE), {BASE}, set())

    assert [ruled.class_of(Outgoing("GET", httpx.URL(BASE + each))).risk for each in ("/a/export", "/a/list")] == [
        DOWNLOAD,
        READ,
    ]
