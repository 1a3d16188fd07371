"""The class that the guard gives GraphQL, in each way in which a client may send it."""

import json
from urllib.parse import urlencode

import httpx
import pytest

from e2e_verification.documents.models.profile import RiskRule
from e2e_verification.documents.risk import Risk
from e2e_verification.drivers.classing import Outgoing, RefreshRule
from e2e_verification.drivers.guard import Guard

BASE = "http://app.test:80"
READ, _, WRITE, DESTROY, _ = Risk
QUERY, MUTATION = "{orders {id}}", "mutation {wipe}"
BOTH = f"query A {QUERY} mutation B {{wipe}}"
ALL_READ = {"path": "/**", "risk": "read-only"}


def post(body, path="/graphql"):
    return "POST", BASE + path, body if isinstance(body, bytes) else json.dumps(body).encode()


def get(**query):
    return "GET", f"{BASE}/graphql?{urlencode(query)}", b""


def frame(message):
    return "WS", "ws://app.test:80/graphql?token=1", json.dumps(message).encode()


def upload(query):
    operations = json.dumps({"query": query})
    return post(f'--b\r\nContent-Disposition: form-data; name="operations"\r\n\r\n{operations}\r\n--b--\r\n'.encode())


def class_of(request, *rules, declared=None, endpoints=("/graphql",)):
    rules = [each if isinstance(each, RiskRule) else RiskRule.model_validate(each) for each in rules]
    guard = Guard(rules, str, {BASE}, set(), graphql_urls=[httpx.URL(BASE + each) for each in endpoints])
    method, url, body = request
    found = guard.class_of(Outgoing(method, httpx.URL(url), body, declared))
    return "dropped" if found.is_dropped else found.risk


READS = {
    "query": post({"query": QUERY}),
    "the word in a string": post({"query": '{search(text: "mutation {wipe}")}'}),
    "the query of two": post({"query": BOTH, "operationName": "A"}),
    "batch": post([{"query": QUERY}, {"query": QUERY}]),
    "bare": post(QUERY.encode()),
    "beside a parameter": post({"query": QUERY}, "/graphql/?languageCode=en"),
    "get": get(query=QUERY),
    "playground": get(),
    "handshake": ("GET", "ws://app.test:80/graphql?token=1", b""),
    "connection_init": frame({"type": "connection_init", "payload": {"token": "1"}}),
    "subscription": frame({"type": "subscribe", "payload": {"query": "subscription {orders}"}}),
}
MUTATIONS = {
    "mutation": post({"query": MUTATION}),
    "after a comment": post({"query": f"# query\n,, {MUTATION}"}),
    "the mutation of two": post({"query": BOTH, "operationName": "B"}),
    "two without a name": post({"query": BOTH}),
    "another name in the URL": post({"query": BOTH, "operationName": "A"}, "/graphql?operationName=B"),
    "batch": post([{"query": QUERY}, {"query": MUTATION}]),
    "escaped": post(b'{"query": "\\u006dutation {wipe}"}'),
    "the key twice": post(b'{"query": "mutation {wipe}", "query": "{a}"}'),
    "the key in capitals": post({"query": QUERY, "Query": MUTATION}),
    "with a byte-order mark": post(b"\xef\xbb\xbf" + json.dumps({"query": MUTATION}).encode()),
    "in the URL of a query": post({"query": QUERY}, "/graphql?query=%6Dutation{wipe}"),
    "bare": post(b'mutation {wipe(a: "&query={a}&")}'),
    "form": post(urlencode({"query": MUTATION}).encode()),
    "upload": upload(MUTATION),
    "get": get(query=MUTATION),
    "frame": frame({"type": "start", "payload": {"query": MUTATION}}),
}
UNREADABLE = {
    "persisted": post({"extensions": {"persistedQuery": {"sha256Hash": "ab"}}}),
    "persisted by get": get(extensions='{"persistedQuery": {}}'),
    "syntax": post({"query": "{orders"}),
    "in a batch": post([{"query": QUERY}, {"id": "ab"}]),
    "nested without end": post({"query": "{a" * 5000}),
    "compressed": post(b"\x1f\x8b\x08\xff"),
    "a frame's type by POST": post({"type": "ping"}),
    "another frame": frame({"type": "wipe"}),
}


@pytest.mark.parametrize("request_", READS.values(), ids=READS)
def test_a_query_reads(request_):
    assert class_of(request_) is READ


@pytest.mark.parametrize("request_", MUTATIONS.values(), ids=MUTATIONS)
def test_a_mutation_writes_at_any_address_whatever_says_that_it_reads(request_):
    for endpoints in (["/graphql"], []):
        assert class_of(request_, ALL_READ, declared=READ, endpoints=endpoints) is WRITE


@pytest.mark.parametrize("request_", UNREADABLE.values(), ids=UNREADABLE)
def test_what_cannot_be_read_writes_at_an_endpoint(request_):
    assert class_of(request_, ALL_READ) is WRITE


def test_a_query_reads_only_at_an_endpoint():
    paths = ("/other", "/GraphQL", "/graphql;x", "/graphql%2F..%2Forders")

    assert {class_of(post({"query": QUERY}, path)) for path in paths} == {WRITE}
    assert class_of(("DELETE", *post({"query": QUERY})[1:])) is DESTROY
    assert class_of(post({"query": "the mutation of genes"}, "/search"), ALL_READ) is READ


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("mutation {seen __typename}", READ),
        ("mutation {seen wipe}", WRITE),
        ("mutation {seen: wipe}", WRITE),
        ("mutation {seen ...F} fragment F on Mutation {... {purge} ...F}", DESTROY),
        ("mutation {track}", "dropped"),
        ("mutation {track seen}", WRITE),
        ("{rebuild}", WRITE),
    ],
)
def test_a_rule_is_about_each_operation_that_it_names(query, expected):
    rules = [
        {"operation": "seen", "risk": "read-only"},
        {"operation": ["purge"], "risk": "destructive"},
        {"operation": "track", "drop": True},
        {"operation": "rebuild", "risk": "write"},
    ]

    assert class_of(post({"query": query}), *rules) == expected


def test_a_rule_with_json_and_a_refresh_lower_only_their_own_mutation():
    by_json = {"json": {"$.operationName": "Seen"}, "risk": "read-only"}
    refresh = RefreshRule(path="/graphql", method="POST", risk=READ)

    assert class_of(post({"query": "mutation Seen {a}", "operationName": "Seen"}), by_json) is READ
    assert [class_of(post({"query": f"mutation {{{name}}}"}), refresh) for name in ("refreshToken", "renewPlan")] == [
        READ,
        WRITE,
    ]
