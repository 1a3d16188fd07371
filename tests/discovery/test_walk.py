"""`discover` in a single-page application that has its own router."""

import pytest
import yaml
from support.browsing import FORM_LOGIN, PASSWORD, CookieLogin, account, page, profile

pytestmark = pytest.mark.browser

APPLICATION = page(
    """<nav><button aria-expanded=false aria-controls=more style="padding: 1em"></button><ul id=more></ul>
    <button onclick="fetch('/data/servers/start')">Start server</button></nav><main></main>""",
    """const go = (path) => (history.pushState(null, "", path), draw());
    document.querySelector("button").onclick = () =>
      (more.innerHTML = '<a href="/notes">Notes</a> <a href="/wages">Wages</a>');
    async function draw() {
      const main = document.querySelector("main"), path = location.pathname;
      fetch("/visits", {method: "POST"}).catch(() => {});
      const answer = await fetch("/data" + path + "?fields=" + (document.cookie || "all"));
      const data = answer.ok ? await answer.json() : answer.status == 403
        ? {title: "Payroll", text: "Something has gone wrong while this was loading."} : {title: "Nothing is here"};
      const rows = (data.items ?? []).map(
        ({id}) => `<tr style="cursor: pointer" onclick="go('/notes/${id}')"><td>A note`);
      main.innerHTML = `<h1>${data.title}</h1><p>${data.text ?? "Choose from the menu."}</p>
        <table><tbody>${rows.join("")}</table>`;
    }
    addEventListener("popstate", draw);
    draw();""",
)
OWNERS = {"1": "alice", "2": "bob"}


def test_collapsed_menus_and_rows_lead_to_pages_and_their_data_and_nothing_is_written(cli, server):
    server.on("GET /.+", APPLICATION)
    login = CookieLogin(server)
    server.on("GET /me", login.only(lambda user: {"name": user}))

    @server.on("GET /data(/.*)")
    def data(request):
        own = [int(number) for number, owner in OWNERS.items() if owner == login.user(request)]
        answers = {f"/notes/{number}": {"title": "Private thoughts"} for number in own}
        answers |= {"/home": {"title": "Start"}, "/notes": {"title": "All notes", "items": [{"id": n} for n in own]}}
        answers["/wages"] = {"title": "Payroll", "text": "All is paid."} if own == [1] else 403
        return answers.get(request.groups[0], 404)

    document = profile(server, browser_login=FORM_LOGIN | {"whoami": {"path": "/me"}})
    cli.write("profile.yaml", document | {"roles": [account("alice"), account("bob")]})

    printed = cli("discover", "--config", "profile.yaml", env={"SAMPLE_PASSWORD": PASSWORD}).stdout

    rows = yaml.safe_load((cli.folder / "access.yaml").read_text())["access"]
    allowed = {row.get("route") or row["path"]: row["allow"] for row in rows if "undecided" not in row}
    assert {address: roles for address, roles in allowed.items() if "notes" in address} == {
        base + address: roles
        for base in ("", "/data")
        for address, roles in {"/notes": ["alice", "bob"], "/notes/1": ["alice"], "/notes/2": ["bob"]}.items()
    }
    assert allowed["/wages"] == ["alice"]
    assert 'put {method: POST, path: "/visits", drop: true} first under `risks`' in printed
    assert {each.path for each in server.requests if each.method != "GET"} == {"/login"}
    assert server.seen("GET /data/servers/start") == []
