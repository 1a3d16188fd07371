"""A draft says what a run of it finds, however the application refuses."""

import pytest
import yaml
from support.browsing import FORM_LOGIN, PASSWORD, CookieLogin, account, page, profile
from support.server import Reply

MEMBERS = "boss alice bob"
CLOSED = ("payroll", "audit", "settings")
CONTENT = {name: f"<main><p>All about the {name}</p></main>" for name in CLOSED}
REFUSALS = {
    "redirect": (Reply(302, headers={"location": "/?denied=1"}), {"redirect": ["/"]}),
    "status": (Reply(400, "Nein"), {"status": [401, 403, 404, 400]}),
    "page": ("<h1>Kein Zugriff</h1>", {"text": ["Kein Zugriff"]}),
    "json": ({"fehler": "Kein Zugriff"}, {"text": ["Kein Zugriff"]}),
}


def close(site, refusal, names=CLOSED, open_to=("boss",)):
    def answer(request):
        return CONTENT[request.groups[0]] if request.headers["x-user"] in open_to else refusal

    site.only("GET /", MEMBERS, "".join(f'<a href="/{name}">Open</a>' for name in names))
    site.only(f"GET /({'|'.join(names)})", MEMBERS, answer)


def accepted(folder):
    """Take the draft as it is, and return its rows by id."""
    file = folder / "access.yaml"
    file.write_text(file.read_text().replace(", draft: true", ""))
    return {row["id"]: row for row in yaml.safe_load(file.read_text())["access"]}


@pytest.mark.parametrize("manner", REFUSALS)
def test_an_answer_that_many_cells_share_is_drafted_as_the_refusal_so_that_a_later_grant_fails(
    site, no_browser, manner
):
    refusal, rule = REFUSALS[manner]
    close(site, refusal)

    notes = site.found()["notes"]

    row = accepted(site.cli.folder)["PAGE /payroll"]
    assert (row["allow"], row["denied"], row.keys() & {"skip", "undecided"}) == (["boss"], rule, set())
    assert any("6 cells count as refused" in note for note in notes)
    assert site.statuses(include=["access.yaml"]) == {"PASS"}
    close(site, refusal, open_to=("boss", "bob"))
    assert site.statuses("again", include=["access.yaml"]) == {"PASS", "FAIL"}


def test_a_drafted_rule_keeps_what_the_profile_calls_a_refusal(site, no_browser):
    site.profile["denied"] = {"redirect": ["/sorry"]}
    close(site, REFUSALS["redirect"][0])

    site.found()

    assert accepted(site.cli.folder)["PAGE /audit"]["denied"] == {"redirect": ["/sorry", "/"]}


def test_for_a_table_the_rule_is_a_line_for_the_profile(site, no_browser):
    site.profile["denied"] = {"text": ["Sorry"]}
    close(site, REFUSALS["redirect"][0])

    lines = yaml.safe_load(site.found("--output", "m.csv")["addToProfile"])

    assert lines == {"access_table": "m.csv", "denied": {"text": ["Sorry"], "redirect": ["/"]}}
    table = site.cli.folder / "m.csv"
    table.write_text(table.read_text("utf-8").replace(",yes,\n", ",,\n"), "utf-8")
    assert site.statuses(**lines) == {"PASS"}


def test_an_answer_that_few_cells_share_is_undecided_and_stays_review_until_someone_decides(site, no_browser):
    close(site, REFUSALS["redirect"][0], names=["payroll"])

    assert "It could not judge 2 cells" in site.discover().stdout

    row = accepted(site.cli.folder)["PAGE /payroll"]
    assert (row["undecided"], row.keys() & {"skip", "denied"}) == (["alice", "bob"], set())
    assert site.statuses(include=["access.yaml"]) == {"PASS", "REVIEW"}
    before = (site.cli.folder / "access.yaml").read_bytes()
    assert (site.found()["rows"], (site.cli.folder / "access.yaml").read_bytes()) == ({}, before)


def test_an_undecided_cell_is_a_question_mark_in_a_table_that_keeps_its_manner(site, no_browser):
    before = "path,route,draft,boss,alice,bob,anonymous\n/me,,,x,?,x,\n"
    table = site.cli.write("m.csv", before)
    close(site, REFUSALS["redirect"][0], names=["payroll"])

    site.found("--output", "m.csv")

    assert table.read_text() == before + "${web_base}/,,yes,x,x,x,\n${web_base}/payroll,,yes,x,?,?,\n"


def test_empty_lists_and_one_page_under_many_names_are_no_refusals(site, no_browser):
    site.describe(*(f"/{name}" for name in CLOSED), "/self", "/profile", "/account")
    site.only(
        f"GET /api/({'|'.join(CLOSED)})",
        MEMBERS,
        lambda it: (
            {"items": [{"kind": it.groups[0]}]}
            if it.headers["x-user"] == "boss"
            else {"items": [], "note": "Nothing yet"}
        ),
    )
    site.only("GET /api/(self|profile|account)", MEMBERS, lambda it: {"motto": it.headers["x-user"] * 3})

    assert {row["cells"]["bob"] for row in site.found()["rows"].values()} == {"through"}


def test_a_page_that_a_made_up_address_gets_too_is_no_access(site, no_browser):
    missing = "<h1>Seite nicht gefunden</h1>"
    site.only("GET /(?!api/).+", MEMBERS, missing)
    close(site, missing, names=["payroll"])
    site.only("GET /", MEMBERS, '<a href="/payroll">Open</a><a href="/gone">Open</a>')

    found = site.found()

    assert found["leftOut"]["a made-up address gets the same answer"] == ["PAGE /gone"]
    row = accepted(site.cli.folder)["PAGE /payroll"]
    assert (row["allow"], row.keys() & {"denied", "undecided"}) == (["boss"], set())
    assert site.statuses(include=["access.yaml"]) == {"PASS"}


SHELL = page(
    '<nav><a href="/">Start</a> <a href="/salaries">Salaries</a></nav><main></main>',
    """fetch("/track", {method: "PATCH"}).catch(() => {});
    fetch("/data" + location.pathname).then((answer) => answer.json()).then(({lines}) => {
      document.querySelector("main").innerHTML = lines.map((line) => `<p>${line}</p>`).join("");
    });""",
)


@pytest.mark.browser
def test_a_shell_is_judged_by_what_it_draws_and_the_rule_that_drops_its_own_write_is_advised(cli, server):
    server.on("GET /.*", SHELL)
    login = CookieLogin(server)
    server.on("GET /me", login.only(lambda user: {"name": user}))
    drawn = {"/": ["The start page", "Pick a section"], "/home": ["The start page", "Pick a section"]}

    @server.on("GET /data(/.*)")
    def data(request):
        own = drawn | ({"/salaries": ["Salaries", "Monthly pay of the staff"]} if login.user(request) == "boss" else {})
        return {"lines": own.get(request.groups[0], ["Seite nicht gefunden", "Bitte zur Startseite"])}

    document = profile(server, browser_login=FORM_LOGIN | {"whoami": {"path": "/me"}}, include=["access.yaml"])
    document["roles"] = [account("boss"), account("alice")]
    cli.write("access.yaml", "access: []\n")

    def run(command, *args, **keys):
        cli.write("profile.yaml", document | keys)
        return cli(command, "--config", "profile.yaml", *args, env={"SAMPLE_PASSWORD": PASSWORD})

    rule = '{method: PATCH, path: "/track", drop: true}'
    assert f"put {rule} first under `risks`" in run("discover").stdout
    document["risks"] = [yaml.safe_load(rule)]

    row = accepted(cli.folder)["PAGE /salaries"]
    assert (row["route"], row["allow"], "undecided" in row) == ("/salaries", ["boss"], False)
    assert {each["status"] for each in run("all", "--run-dir", "run").rows} == {"PASS"}
    assert server.seen("PATCH .*") == []
