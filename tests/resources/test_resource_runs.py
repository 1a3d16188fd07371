"""What a resource does to an application, and which of its faults it finds."""

import threading

import pytest
from support.apps import findings
from support.memos import APPROVE, RUN, leaks
from support.server import DROP

READERS, WRITERS = ["alice", "boss", "auditor"], ["alice", "boss"]
ONE = "/memos/${id}"
VERDICT = {"verdict": {"read": ["boss"], "write": ["boss"], "try": "Approved"}}
FIND = {
    "path": "/memos",
    "query": {"q": "${marker}"},
    "items": "$.data[*]",
    "match": {"$.title": "${canary.title}"},
    "capture": {"id": "$.id"},
    "settle_seconds": 0.05,
}
REST = {
    "id": "memo",
    "owner": "alice",
    "create": {
        "method": "POST",
        "path": "/memos",
        "body": {"title": "${canary.title}"},
        "capture": {"id": "$.data.id"},
    },
    "read": {"path": ONE, "allow": READERS},
    "update": {"method": "PATCH", "path": ONE, "body": {"title": "${canary.new}"}, "allow": WRITERS},
    "delete": {"method": "DELETE", "path": ONE, "allow": WRITERS},
    "fields": VERDICT,
}
FORMS = REST | {
    "create": {
        "path": "/pages/new",
        "from_form": "form",
        "form": {"title": "${canary.title}"},
        "expect": {"status": 303},
        "capture": {"id": {"header": "location", "regex": r"(\d+)$"}},
    },
    "read": {"path": "/pages/${id}", "allow": READERS},
    "update": {"path": "/pages/${id}", "from_form": "form", "form": {"title": "${canary.new}"}, "allow": WRITERS},
    "delete": {"path": "/pages/${id}/delete", "from_form": "form", "allow": WRITERS},
}
GRAPHQL = REST | {
    "create": {
        "graphql": 'mutation {createMemo(input: {title: "${canary.title}", kind: PLAIN}) {... on Memo {id}}}',
        "capture": {"id": "$.data.createMemo.id"},
    },
    "read": {"graphql": "{memo(id: ${id}) {id title verdict}}", "allow": READERS},
    "update": {"graphql": 'mutation {updateMemo(input: {id: ${id}, title: "${canary.new}"}) {id}}', "allow": WRITERS},
    "delete": {"graphql": "mutation {deleteMemo(id: ${id})}", "allow": WRITERS},
}
REPLY = {
    "id": "reply",
    "owner": "alice",
    "parent": "memo",
    "create": {
        "method": "POST",
        "path": "/memos/${memo.id}/replies",
        "body": {"text": "${canary.text}"},
        "capture": {"id": "$.id"},
    },
    "read": {"path": "/memos/${memo.id}/replies/${id}", "allow": READERS},
    "delete": {"method": "DELETE", "path": "/memos/${memo.id}/replies/${id}", "allow": WRITERS},
}
PLAIN = {key: value for key, value in REST.items() if key != "fields"}
ENDPOINT = {"graphql": [{"path": "/graphql"}]}
FAULTS = {
    "read": (("bob", "read"), ("memo/read", "bob")),
    "read-field": (("alice", "read verdict"), ("private/memo/verdict", "alice")),
    "update": (("auditor", "update"), ("memo/update", "auditor")),
    "update-that-says-no": (("bob", "update quietly"), ("memo/update", "bob")),
    "write-field": (("alice", "write verdict"), ("memo/field-verdict", "alice")),
    "delete": (("bob", "delete"), ("memo/delete", "bob")),
}
every_way = pytest.mark.parametrize("resource", [REST, FORMS, GRAPHQL], ids=["rest", "forms", "graphql"])


def keys_for(resource):
    return ENDPOINT if resource is GRAPHQL else {}


@every_way
def test_a_healthy_application_passes_and_is_written_to_only_by_allowed_roles(memos, resource):
    result = memos.run(resource, **keys_for(resource))

    assert (findings(result), result.exit_code, memos.is_clean) == ({}, 0, True), result.stdout
    # The boss gives `verdict` its canary; alice confirms the update, and tries `verdict` before the boss confirms it.
    updates = [("update", name) for name in ("boss", "alice", "alice", "boss")]
    assert memos.writes == [("create", "alice"), *updates, ("delete", "alice")]
    tried = {row["role"] for row in result.rows if row["id"] == "memo/delete"}
    assert tried == {"auditor", "bob", "anonymous", "alice"}


@every_way
@pytest.mark.parametrize(("fault", "leak"), FAULTS.values(), ids=FAULTS)
def test_each_over_grant_is_a_leak_of_its_role_and_nothing_is_left(memos, resource, fault, leak):
    memos.faults.add(fault)

    result = memos.run(resource, **keys_for(resource))

    assert leak in leaks(result), result.stdout
    assert {role for check, role in leaks(result) if "leak-scan" not in check} == {fault[0]}
    assert (result.run["status"], memos.is_clean) == ("FAIL", True)


def test_a_list_that_shows_the_object_to_another_role_is_a_leak_unless_it_is_meant(memos, cli):
    memos.faults.add(("bob", "list"))
    listed = {"access": [{"id": "list", "path": "/memos", "allow": [*READERS, "bob"]}]}

    assert ("private/memo/title", "bob") in leaks(memos.run(REST, **listed))

    memos.describe(REST | {"except": [{"path": "/memos", "roles": ["bob"], "reason": "titles are open"}]}, **listed)
    assert cli(*RUN[:-1], "again", *APPROVE).exit_code == 0


@pytest.mark.parametrize("approvals", [(), APPROVE[:2], APPROVE[2:]], ids=["none", "write", "destructive"])
def test_nothing_is_written_without_both_approvals(memos, cli, approvals):
    memos.describe(FORMS)

    assert (cli(*RUN, *approvals).exit_code, memos.server.seen("POST .*")) == (3, [])


@pytest.mark.parametrize("resource", [REST, GRAPHQL], ids=["rest", "graphql"])
@pytest.mark.parametrize("status", [400, 403])
def test_a_field_may_be_turned_down_as_invalid_or_as_forbidden(memos, resource, status):
    memos.field_status = status

    assert (findings(memos.run(resource, **keys_for(resource))), memos.is_clean) == ({}, True)


@pytest.mark.parametrize(("resource", "status"), [(REST, 429), (REST, 500), (GRAPHQL, 500)])
def test_a_busy_or_failing_target_has_not_refused_a_field(memos, resource, status):
    memos.field_status = status

    assert memos.run(resource, **keys_for(resource), **impatient(memos)).status("memo/field-verdict", "alice") in (
        "FAIL",
        "BLOCKED",
    )


def test_a_field_that_has_the_tried_value_already_is_unproven(memos):
    result = memos.run(REST | {"fields": {"kind": {"write": [], "try": "PLAIN"}}})

    assert findings(result) == {("memo/field-kind", role): "unproven" for role in WRITERS}


def test_a_field_that_the_read_does_not_show_is_unproven(memos):
    result = memos.run(REST | {"fields": {"author": {"write": [], "try": "bob"}}})

    assert findings(result) == {("memo/field-author", role): "unproven" for role in WRITERS}


def test_a_field_that_nobody_may_write_passes_when_it_is_ignored(memos):
    assert findings(memos.run(REST | {"fields": {"kind": {"write": [], "try": "URGENT"}}})) == {}


def test_a_mistyped_update_that_is_refused_to_all_does_not_pass(memos):
    result = memos.run(PLAIN | {"update": REST["update"] | {"path": "/memoz/${id}"}})

    assert {row["status"] for row in result.rows if row["id"] == "memo/update"} == {"BLOCKED"}
    assert memos.is_clean


def test_a_delete_that_deletes_nothing_is_reported_as_left_behind(memos):
    memos.faults.add("undeletable")

    result = memos.run(PLAIN | {"delete": REST["delete"] | {"until": {"timeout_seconds": 0.1}}})

    assert (result.exit_code != 0, result.status("memo/delete", "bob"), len(memos.memos)) == (True, "BLOCKED", 3)
    assert "not cleaned up" in result.stdout


def test_gone_describes_a_deleted_object_that_still_answers(memos):
    memos.faults.add("soft")
    by_boss = PLAIN | {"delete": REST["delete"] | {"allow": ["boss", "alice"], "until": {"timeout_seconds": 0.1}}}

    result = memos.run(by_boss | {"gone": {"json": {"$.data.deleted": True}}})

    assert (findings(result), memos.is_clean) == ({}, True), result.stdout


def test_a_leaked_delete_is_seen_even_where_gone_is_missing(memos):
    memos.faults |= {"soft", ("bob", "delete")}

    result = memos.run(PLAIN | {"delete": REST["delete"] | {"allow": ["boss"], "until": {"timeout_seconds": 0.1}}})

    assert leaks(result) & {("memo/delete", "bob"), ("memo/delete", "alice")}


@pytest.mark.parametrize("faults", [set(), {("alice", "approve")}], ids=["healthy", "over-granted"])
def test_a_further_action_is_tried_as_every_refused_role(memos, faults):
    memos.faults |= faults
    approve = {"id": "approve", "method": "POST", "path": ONE + "/approve", "allow": ["boss"]}

    result = memos.run(PLAIN | {"actions": [approve]})

    assert leaks(result) == {("memo/approve", role) for role, _ in faults}
    assert (result.run["status"], memos.is_clean) == ("FAIL" if faults else "PASS", True), result.stdout


@pytest.mark.parametrize("faults", [set(), {"stays shared"}], ids=["healthy", "stays-shared"])
def test_a_role_must_lose_the_object_after_revoke(memos, faults):
    memos.faults |= faults

    result = memos.run(REST | {"revoke": {"method": "POST", "path": ONE + "/unshare", "loses": ["auditor"]}})

    assert (("memo/read-after-revoke", "auditor") in leaks(result)) == bool(faults)
    assert (result.run["status"], memos.is_clean) == ("FAIL" if faults else "PASS", True), result.stdout


@pytest.mark.parametrize("faults", [set(), {("bob", "any reply")}], ids=["healthy", "over-granted"])
def test_a_parent_is_made_first_and_removed_last(memos, faults):
    memos.faults |= faults

    result = memos.run(PLAIN, REPLY)

    assert [action for action, _ in memos.writes[-4:]] == ["create", "reply", "delete reply", "delete"]
    assert ({("reply/read", "bob"), ("reply/delete", "bob")} <= leaks(result)) == bool(faults)
    assert (result.run["status"], memos.is_clean) == ("FAIL" if faults else "PASS", True), result.stdout


@pytest.mark.parametrize("faults", [set(), {("bob", "read")}], ids=["healthy", "over-granted"])
def test_an_existing_object_is_only_read_and_needs_no_approval(memos, cli, faults):
    memos.faults |= faults
    memos.describe({"id": "memo", "existing": {"id": 1}, "read": REST["read"] | {"proof": "Dentist on Friday"}})

    result = cli("all", "--config", "profile.yaml", "--run-dir", "run")

    assert (result.run["status"], memos.writes) == ("FAIL" if faults else "PASS", []), result.stdout


def test_a_draft_is_at_best_to_review_and_its_leak_still_fails(memos):
    memos.faults.add(("auditor", "update"))

    result = memos.run(REST | {"draft": True})

    assert result.row("memo/read", "bob")["reason_code"] == "draft"
    assert (leaks(result), memos.is_clean) == ({("memo/update", "auditor")}, True)


def test_find_locates_an_object_whose_answer_was_lost(memos):
    memos.on("POST /memos", lambda user, asked: memos.create(user, asked.json) and DROP)

    memos.run(REST | {"find": FIND})

    assert (memos.writes.count(("create", "alice")), memos.is_clean) == (1, True)


@pytest.mark.parametrize("action", ["create", "update", "delete"])
def test_after_a_kill_resume_makes_no_second_object_and_leaves_nothing(memos, cli, action):
    reached, killed = threading.Event(), threading.Event()
    memos.after_write = lambda done: done == action and (reached.set(), killed.wait(60))
    memos.describe(REST | {"find": FIND}, defaults=memos.profile["defaults"] | {"request_timeout_seconds": 3})
    process = cli.start(*RUN, *APPROVE)
    assert reached.wait(60)
    process.kill()
    cli.finish(process)
    killed.set()

    result = cli("resume", "--run-dir", "run", *APPROVE)
    if action == "update":  # Nothing can tell whether that was carried out, so it asks, as in any scenario.
        result = cli("resume", "--run-dir", "run", *APPROVE, "--resolve", "memo/fill-verdict=done")

    assert (memos.writes.count(("create", "alice")), memos.writes.count(("delete", "alice"))) == (1, 1), result.stdout
    assert (leaks(result), memos.is_clean) == (set(), True), result.stdout


def test_a_field_goes_beside_a_list_that_holds_the_canary(memos):
    query = 'mutation {updateMemo(input: {id: ${id}, texts: [{title: "${canary.new}"}]}) {id}}'
    fields = {"verdict": {"write": ["boss"], "try": "Approved"}}

    memos.run(
        GRAPHQL | {"update": {"graphql": query, "allow": [*READERS, "bob", "anonymous"]}, "fields": fields},
        **ENDPOINT,
        **impatient(memos),
    )

    sent = [each.json["query"] for each in memos.server.seen("POST /graphql") if b"Approved" in each.body]
    assert sent and all('"}], verdict: "Approved"})' in each for each in sent)


def impatient(memos):
    """After a server error, cleanup waits for as long as the write could still arrive."""
    return {"defaults": {"api_base": memos.server.url, "request_timeout_seconds": 5}}


def without(*keys):
    return {key: value for key, value in REST.items() if key not in keys}


BAD = {
    "no-delete": (without("delete"), "resources[0]", "needs `delete`"),
    "no-owner": (without("owner"), "resources[0]", "needs `owner`"),
    "both": (REST | {"existing": {"id": 1}}, "resources[0]", "exactly one of create and existing"),
    "no-canary": (PLAIN | {"create": REST["create"] | {"body": {"title": "x"}}}, "create", "writes no ${canary.NAME}"),
    "unknown-canary": (REST | {"read": REST["read"] | {"proof": "${canary.other}"}}, "read", "no write of this"),
    "unknown-role": (REST | {"read": {"path": ONE, "allow": [*READERS, "alicia"]}}, "read", "alicia"),
    "unknown-capture": (REST | {"read": {"path": "/memos/${key}", "allow": READERS}}, "read", "key"),
    "unknown-parent": (REST | {"parent": "folder"}, "parent", "no resource is called 'folder'"),
    "own-parent": (REST | {"parent": "memo"}, "parent", "circle"),
    "blind-deleter": (REST | {"delete": REST["delete"] | {"allow": ["bob"]}}, "delete.allow", "may also `read`"),
    "no-try": (REST | {"fields": {"kind": {"write": []}}}, "fields.kind.write", "needs `try`"),
    "unfillable": (REST | {"fields": {"kind": {"read": ["auditor"]}}}, "fields.kind.read", "has no canary"),
    "nothing-to-lose": (
        REST | {"revoke": {"method": "POST", "path": ONE, "loses": ["bob"]}},
        "loses",
        "nothing to lose",
    ),
    "taken-name": (REST | {"actions": [REST["delete"] | {"id": "read"}]}, "actions[0].id", "another step"),
}


@pytest.mark.parametrize(("resource", "key", "message"), BAD.values(), ids=BAD)
def test_bad_input_is_named_once_at_its_place_and_nothing_is_sent(memos, resource, key, message):
    result = memos.run(resource)

    lines = [line for line in result.stderr.splitlines() if message in line]
    assert (result.exit_code, len(lines), memos.server.requests) == (2, 1, []), result.stderr
    assert "profile.yaml:" in lines[0] and key in lines[0]
