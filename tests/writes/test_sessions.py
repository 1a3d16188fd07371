"""The life of a session in a scenario: a new login, a refused one, a dead session, a logout and a new user."""

import pytest
from support.apps import findings
from support.server import Reply
from support.writes import Crash

from e2e_verification.evidence.journal.events import JournalFile

WRITES = {"id": "writes", "harness": "scenarios", "risk": "write", "approval": "ok"}
READS = {"id": "reads", "harness": "scenarios"}
LOGIN = {
    "path": "/login",
    "body": {"user": "${account.id}", "password": "${account.password}"},
    "token_path": "token",
    "logout": {"method": "POST", "path": "/logout"},
    "whoami": {"path": "/me", "expect": {"json": {"$.login": "${account.id}"}}},
}
WORKS = {"id": "works", "role": "clerk", "path": "/orders"}
OLD_SESSION = {"id": "old", "role": "clerk", "path": "/orders", "renew": False, "expect": {"status": [401, 403]}}
LOCKED_OUT = {"id": "locked-out", "login": {"role": "clerk"}, "expect": {"refused": True}}
NEW_USER = {
    "id": "add",
    "method": "POST",
    "path": "/users",
    "body": {"name": "${marker}", "password": "${random.password}"},
    "cleanup": {
        "remove": {"method": "DELETE", "path": "/users/${marker}"},
        "verify": {"path": "/users/${marker}", "expect": {"status": 404}},
    },
}
JOINS = {
    "id": "joins",
    "login": {"role": "guest", "like": "clerk", "id": "${marker}", "password": "${random.password}"},
}


def set_state(state):
    return {
        "id": "set",
        "method": "PUT",
        "path": "/users/clerk",
        "body": {"state": state},
        "cleanup": {
            "remove": {"method": "PUT", "path": "/users/clerk", "body": {"state": "active"}},
            "verify": {"path": "/users/clerk", "expect": {"json": {"$.state": "active"}}},
        },
    }


class Accounts:
    """Users that can be suspended, downgraded, added and removed. A token keeps the state that it was issued in."""

    def __init__(self, app):
        self.app, self.faults, self.states, self.issued_as, self.cart = app, set(), {}, {}, {}
        who, on = app.who, app.server.on
        app.who = lambda request: None if self._ends_sessions(who(request)) else who(request)
        on("POST /api/login", self._log_in)
        on("POST /api/logout", self._log_out)
        on("GET /api/health", {})
        on("GET /api/orders", self._orders)
        on(
            "POST /api/users",
            lambda request: app.passwords.update({request.json["name"]: request.json["password"]}) or 201,
        )
        on(
            r"PUT /api/users/(\w+)",
            lambda request: self.states.update({request.groups[0]: request.json["state"]}) or 204,
        )
        on(r"DELETE /api/users/(\w+)", lambda request: app.passwords.pop(request.groups[0]) and 204)
        on(r"GET /api/users/(\w+)", self._user)
        on(r"(GET|PUT|DELETE) /api/cart", self._cart)

    def _ends_sessions(self, name):
        return self.states.get(name) == "suspended" and "sessions-survive" not in self.faults

    def _log_in(self, request):
        name = request.json["user"]
        if "login-crashes" in self.faults and self.states.get(name) == "suspended":
            return 500
        if name not in self.app.passwords or (self.states.get(name) == "suspended" and "logs-in" not in self.faults):
            return Reply(401, {"error": "no"})
        answer = self.app._log_in(request)
        if isinstance(answer, dict):
            self.issued_as[answer["token"]] = self.states.get(name, "active")
        return answer

    def _log_out(self, request):
        if "logout-does-nothing" not in self.faults:
            del self.app.tokens[request.headers["authorization"][7:]]
        return 204

    def _orders(self, request):
        if not self.app.who(request):
            return 401
        return 403 if self.issued_as[request.headers["authorization"][7:]] == "downgraded" else {"orders": [1]}

    def _user(self, request):
        name = request.groups[0]
        return {"name": name, "state": self.states.get(name, "active")} if name in self.app.passwords else 404

    def _cart(self, request):
        if not (who := self.app.who(request)):
            return 401
        if request.method == "GET":
            return self.cart.get(who, 404)
        self.cart = {who: request.json} if request.method == "PUT" else {}
        return 204

    def run(self, *steps):
        later = [{"id": "afterwards", "role": "clerk", "path": "/orders"}]
        self.app.profile(api_login=LOGIN, scenarios=[{"id": "s", "role": "boss", "steps": [*steps]}], api_probes=later)
        writes = any("cleanup" in step for step in steps)
        self.app.workflow(WRITES if writes else READS, {"id": "later", "harness": "api-probes"})
        result = self.app.run(*(["--approve", "ok"] if writes else []))
        assert len(result.rows) > len(steps), result.output
        return result


@pytest.fixture
def accounts(app):
    return Accounts(app)


@pytest.mark.parametrize(
    ("faults", "found"),
    [
        (set(), {}),
        ({"sessions-survive"}, {("s/old", "clerk"): "leak"}),
        ({"login-crashes"}, {("s/locked-out", "clerk"): "login-failed"}),
        ({"logs-in"}, {("s/locked-out", "clerk"): "login-failed"}),  # Its token is of no use, but it was not refused.
    ],
)
def test_a_suspended_user_is_locked_out(accounts, faults, found):
    accounts.faults = faults
    result = accounts.run(WORKS, set_state("suspended"), OLD_SESSION, LOCKED_OUT)

    assert (findings(result), accounts.states, result.status("afterwards")) == (found, {"clerk": "active"}, "PASS")


def test_a_login_that_should_be_refused_and_works_is_a_leak(accounts):
    accounts.faults = {"logs-in", "sessions-survive"}

    assert findings(accounts.run(set_state("suspended"), LOCKED_OUT)) == {("s/locked-out", "clerk"): "leak"}


@pytest.mark.parametrize("before", [[], [WORKS | {"role": "boss"}]])
def test_a_dead_session_proves_nothing_unless_it_worked_before(accounts, before):
    assert findings(accounts.run(*before, set_state("suspended"), OLD_SESSION)) == {("s/old", "clerk"): "unproven"}


def test_a_refused_login_needs_the_same_id_to_have_logged_in(accounts):
    wrong_password = LOCKED_OUT | {"id": "password", "login": {"role": "clerk", "password": "not-the-password"}}
    mistyped = LOCKED_OUT | {"login": {"role": "clerk", "id": "clerc"}}

    assert findings(accounts.run(wrong_password, mistyped, WORKS)) == {("s/locked-out", "clerk"): "unproven"}


def test_a_lock_out_without_renew_false_says_so_and_ends_with_the_cleanup(accounts):
    result = accounts.run(set_state("suspended"), {**OLD_SESSION, "renew": None})
    reason = result.row("s/old")["reason"]

    assert ("`renew: false`" in reason, "password" in reason, result.status("afterwards")) == (True, False, "PASS")


def test_a_downgraded_login_does_not_outlast_its_scenario(accounts):
    refused = {"id": "refused", "role": "clerk", "path": "/orders", "expect": {"status": 403}}
    result = accounts.run(WORKS, set_state("downgraded"), {"id": "again", "login": "clerk"}, refused)

    assert (findings(result), result.status("afterwards")) == ({}, "PASS")


def test_a_shared_session_that_was_renewed_during_a_downgrade_is_dropped(accounts, app):
    app.server.on("GET /api/kick", lambda _: [app.tokens.pop(t) for t, who in [*app.tokens.items()] if who == "clerk"])
    refused = {"id": "refused", "role": "clerk", "path": "/orders", "expect": {"status": 403}}

    assert findings(accounts.run(set_state("downgraded"), {"id": "kick", "path": "/kick"}, refused)) == {}


@pytest.mark.parametrize(("faults", "found"), [(set(), {}), ({"logout-does-nothing"}, {("s/old", "clerk"): "leak"})])
def test_a_logout_ends_the_session_and_no_other(accounts, app, faults, found):
    accounts.faults = faults
    again = WORKS | {"id": "again"}
    app.profile(api_login=LOGIN, scenarios=[{"id": "s", "steps": [WORKS, {"logout": "clerk"}, OLD_SESSION, again]}])
    app.workflow(READS)

    assert (findings(app.run()), len(app.server.seen("POST /api/logout"))) == (found, 1)


def test_after_a_logout_an_absence_is_of_the_old_session_and_a_cell_of_a_new_one(accounts, app):
    app.server.on("GET /api/who", lambda request: {"name": app.who(request)})
    nobody = {"id": "nobody", "path": "/who", "expect": {"json": {"$.name": None}}}
    row = {"id": "rows", "access": [{"id": "orders", "path": "/orders", "allow": ["boss"]}]}
    steps = [{"path": "/orders", "renew": False}, {"logout": "${role}"}, nobody, row]
    app.profile(api_login=LOGIN, scenarios=[{"id": "s", "roles": ["clerk"], "steps": steps}])
    app.workflow(READS)

    assert findings(app.run()) == {("s/rows/orders", "clerk"): "leak"}


def test_a_scenario_acts_as_the_user_that_it_made(accounts, app):
    own = {"id": "own", "role": "guest", "path": "/me", "expect": {"json": {"$.login": "${marker}"}}}
    rows = {"id": "rows", "access": [{"id": "orders", "path": "/orders", "allow": ["boss", "clerk"]}]}
    result = accounts.run(NEW_USER, JOINS, own, rows)
    password = app.server.seen("POST /api/users")[0].json["password"]

    assert findings(result) == {("s/rows/orders", "guest"): "leak"}
    assert (set(app.passwords), len(password) > 20, password in result.everything) == ({"boss", "clerk"}, True, False)


def test_a_later_process_cleans_up_as_the_user_that_was_made(accounts, app, monkeypatch):
    cleanup = {"remove": {"method": "DELETE", "path": "/cart"}, "verify": {"path": "/cart", "expect": {"status": 404}}}
    fill = {
        "id": "fill",
        "role": "guest",
        "method": "PUT",
        "path": "/cart",
        "body": {"a": "${marker}"},
        "cleanup": cleanup,
    }
    append = JournalFile.append

    def fatal_append(journal, event):
        append(journal, event)
        if event.kind == "verdict" and event.check.endswith("fill"):
            raise Crash

    with monkeypatch.context() as patch, pytest.raises(Crash):
        patch.setattr(JournalFile, "append", fatal_append)
        accounts.run(NEW_USER, JOINS, fill)
    stored = "".join(path.read_text() for path in (app.cli.folder / "run").rglob("*.json*"))
    assert accounts.cart and app.server.seen("POST /api/users")[0].json["password"] not in stored

    result = app.cli("cleanup", "--run-dir", "run", "--approve", "ok", env=app.env)
    assert result.exit_code == 0, result.output
    assert (accounts.cart, set(app.passwords)) == ({}, {"boss", "clerk"})


def test_each_mistake_in_a_session_step_is_an_error(app):
    mistakes = {
        "{login: {role: clerk, like: boss, id: a, password: b}}": "`like` makes a new one",
        "{login: {role: g1, like: clerc, id: a, password: b}}": "unknown role 'clerc'",
        "{login: {role: g2, like: clerk}}": "needs `id` and `password`",
        "{login: anonymous}": "has no account",
        "{login: nobody}": "unknown role 'nobody'",
        "{logout: clerk}": "has no `logout`",
        "{login: clerk, expect: {status: 200}}": "cannot be expected of a login",
        "{role: g3, path: /a}": "unknown role 'g3'",
    }
    steps = ", ".join([*mistakes, "{login: {role: g3, like: clerk, id: a, password: b}}"])
    app.profile(
        f"scenarios: [{{id: s, steps: [{steps}]}}]\napi_probes: [{{id: p, role: boss, path: /a, renew: false}}]"
    )
    said = app.cli("validate", "--config", "profile.yaml").output

    for number, words in enumerate(mistakes.values()):
        assert any(f"steps[{number}]" in line and words in line for line in said.splitlines()), (words, said)
    assert "api_probes[0].renew: applies only to a scenario's step" in said
