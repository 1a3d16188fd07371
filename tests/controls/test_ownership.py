"""Only what is shown to be ours is removed, and only a `find` that can see proves that nothing is there."""

import pytest
from support.server import Reply
from support.writes import APPROVE, CHANGE, FIND, ORDER, READ, at, create, stored_unanswered, without

from e2e_verification.checks.cleanup.ownership import Marks
from e2e_verification.documents.marker import new_marker
from e2e_verification.documents.values import dump_json
from e2e_verification.expect.observation import Observation

CLEANUP = "order/create/cleanup"


@pytest.mark.parametrize(
    ("answer", "owner"),
    [
        ({"data": {"id": 7, "note": "MARK"}}, "OURS"),
        ({"id": 7, "note": "renamed"}, "OURS"),
        ({"id": 7, "note": "<p>mark</p>\n"}, "OURS"),
        ('<input name=note value="MARK">', "OURS"),
        ({"id": 7, "note": "about MARK"}, "SOMEONE_ELSES"),
        ({"id": 7, "note": None}, "SOMEONE_ELSES"),
        ([{"id": 7, "note": "theirs"}, {"id": 8, "note": "MARK"}], "SOMEONE_ELSES"),
        ({"id": 7, "orders": [{"id": 8, "note": "MARK"}]}, "SOMEONE_ELSES"),
        ("<textarea name=note>theirs</textarea><aside>MARK</aside>", "SOMEONE_ELSES"),
        ({"id": 7, "title": "MARK"}, "MENTIONS_MARKER"),
        ("<h1>Theirs</h1><aside>Recently changed: MARK</aside>", "UNKNOWN"),
        ({"id": 7, "owner": {"id": 1, "note": "a person"}}, "UNKNOWN"),
    ],
)
def test_whose_object_an_answer_shows(answer, owner):
    marks = Marks("MARK", {"note": ["MARK", "renamed"]}, {"id": "/orders/7"}, frozenset())

    assert marks.owner_of(Observation(answer if isinstance(answer, str) else dump_json(answer))).name == owner


@pytest.mark.parametrize(
    ("location", "owner"),
    [
        *((each, "OURS") for each in ("/orders/7.json", "/orders/ORD-7", "/orders?id=7", "/orders/a-slug/")),
        *(
            (each, "SOMEONE_ELSES")
            for each in ("/orders/17", "http://host-7.test/orders/8", "/orders/3", "/orders/another")
        ),
    ],
)
def test_an_address_names_an_object_by_its_id_or_its_slug(location, owner):
    marks = Marks("MARK", {"note": ["MARK"]}, {"id": location}, frozenset())

    assert (
        marks.owner_of(Observation(dump_json({"id": 7, "slug": "a-slug", "size": "3", "note": "MARK"}))).name == owner
    )


@pytest.mark.parametrize("crashes", [False, True])
def test_a_find_that_names_another_object_than_a_right_capture_removes_only_ours(project, order_app, crashes):
    order_app.server.on("GET /orders", lambda _: {"items": [each | {"owner": 1} for each in order_app.orders.values()]})
    project.describe(create(find=FIND | {"capture": {"id": "$.owner"}}))
    if crashes:
        project.crash("cleanup")
    result = project.resume() if crashes else project.run()

    assert (result.status("order/create"), order_app.foreign_touched, order_app.leftovers) == ("REVIEW", 0, [])


def test_nothing_is_removed_while_nothing_shows_whether_the_capture_or_find_is_right(project, order_app):
    order_app.server.on("GET /orders", lambda _: {"items": [each | {"owner": 1} for each in order_app.orders.values()]})
    order_app.server.on(r"GET /orders/(\d+)", {})
    project.describe(create(find=FIND | {"capture": {"id": "$.owner"}}))

    assert (project.run().status(CLEANUP), project.mutations) == ("BLOCKED", ["POST /orders"])


def test_a_remove_that_is_rejected_proves_nothing_if_verify_held_before_it(project, order_app):
    @order_app.server.on("GET /hide")
    def _(_request):
        order_app.server.on(r"GET /orders/2", 404)
        order_app.server.on(r"DELETE /orders/2", 409)
        return {}

    project.describe(create(find=None), {"id": "hide", "path": "/hide"})
    result = project.run()

    assert (result.status(CLEANUP), len(result.run["residue"])) == ("BLOCKED", 1)


def test_a_steps_own_deletion_is_not_sent_again(project, order_app):
    delete = {"id": "delete", "method": "DELETE", "path": ORDER, "cleanup": {"covered_by": "create"}}
    project.describe(create(find=None), delete, step={"also": {"destructive": "write"}})

    assert (project.run().run["status"], project.mutations) == ("PASS", ["POST /orders", "DELETE /orders/2"])


@pytest.mark.parametrize("find", [FIND, None])
def test_a_capture_that_names_another_object_stops_the_scenario_and_removes_only_ours(project, order_app, find):
    order_app.around = at("create", lambda commit: Reply(201, {"id": 1, "order": commit().body}))
    project.describe(create(find=find), CHANGE)
    result = project.run()

    assert (result.status("order/create"), result.status("order/change"), order_app.foreign_touched) == (
        "BLOCKED",
        "SKIP",
        0,
    )
    assert len(order_app.leftovers) == len(result.run["residue"]) == (0 if find else 1)


@pytest.mark.parametrize("note", ["a colleague's", "about {}"])
def test_an_id_that_has_gone_to_another_object_meanwhile_is_left_alone(project, order_app, note):
    @order_app.server.on("GET /swap")
    def _(_request):
        order_app.add(note.format(order_app.orders.pop(2)["note"]), foreign=True)
        return {}

    project.describe(create(), {"id": "swap", "path": "/swap"})

    assert (project.run().status(CLEANUP), order_app.foreign_touched) == ("BLOCKED", 0)


@pytest.mark.parametrize("note", ["${marker}-changed", "done"])
@pytest.mark.parametrize("crashes", [False, True])
def test_a_value_that_a_later_step_wrote_is_ours_too(project, order_app, note, crashes):
    project.describe(create(), CHANGE | {"body": {"note": note}})
    if crashes:
        project.crash("cleanup")
    result = project.resume() if crashes else project.run()

    assert (result.status(CLEANUP), order_app.leftovers) == ("PASS", [])


def test_what_the_target_makes_of_the_marker_is_ours_too(project, order_app):
    order_app.around = at(
        "create", lambda commit: (reply := commit(), order_app.orders[2].update(note=f"No. 2: {reply.body['note']}"))[0]
    )
    project.describe(create(find=None))

    assert (project.run().run["status"], order_app.leftovers) == ("PASS", [])


@pytest.mark.parametrize(("find", "status"), [(FIND, "PASS"), (None, "REVIEW")])
def test_a_removal_by_its_id_alone_is_unproven(project, order_app, find, status):
    order_app.server.on(r"GET /orders/(\d+)", lambda request: {} if int(request.groups[0]) in order_app.orders else 404)
    project.describe(create(find=find))

    assert (project.run().status(CLEANUP), order_app.leftovers) == (status, [])
    assert ("Nothing is left" in project.clean().stdout) == (status == "PASS")


def test_a_find_that_misses_a_write_stops_nothing_and_is_unproven(project, order_app):
    project.describe(create(find=FIND | {"query": {"q": "x${marker}"}}), READ)
    result = project.run()

    assert [(row["status"], row.get("reason_code")) for row in result.rows] == [
        ("REVIEW", "unproven"),
        *[("PASS", "")] * 2,
    ]
    assert order_app.leftovers == []


def test_a_find_that_has_missed_proves_no_absence_later(project, order_app):
    answers = iter([lambda commit: commit(), stored_unanswered])
    order_app.around = lambda name, commit: next(answers)(commit) if name == "create" else commit()
    project.describe(
        create(find=FIND | {"query": {"q": "x${marker}"}}), scenario={"for_each": [{"n": 1}, {"n": 2}]}, timeout=1
    )

    assert "--resolve" in project.run().row("order[2]/create")["reason"]


def _listing(items, headers=None, **fields):
    return Reply(200, {"items": [{"id": 100 + n, "note": "old"} for n in range(items)], **fields}, headers or {})


@pytest.mark.parametrize(
    ("listing", "complete"),
    [
        (_listing(3), True),
        (_listing(20, next=None, previous="/orders?page=0", took=41), True),
        (_listing(20, meta={"total": 20}), True),
        (_listing(3, {"x-ratelimit-count": 90}, has_more=False), True),
        (_listing(3, next="/orders?page=2"), False),
        (_listing(3, links={"next": {"href": "/orders?page=2"}}), False),
        (_listing(3, pageInfo={"hasNextPage": True}), False),
        (_listing(3, nextPageToken="abc"), False),
        (_listing(3, meta={"total_count": 4}), False),
        (_listing(3, last_page=2), False),
        (_listing(3, last=False), False),
        (_listing(3, limit=3), False),
        (_listing(3, {"x-total-count": 9}), False),
        (_listing(3, {"content-range": "items 0-2/9"}), False),
        (_listing(25), False),
        (_listing(25, count=25), False),
        (_listing(25, {"link": "</app.css>; rel=preload"}), False),
        (_listing(3, links=[{"rel": "next", "href": "/orders?page=2"}]), False),
        (_listing(3, next_start=4), False),
    ],
)
def test_after_a_kill_only_a_complete_list_lets_a_write_out_again(project, order_app, listing, complete):
    order_app.server.on("GET /orders", listing)
    project.describe(create())
    project.crash("intent")
    project.resume()

    assert project.mutations.count("POST /orders") == complete


@pytest.mark.parametrize(
    "link", ['</orders?page=2>; title="a, b; rel=x"; rel="next last"', "</1>; rel=prev, </orders?page=2>; REL=Next"]
)
def test_find_follows_any_link_to_the_next_page(project, order_app, link):
    order_app.around = at("create", lambda commit: commit() and 500)
    order_app.server.on(
        "GET /orders",
        lambda request: (
            {"items": [*order_app.orders.values()]} if "page" in request.query else _listing(1, {"link": link})
        ),
    )
    project.describe(create())
    project.run()

    assert (order_app.commits["delete"], order_app.leftovers) == (1, [])


def _sweep(project, *flags):
    return project.cli("cleanup", "--workflow", "workflow.json", "--stale", "1h", *APPROVE, *flags)


def test_a_sweeps_json_says_why_it_is_blocked(project):
    project.describe(create(find=None))

    swept = _sweep(project, "--json").json

    assert (swept["status"], "order/create" in swept["doubts"][0]) == ("BLOCKED", True)


@pytest.mark.parametrize(
    ("find", "listing"),
    [(None, _listing(1)), (FIND, _listing(3, next="/orders?page=2")), (FIND, _listing(0))],
    ids=["no find", "a further page", "empty for a part of the marker"],
)
def test_a_sweep_that_cannot_see_everything_does_not_say_that_nothing_is_left(project, order_app, find, listing):
    order_app.server.on("GET /orders", listing)
    project.describe(create(find=find))
    result = _sweep(project)

    assert (result.exit_code, "Nothing is left" in result.stdout, "Not proven gone: order/create" in result.stdout) == (
        3,
        False,
        True,
    )


@pytest.mark.parametrize("find", [FIND, without(FIND, "query")])
def test_a_sweep_finds_what_a_later_step_renamed_and_then_proves_that_nothing_is_left(project, order_app, find):
    order_app.add(f"{new_marker(at=1)}-changed")
    project.describe(create(find=find), CHANGE | {"path": ORDER, "body": {"note": "${marker}-changed"}})

    assert ([_sweep(project).exit_code for _ in range(2)], order_app.leftovers) == ([0, 0], [])
    assert "Nothing is left" in _sweep(project).stdout


def test_an_id_may_come_from_find_for_the_cleanup_and_from_a_later_read_for_the_steps(project, order_app):
    look_up = {"id": "look-up", "path": "/orders", "query": {"q": "${marker}"}, "capture": {"id": "$.items[0].id"}}
    project.describe(without(create(), "capture"), look_up, CHANGE)

    assert (project.run().run["status"], order_app.leftovers) == ("PASS", [])
