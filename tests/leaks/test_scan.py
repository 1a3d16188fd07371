"""The leak scan: each way of finding a leak that nobody listed, and each reason not to trust its silence."""

import json
from collections import Counter

import pytest
from graphql import build_schema, graphql_sync
from support.server import DROP, Reply


def page(*links, more=""):
    return "<h1>Notes</h1><p>Some words</p>" + "".join(f'<a href="{each}">link</a>' for each in links) + more


def test_a_healthy_site_passes_with_its_control_and_gets_only_reads(site):
    result = site.scan()

    assert result.run["status"] == "PASS" and result.run["private_not_checked"] == []
    assert result.row("private/pier")["proven_by"][0]["request"] == "GET /api/notes"
    assert result.row("leak-scan")["measurements"]["addresses_searched"] >= 3
    assert {each.method for each in site.server.requests} == {"GET"}


def test_a_plain_surface_is_fetched_once_for_each_role_however_many_texts(site):
    site.profile["private"] += [{"id": f"n{at}", "text": f"Text number {at}", "allow": ["boss"]} for at in range(5)]
    site.describe("/notes", "/stats")
    site.for_members("GET /api/stats", {"n": 1})
    site.routes("/api/stats")

    site.scan()

    counts = Counter((each.target, each.headers.get("x-user")) for each in site.server.seen("GET /api/(stats|notes.*)"))
    assert counts["/api/stats", "bob"] == 1 and max(counts.values()) == 1


@pytest.mark.parametrize(
    "route",
    [
        "/api/notes/{note_id}/history",
        "/api/notes/<int:pk>/history",
        "GET /api/notes/:id/history(.:format) notes#history",
        r"^api/notes/(?P<pk>\d+)/history$",
    ],
)
def test_ids_found_beside_the_text_go_into_listed_routes(site, route):
    site.routes("# routes", "", route)
    site.for_members(r"GET /api/notes/(\d+)/history", lambda request: [site.notes.get(int(request.groups[0]), {})])

    assert site.hits(site.scan()) == {("bob", "GET /api/notes/{id}/history")}


def test_ids_go_into_query_parameters_of_a_description(site):
    parameters = [{"name": "noteId", "in": "query", "schema": {"type": "integer"}}]
    site.describe("/notes", **{"/print": {"get": {"parameters": parameters}}})
    site.for_members("GET /api/print", lambda request: site.notes.get(int(request.query.get("noteId", 0)), {}))

    assert site.hits(site.scan()) == {("bob", "GET /api/print")}


def test_vars_fill_a_route_with_several_parameters(site):
    site.entry["vars"] = {"team": "red", "note_id": 7}
    site.routes("/api/teams/{team}/notes/{note_id}/raw")
    site.for_members("GET /api/teams/red/notes/7/raw", site.notes[7])

    assert site.hits(site.scan()) == {("bob", "GET /api/teams/{id}/notes/{id}/raw")}


def searching(site, name):
    return lambda request: {
        "for": request.query.get(name),
        "items": [each for each in site.notes.values() if (request.query.get(name) or "\0") in each["title"]],
    }


@pytest.mark.parametrize("way", ["form", "description", "recording", "guess", "guess-singly"])
def test_a_search_is_asked_for_half_of_the_text(site, way):
    name = "search" if "guess" in way else "needle" if way == "form" else "keywords"
    answer = searching(site, name)
    site.for_members(
        "GET /api/find", lambda request: 400 if way == "guess-singly" and len(request.query) > 1 else answer(request)
    )
    if way == "form":
        site.for_members("GET /", page(more=f'<form action="/api/find"><input name="{name}"></form>'))
    elif way == "description":
        site.describe(**{"/find": {"get": {"parameters": [{"name": name, "in": "query"}]}}})
    elif way == "recording":
        request = {"method": "GET", "url": f"https://staging.example.test/api/find?{name}=x", "headers": []}
        site.cli.write("session.har", json.dumps({"log": {"entries": [{"request": request}]}}))
        site.profile["surfaces"] = {"har": "session.har"}
    else:
        site.routes("/api/find")

    result = site.scan()

    assert site.hits(result) == {("bob", "GET /api/find")}
    assert "Sale" not in result.everything
    assert not any("pier" in each.target for each in site.server.requests)


def test_a_search_that_only_echoes_is_no_hit(site):
    site.routes("/api/find?q={q}")
    site.for_members("GET /api/find", lambda request: {"nothing for": request.query.get("q")})

    assert site.scan().run["status"] == "PASS"
    assert any(each.query.get("q") == "Sale of the" for each in site.server.seen("GET /api/find"))


@pytest.mark.parametrize(
    "link",
    [
        '<a href="/print/7/">print</a>',
        '<script type="application/json">{"menu": [{"url": "\\/print\\/7\\/"}]}</script>',
        '<div data-props="{&quot;url&quot;: &quot;/print/7/&quot;}"></div>',
    ],
)
def test_what_only_an_allowed_role_is_linked_to_is_tried_by_the_others(site, link):
    site.for_members("GET /", lambda request: page(more=link if request.headers["x-user"] == "alice" else ""))
    site.for_members("GET /print/7/", page(more=site.text))

    assert site.hits(site.scan()) == {("bob", "GET /print/{id}/")}


def test_a_link_that_differs_only_in_its_query_is_tried(site):
    site.for_members("GET /", lambda request: page("/?tab=archive", more=site.text if request.query else ""))

    assert site.hits(site.scan()) == {("bob", "GET /")}


def paged(style, last, text):
    def answer(request):
        query = request.query
        at = (
            int(query.get("offset", 0)) // 10
            if style == "offset"
            else int(query.get("cursor" if style == "cursor" else "page", 1)) - 1
        )
        items, more = [{"event": text if at == last else f"{at}-{each}"} for each in range(10)], at < last
        url = f"/api/feed?page={at + 2}"
        return {
            "header": Reply(200, items, {"link": f'<{url}>; rel="next"'} if more else {}),
            "next": {"items": items, "next": url if more else None},
            "total": {"items": items, "total": 10 * last + 10},
            "offset": {"items": items, "offset": at * 10, "total": 10 * last + 10},
            "cursor": {"items": items, "next_cursor": str(at + 2) if more else None},
            "bare": items if at <= last else [],
            "html": page(*[url] * more, more=str(items)),
        }[style]

    return answer


@pytest.mark.parametrize("style", ["header", "next", "total", "offset", "cursor", "bare", "html"])
def test_every_page_of_a_list_is_read(site, style):
    site.routes("/api/feed")
    site.for_members("GET /api/feed", paged(style, 5, site.text))

    assert site.hits(site.scan()) == {("bob", "GET /api/feed")}


def test_a_list_past_the_bound_is_named(site):
    site.routes("/api/feed")
    site.profile["defaults"]["leak_scan"] = {"max_list_pages": 3}
    site.for_members("GET /api/feed", paged("next", 900, site.text))

    notes = site.scan().row("leak-scan")["notes"]

    assert any("max_list_pages" in note and "/feed" in note for note in notes)
    assert max(int(each.query.get("page", 1)) for each in site.server.seen("GET /api/feed")) == 3


def test_what_may_act_is_never_requested_and_is_named(site):
    site.routes("/api/notes/{id}/delete", "/api/notes/{id}/publish", "/api/notes/{id}/ping")
    site.profile["risks"] = [{"path": "/api/notes/*/ping", "risk": "external-send"}]
    site.for_members(
        "GET /", page("/logout", more=f'<li>{site.text}<a href="/notes/7/x" data-method="delete">x</a></li>')
    )

    notes = " ".join(site.scan().row("leak-scan")["notes"])

    assert not site.server.seen(".*/(delete|publish|ping|logout|x)")
    assert all(word in notes for word in ("delete", "publish", "ping", "logout"))


def test_an_export_is_searched_only_by_a_step_that_holds_download(site):
    site.routes("/api/notes.csv")
    site.profile["risks"] = [{"path": "/api/*.csv", "risk": "download"}]
    site.for_members("GET /api/notes.csv", Reply(200, site.text.encode(), {"content-type": "text/csv"}))

    without = site.scan()
    assert not site.server.seen("GET /api/notes.csv")
    assert any("notes.csv" in note and "download" in note for note in without.row("leak-scan")["notes"])

    assert site.hits(site.scan(risk="download", approval="exports")) == {("bob", "GET /api/notes.csv")}


@pytest.mark.parametrize(("body", "status"), [({"versions": 3}, "REVIEW"), ({"items": []}, "PASS")])
def test_an_address_that_opens_while_the_objects_others_are_closed_is_review(site, body, status):
    site.routes("/api/notes/{id}/stats")
    site.for_members(r"GET /api/notes/(\d+)/stats", body)

    result = site.scan()

    assert result.run["status"] == status
    assert site.hits(result, "REVIEW") == ({("bob", "GET /api/notes/{id}/stats")} if status == "REVIEW" else set())


def test_a_mistyped_text_is_unproven_and_a_seen_at_that_lacks_it_blocks(site):
    site.entry["text"] = "Sale of the south pier"
    unproven = site.scan().row("private/pier")
    site.entry["seen_at"] = {"role": "alice", "path": "/notes/7"}
    blocked = site.scan().row("private/pier")

    assert (unproven["status"], unproven["reason_code"]) == ("REVIEW", "unproven") and "seen_at" in unproven["reason"]
    assert (blocked["status"], blocked["reason_code"]) == ("BLOCKED", "control-failed")


@pytest.mark.parametrize("answer", [DROP, Reply(429, headers={"retry-after": "0"})])
def test_an_address_without_an_answer_is_no_absence(site, answer):
    site.routes("/api/feed")
    site.for_members("GET /api/feed", answer)

    result = site.scan()

    assert result.status("private/pier") == "REVIEW" and "/feed" in result.row("private/pier")["reason"]


def test_a_scan_that_is_cut_short_does_not_pass(site):
    site.profile["defaults"]["leak_scan"] = {"max_pages": 2}
    site.for_members("GET /(x*)", lambda request: page(f"/{request.groups[0]}x"))

    row = site.scan().row("private/pier")

    assert row["status"] == "REVIEW" and "defaults.leak_scan.max_pages" in row["reason"]


def test_a_session_that_cannot_be_shown_to_live_proves_no_absence(site):
    site.server.on("GET /api/me", {"ok": True})

    assert site.scan().row("private/pier")["reason_code"] == "unproven"


def test_a_session_that_dies_during_the_scan_is_renewed_and_its_answers_are_asked_for_again(site):
    tokens, logins = {}, Counter()

    def log_in(request):
        logins[name := request.json["user"]] += 1
        tokens[token := f"token-of-{name}-{logins[name]}"] = name
        return {"token": token}

    def feed(request):
        name = tokens.get(token := request.headers.get("authorization", "")[7:])
        if name == "bob" and logins[name] == 1:
            del tokens[token]
            name = None
        return {"items": [site.text] if name else []}  # A stranger gets a success too.

    site.profile["api_login"] = {
        "path": "/login",
        "body": {"user": "${account.id}"},
        "token_path": "token",
        "whoami": {"path": "/me"},
    }
    site.server.on("POST /api/login", log_in)
    site.server.on(
        "GET /api/(me|notes)", lambda request: {} if request.headers.get("authorization", "")[7:] in tokens else 401
    )
    site.server.on("GET /api/feed", feed)
    site.routes("/api/feed")

    assert site.hits(site.scan()) == {("bob", "GET /api/feed")}


SCHEMA = """
interface Node {id: ID!}
type Note implements Node {id: ID!, title: String}
type Event {id: ID!, summary: String}
input Filter {term: String}
type Query {
  mine: [Note], note(id: ID!): Note, node(id: ID!): Node, find(input: Filter): [Note]
  events(first: Int, offset: Int): [Event]
}
type Mutation {deleteNote(id: ID!): Boolean}
"""


@pytest.mark.parametrize("leak", [None, "note", "node", "find", "events"])
def test_graphql_is_asked_by_id_by_search_and_page_by_page(site, leak):
    def answer(request):
        def notes(field):
            found = site.notes.values() if field == leak else site.notes_of(request)
            return [each | {"__typename": "Note"} for each in found]

        events = [{"id": at, "summary": site.text if at == 140 and leak == "events" else "-"} for at in range(150)]
        root = {
            "mine": lambda _: notes("mine"),
            "find": lambda _, input=None: [it for it in notes("find") if input and input["term"] in it["title"]],
            "events": lambda _, first=10, offset=0: events[offset : offset + first],
            **{
                name: lambda _, id, name=name: next((it for it in notes(name) if str(it["id"]) == id), None)
                for name in ("note", "node")
            },
        }
        return graphql_sync(build_schema(SCHEMA), request.json["query"], root).formatted

    site.profile["graphql"] = ["/graphql"]
    site.for_members("POST /api/graphql", answer)

    result = site.scan()

    assert site.hits(result) == ({("bob", f"POST /api/graphql {leak}")} if leak else set())
    assert result.run["status"] == ("FAIL" if leak else "PASS")
    assert not any(b"deleteNote" in each.body for each in site.server.requests)


def test_a_search_by_post_that_a_probe_names_is_given_the_term(site):
    site.profile["api_probes"] = [
        {"id": "s", "role": "alice", "method": "POST", "path": "/find", "body": {"query": "x"}, "risk": "read-only"}
    ]
    site.for_members(
        "POST /api/find", lambda request: [it for it in site.notes.values() if request.json["query"] in it["title"]]
    )

    assert site.hits(site.scan()) == {("bob", "POST /api/find")}


@pytest.mark.parametrize("leaks", [False, True])
def test_a_scenario_scans_for_what_it_has_just_made_and_cleans_up(site, leaks):
    del site.profile["private"]
    site.routes("/api/v1/notes/{id}")
    site.for_members(
        "POST /api/notes", lambda request: site.notes.setdefault(9, {"id": 9, "owner": "alice", **request.json})
    )
    site.for_members("DELETE /api/notes/9", lambda _: site.notes.pop(9))
    site.for_members(
        r"GET /api/v1/notes/(\d+)",
        lambda request: site.notes.get(int(request.groups[0]), 404) if leaks else site.one(request),
    )
    cleanup = {
        "remove": {"method": "DELETE", "path": "/notes/${id}"},
        "verify": {"path": "/notes/${id}", "expect": {"status": 404}},
    }
    create = {
        "id": "create",
        "method": "POST",
        "path": "/notes",
        "body": {"title": "${marker}"},
        "capture": {"id": "$.id"},
        "cleanup": cleanup,
    }
    scan = {"id": "scan", "leak_scan": {"text": "${marker}", "allow": ["alice", "boss"]}}
    site.profile["scenarios"] = [{"id": "note", "role": "alice", "steps": [create, scan]}]

    result = site.run({"id": "s", "harness": "scenarios", "risk": "write", "approval": "w"}, flags=["--approve", "w"])

    assert site.hits(result) == ({("bob", "GET /api/v1/notes/{id}")} if leaks else set())
    assert result.status("note/scan") == ("FAIL" if leaks else "PASS")
    assert 9 not in site.notes and result.status("note/create/cleanup") == "PASS"


def test_a_profile_without_private_has_nothing_to_scan_for(site):
    del site.profile["private"]

    assert site.scan().run["status"] == "BLOCKED" and site.server.requests == []


def test_a_link_that_acts_is_no_next_page(site):
    links = '<a href="/?action=delete&page=1">x</a><a data-confirm="Sure?" href="/?do=8&page=1">y</a>'
    site.for_members("GET /", page("/?page=2", more=links))

    site.scan()

    assert {each.target for each in site.server.seen("GET /") if "page" in each.query} == {"/?page=2"}


@pytest.mark.parametrize("sent", [{"query": {"k": "${env:ALICE_KEY}"}}, {"headers": {"x-feed": "${env:ALICE_KEY}"}}])
def test_one_roles_key_is_never_sent_as_another(site, sent, monkeypatch):
    monkeypatch.setenv("ALICE_KEY", "key-of-alice-0123")
    site.profile["api_probes"] = [{"id": "feed", "role": "alice", "path": "/feed", **sent}]

    result = site.scan()

    assert not site.server.seen("GET /api/feed")
    assert any("credentials of its own" in note for note in result.row("leak-scan")["notes"])


def test_a_text_that_reads_like_an_order_is_searched_for_too(site):
    site.entry["text"] = site.notes[7]["title"] = "Plan to terminate the north pier lease"
    site.routes("/api/find?q={q}")
    site.for_members("GET /api/find", searching(site, "q"))

    assert site.hits(site.scan()) == {("bob", "GET /api/find")}


@pytest.mark.parametrize(("answer", "status"), [("real", "REVIEW"), ("echo", "PASS"), ("closed", "PASS")])
def test_an_object_that_its_text_names_is_review_where_another_role_gets_it(site, answer, status):
    def project(request):
        is_there = answer == "echo" or request.groups[0] == "nightingale"
        is_closed = answer == "closed" and request.headers["x-user"] == "bob"
        return {"name": request.groups[0]} if is_there and not is_closed else 404

    site.entry["text"], site.notes[7] = (
        "Nightingale",
        site.notes[7] | {"title": "Nightingale", "url": "/api/projects/nightingale"},
    )
    site.for_members("GET /api/projects/([^/]+)", project)

    assert site.scan().run["status"] == status


@pytest.mark.parametrize("name", ["71", "board-minutes", "0a1b2c3d-1111-2222-3333-444455556666"])
def test_the_id_in_the_address_of_the_objects_own_page_is_used(site, name):
    site.notes.pop(7)
    site.routes("/pages/{page}/history")
    site.for_members("GET /", lambda request: page(*[f"/pages/{name}"] * (request.headers["x-user"] == "alice")))
    site.only(f"GET /pages/{name}", "alice boss", f"<h1>{site.text}</h1>")
    site.for_members(f"GET /pages/{name}/history", page(more=site.text))

    assert site.hits(site.scan()) == {("bob", "GET /pages/{id}/history")}


def test_the_link_of_an_item_far_down_a_list_is_followed(site):
    site.notes = {at: {"title": "x", "owner": "alice"} for at in range(100, 131)} | {
        7: {"title": site.text, "owner": "alice", "file": "/api/blobs/555"}
    }
    site.for_members("GET /api/blobs/555", {"content": site.text})

    assert site.hits(site.scan()) == {("bob", "GET /api/blobs/{id}")}


def test_the_id_of_the_objects_owner_is_not_its_own(site):
    site.notes[7]["owner_id"] = 1
    site.routes("/api/users/{id}", "/api/users/{id}/notes")
    site.for_members(r"GET /api/users/\d+", {"name": "Alice"})
    site.only("GET /api/users/1/notes", "alice boss", [site.notes[7]])

    assert site.scan().run["status"] == "PASS"


@pytest.mark.parametrize("gap", ["script", "crash", "archive"])
def test_what_could_not_be_looked_into_proves_no_absence(site, gap):
    site.routes("/api/file")
    if gap == "script":
        site.server.on("GET /(?!api).*", '<div id="app"></div><script src="/app.js"></script>')
    elif gap == "crash":
        site.for_members(
            "GET /api/notes/7", lambda request: 500 if request.headers["x-user"] == "bob" else site.notes[7]
        )
    else:
        site.for_members("GET /api/file", Reply(200, b"PK\x03\x04 broken"))

    assert site.scan().row("private/pier")["reason_code"] == "unproven"


def test_half_of_the_text_is_not_stored_with_a_search_that_got_no_answer(site):
    site.routes("/api/find?q={q}")
    site.for_members("GET /api/find", lambda request: DROP if request.query else {})

    result = site.scan()

    assert result.run["status"] == "REVIEW" and "Sale" not in result.everything


def test_links_that_are_no_urls_are_passed_over(site):
    site.routes("/api/feed")
    site.for_members(
        "GET /api/feed", Reply(200, {"items": [1], "next": "http://[bad"}, {"link": '<http://[bad>; rel="next"'})
    )
    site.for_members("GET /", page(f"{site.server.url}//[x/7", "http://[bad?page=2"))

    assert site.scan().run["status"] == "PASS"


def test_a_notice_that_quotes_the_text_on_another_objects_page_does_not_make_that_the_object(site):
    site.for_members("GET /", page("/teams/3/", "/teams/3/settings/"))
    site.for_members("GET /teams/3/", page(more="<p>Open to all members</p>"))
    site.only("GET /teams/3/settings/", "boss", page(more=f"<div>You have just opened {site.text}</div>"))

    assert site.scan().run["status"] == "PASS"
