"""`private`: every answer of every check is searched."""

import gzip
import io
import zipfile

import openpyxl
import pytest
from support.server import Reply

from e2e_verification.checks.private.answers import Texts
from e2e_verification.evidence.redaction.redactor import Redactor
from e2e_verification.expect.reading import plain_form

FEED = {"role": "bob", "path": "/feed"}


def test_a_text_in_a_passing_checks_answer_fails_once_for_each_route_and_role(site):
    site.for_members(r"GET /api/feed(/\d+)?", {"last": site.text})
    probes = [FEED, FEED | {"query": {"page": 1}}, FEED | {"path": "/feed/1"}, FEED | {"path": "/feed/2"}]

    result = site.probe(*probes, FEED | {"role": "alice"})

    leaks = [(row["id"], row["role"], row["subject"], row["reason_code"]) for row in result.rows if "sighting" in row]
    assert leaks == [
        ("private/pier", "bob", "GET /api/feed", "leak"),
        ("private/pier", "bob", "GET /api/feed/1", "leak"),
    ]
    assert result.run["status"] == "FAIL" and result.status("probe0") == "PASS"


def test_the_text_is_nowhere_in_the_evidence_even_where_a_check_quotes_its_answer(site):
    site.for_members("GET /api/feed", {"last": site.text, "link": "/files/sale-of-the-north-pier.pdf"})
    wrong = {"expect": {"json": {"$.last": "x", "$.link": "x"}}}

    result = site.probe(FEED | wrong, FEED | wrong | {"role": "alice"})

    assert result.status("probe0") == result.status("probe1") == "FAIL"
    assert "north" not in result.everything.lower()


def _zipped(name, content):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return file.getvalue()


def _workbook(text):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append([text])
    book.save(file)
    return file.getvalue()


@pytest.mark.parametrize(
    "reply",
    [
        lambda text: Reply(200, "<p>Sale of the <mark>north</mark>&nbsp;pier</p>"),
        lambda text: Reply(200, f"<h1>{text.upper()}</h1>"),
        lambda text: Reply(200, b'{"t": "Sale of the \\u006eorth pier"}'),
        lambda text: Reply(403, {"error": f"you may not see {text}"}),
        lambda text: Reply(302, headers={"location": "/x?title=Sale%20of%20the%20north%20pier"}),
        lambda text: Reply(200, {}, {"x-title": text}),
        lambda text: Reply(200, text.encode("utf-16-le"), {"content-type": "application/octet-stream"}),
        lambda text: Reply(200, gzip.compress(text.encode()), {"content-type": "application/gzip"}),
        lambda text: Reply(200, _zipped("a.csv", text * 9)),
        lambda text: Reply(200, _workbook(text)),
    ],
    ids=["markup", "case", "escape", "refusal", "redirect", "header", "utf-16", "gzip", "zip", "xlsx"],
)
def test_it_is_found_however_it_comes(site, reply):
    site.for_members("GET /api/feed", reply(site.text))

    assert site.hits(site.probe(FEED | {"expect": {"status": ["2xx", "3xx", "4xx"]}})) == {("bob", "GET /api/feed")}


def test_an_export_is_searched_and_one_that_leaks_is_not_kept(site):
    site.for_members("GET /api/feed", Reply(200, f"title\n{site.text}\n".encode(), {"content-type": "text/csv"}))

    result = site.probe(FEED | {"expect": {"file": {"format": "csv", "keep": True}}}, risk="download", approval="a")

    assert site.hits(result) == {("bob", "GET /api/feed")}
    assert "north" not in result.everything


@pytest.mark.parametrize(
    "sent", [{"query": {"q": "Sale of the north pier"}}, {"headers": {"x-q": "SALE OF THE NORTH PIER"}}]
)
def test_an_echo_of_the_request_is_no_hit(site, sent):
    site.for_members("GET /api/feed", {"nothing for": site.text})

    assert site.probe(FEED | sent).run["status"] == "PASS"


def test_a_pattern_needs_no_control_and_all_of_its_match_is_masked(site):
    site.profile["private"] = [{"id": "hashes", "matches": r"shadow:\w{4}", "allow": []}]
    site.for_members("GET /api/feed", {"hash": "shadow:abcdefghijklmnop"})

    result = site.probe(FEED | {"expect": {"json": {"$.hash": "x"}}})

    assert site.hits(result) == {("bob", "GET /api/feed")}
    assert "ijklmnop" not in result.everything and result.run["private_not_checked"] == []


def test_except_covers_only_its_path_and_roles_and_the_hit_is_listed(site):
    site.entry["except"] = [{"path": "/api/choose/**", "roles": ["bob"], "reason": "editors link to any note"}]
    site.server.on("GET /api/(choose/note|feed)", {"title": site.text})
    choose = FEED | {"path": "/choose/note"}

    meant = site.probe(choose)
    others = site.probe(choose | {"role": "anonymous"}, FEED)

    assert meant.run["status"] == "PASS"
    assert meant.row("private/pier")["sighting"]["meant"] == "editors link to any note"
    assert site.hits(others) == {("anonymous", "GET /api/choose/note"), ("bob", "GET /api/feed")}


def test_an_entry_that_no_allowed_role_was_seen_to_get_is_listed_as_not_checked(site):
    as_bob = {"role": "bob", "path": "/notes"}

    unseen, seen = site.probe(as_bob), site.probe(as_bob | {"role": "alice"})
    site.entry["seen_at"] = {"role": "alice", "path": "/notes/7"}

    assert (unseen.run["status"], unseen.run["private_not_checked"]) == ("PASS", ["pier"])
    assert seen.run["private_not_checked"] == site.probe(as_bob).run["private_not_checked"] == []


def test_a_hit_stays_through_a_retry_and_known_makes_it_review(site):
    answers = iter([Reply(500, {"trace": site.text})])
    site.for_members("GET /api/feed", lambda _: next(answers, {}))
    retried = site.probe(FEED, retries=2)
    site.for_members("GET /api/feed", {"t": site.text})
    site.profile["known"] = [{"check": "private/pier", "reason": "SHOP-1"}]

    known = site.probe(FEED)

    assert site.hits(retried) == site.hits(known, "REVIEW") == {("bob", "GET /api/feed")}
    assert known.run["warnings"] == []


def test_a_text_from_a_variable_that_is_not_set_blocks_instead_of_finding_nothing(site):
    site.entry["text"] = "${env:PRIVATE_TITLE}"

    result = site.probe({"role": "bob", "path": "/notes"})

    assert result.run["status"] == "BLOCKED" and "PRIVATE_TITLE" in result.output


def test_shards_that_see_one_leak_merge_into_one_row(site, cli):
    site.for_members("GET /api/feed", {"t": site.text})
    site.profile["api_probes"] = [{"id": name, **FEED} for name in "ab"]
    for number in (1, 2):
        site.run({"id": "probes", "harness": "api-probes"}, flags=["--shard", f"{number}/2"])

    cli("merge", "run1", "run2", "--run-dir", "whole")

    rows = (cli.folder / "whole/steps/probes/checks.jsonl").read_text("utf-8")
    assert rows.count("private/pier") == 1 and "overlap" not in (cli.folder / "whole/run.json").read_text("utf-8")


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"text": "abc"}, "private[0].text: is so short"),
        ({"matches": "x*", "text": None}, "private[0].matches: matches empty text"),
        ({"matches": "x+"}, "needs exactly one of text and matches"),
        ({"allow": ["alise"]}, "did you mean 'alice'"),
        ({"allow": None}, "private[0].allow: is required"),
        ({"seen_at": {"role": "bob", "path": "/x"}}, "must be read by a role in `allow`"),
        ({"seen_at": {"role": "boss", "method": "POST", "path": "/x"}}, "`seen_at` must be a read"),
        ({"except": [{"path": "/x"}]}, "except[0].reason: is required"),
        ({"except": [{"path": "x?y", "reason": "r"}]}, "would never match"),
        ({"text": "${title}"}, "unknown name ${title}"),
    ],
)
def test_a_wrong_entry_is_a_located_error(site, entry, message):
    site.profile["private"] = [{key: value for key, value in (site.entry | entry).items() if value is not None}]

    result = site.scan()

    assert result.exit_code == 2 and message in result.output and "profile.yaml:" in result.output
    assert site.server.requests == []


@pytest.mark.browser
def test_all_that_a_page_receives_or_shows_is_searched_and_it_gets_no_screenshot(site):
    script = (
        "fetch('/api/feed'); new EventSource('/events'); setTimeout(() => shown.innerText = 'Fi' + 'nal offer', 100)"
    )
    site.profile["private"].append({"id": "offer", "text": "Final offer", "allow": ["boss"]})
    site.server.on("GET /home", f"<h1>Home</h1><p id=shown></p><button>Go</button><script>{script}</script>")
    site.server.on("GET /api/feed", {"t": site.text})
    site.server.on("GET /events", Reply(200, f"data: {site.text}\n\n".encode(), {"content-type": "text/event-stream"}))
    site.profile["browser_probes"] = [
        {"id": "home", "role": "anonymous", "route": "/home", "expect": {"visible": "h1"}}
    ]

    result = site.run({"id": "pages", "harness": "browser-probes"})

    assert {route for _, route in site.hits(result)} == {"GET /api/feed", "GET /events", "PAGE /home"}
    assert not list(result.run_dir.rglob("*.png"))


@pytest.mark.parametrize(
    "spelling", ["Quokka%27s_S%C3%BCdpier", "Quokka&#x27;s S&uuml;dpier", r"Quokka's S\u00fcdpier"]
)
def test_the_text_is_masked_however_it_is_escaped(spelling):
    redactor = Redactor(literals=["Quokka's Südpier"])
    redactor.add_private("Quokka's Südpier")

    assert redactor.scrub(f"GET /wiki/{spelling}/x") == "GET /wiki/[REDACTED]/x"


def test_discover_drafts_no_address_that_spells_a_private_text(site):
    site.for_members("GET /(sale-of-the-north-pier)?", '<h1>Home</h1><p>Hi</p><a href="/sale-of-the-north-pier">x</a>')

    result = site.discover()

    assert "north" not in result.output + (site.cli.folder / "access.yaml").read_text("utf-8")


def test_a_text_is_found_in_utf_8_that_was_called_latin_1():
    misread = "Zimmer an der Hauptstraße".encode().decode("cp1252")

    assert Texts([misread]).hold(plain_form("an der Hauptstraße"))


@pytest.mark.parametrize("markup", [r"Account corp\nan<b>cy</b>", "Discount 50%de<b>al</b>"])
def test_a_word_that_starts_like_an_escape_is_found_across_markup(markup):
    assert Texts([markup]).hold(markup.replace("<b>", "").replace("</b>", "").lower())
