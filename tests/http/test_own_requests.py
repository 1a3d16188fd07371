"""A role's own vars can give it another request than the allowed role's, whose success then shows nothing."""

import pytest
from support.server import Reply
from support.writes import QUICKLY

SHELL = "<nav><a href=/>Home</a></nav><div id=app></div>"
ROW = {"id": "motto", "allow": ["boss"]}
PLACES = {
    "path": {"path": "/motto/${branch}"},
    "query": {"path": "/motto", "query": {"branch": "${branch}"}},
    "header": {"path": "/motto", "headers": {"X-Branch": "${branch}"}},
}
WRITE = {
    "method": "PUT",
    "body": {"text": "${marker}"},
    "unchanged": {"path": "/motto/north"},
    "confirm": "boss",
    "cleanup": {
        "remove": {"method": "PUT", "path": "/motto/north", "body": {"text": "Onward"}},
        "verify": {"path": "/motto/north", "expect": {"json": {"$.text": "Onward"}}, "until": QUICKLY},
        "owned": {"path": "/motto/north", "expect": {"json": {"$.text": "${marker}"}}},
    },
}


class Branches:
    """Each branch has a motto, which only the boss may read and write, unless `clerk` says otherwise."""

    def __init__(self, app):
        self.app, self.mottos = app, {"north": "Onward", "south": "Upward"}
        self.clerk = lambda act: 403
        self.has_a_shell = False  # The boss gets it for a branch that does not exist.
        app.server.on("(GET|PUT) /api/motto/?(.*)", self._answer)

    def _answer(self, request):
        named = request.groups[1] or request.query.get("branch") or request.headers.get("x-branch")
        branch = named or request.json["branch"]

        def act():
            if request.method == "GET":
                return {"text": self.mottos[branch]}
            self.mottos[branch] = request.json["text"]
            return {"ok": True}

        if branch not in self.mottos:
            return SHELL if self.has_a_shell and self.app.who(request) == "boss" else 403
        return act() if self.app.who(request) == "boss" else self.clerk(act)

    def clerks_cell(self, row, branch):
        roles = [
            {"name": name, "account": {"id": name, "password_env": f"{name.upper()}_PASSWORD"}, "vars": {"branch": own}}
            for name, own in (("boss", "north"), ("clerk", branch))
        ]
        writes = {"risk": "write", "approval": "write"} if "method" in row else {}
        self.app.profile(roles=roles, access=[ROW | row])
        self.app.workflow({"id": "rows", "harness": "access", **writes})
        self.result = self.app.run(*["--approve=write"] * bool(writes))
        cell = self.result.row("motto", "clerk")
        return cell["status"], cell.get("reason_code") or ""


@pytest.fixture
def branches(app):
    return Branches(app)


@pytest.mark.parametrize("action", [{}, WRITE], ids=["read", "write"])
@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize(("branch", "verdict"), [("south", ("PASS", "")), ("suoth", ("REVIEW", "unproven"))])
def test_a_refusal_at_a_roles_own_address_needs_that_address_to_be_real(branches, action, place, branch, verdict):
    assert branches.clerks_cell(PLACES[place] | action, branch) == verdict


@pytest.mark.parametrize(("branch", "verdict"), [("north", ("PASS", "")), ("suoth", ("REVIEW", "unproven"))])
def test_confirm_says_nothing_of_a_body_with_another_value(branches, branch, verdict):
    row = WRITE | {"path": "/motto", "body": {"text": "${marker}", "branch": "${branch}"}}
    assert branches.clerks_cell(row, branch) == verdict


@pytest.mark.parametrize("answer", [{"ok": True}, Reply(403)], ids=["200", "403"])
def test_a_write_to_a_roles_own_address_is_a_leak_though_unchanged_reads_another(branches, answer):
    branches.clerk = lambda act: act() and answer
    assert branches.clerks_cell(PLACES["path"] | WRITE, "south") == ("FAIL", "leak")
    assert branches.mottos["south"] != "Upward"
    assert branches.result.row("motto/cleanup", "clerk")["reason_code"] == "unproven"


def test_a_session_that_ends_as_the_address_is_read_is_renewed(app, branches):
    def once(_):
        app.tokens.clear()
        app.server.on("GET /api/motto/south", app.only_for("boss"))
        return Reply(302, headers={"location": "/login"})

    app.server.on("GET /api/motto/south", once)
    assert branches.clerks_cell(PLACES["path"] | WRITE, "south") == ("PASS", "")


def test_a_shell_at_a_roles_own_address_does_not_make_it_real(branches):
    branches.has_a_shell = True
    assert branches.clerks_cell(PLACES["path"], "suoth") == ("REVIEW", "unproven")


@pytest.mark.parametrize(("read", "status"), [("/motto/north", "PASS"), ("/motto/nroth", "REVIEW")])
def test_a_shell_that_never_changes_does_not_show_that_nothing_changed(app, branches, read, status):
    branches.has_a_shell = True
    app.server.on("GET /api/motto/north", "<h1>North</h1><p>Onward</p>")
    write = {"id": "motto", "role": "clerk", "method": "PUT", "path": "/motto/north", "expected_status": 403}
    app.profile(api_probes=[write | {"unchanged": {"role": "boss", "path": read}}])
    app.workflow({"id": "probes", "harness": "api-probes", "risk": "write", "approval": "write"})
    assert app.run("--approve=write").status("motto") == status


def test_data_that_a_probe_got_is_a_leak_though_its_session_dies_just_after(app, server):
    def once(_):
        app.tokens.clear()
        server.on("GET /api/salaries", app.only_for("boss"))
        return {"total": 7}

    server.on("GET /api/salaries", once)
    row = app.api("api_probes: [{id: salaries, role: clerk, path: /salaries, expected_status: 403}]").row("salaries")
    assert (row["status"], row["reason_code"]) == ("FAIL", "leak")
