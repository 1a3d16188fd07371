import itertools
import threading

import pytest
from markdown_it import MarkdownIt
from support.server import DROP, Reply

TOKEN = "sample-tracker-token-9"
ISSUES = "/repos/acme/shop/issues"


class Tracker:
    """GitHub's issue API, with pages of two, beside an application whose probes fail."""

    def __init__(self, cli, app, server):
        self.cli, self.app, self.server = cli, app, server
        self.issues = [{"number": number, "body": None, "state": "open"} for number in (1, 2, 3)]
        self.env = {"TOKEN": TOKEN, "E2E_API_BASE": app.url, "APP_KEY": "sample-application-key"}
        self.runs = itertools.count(1)
        app.on("GET /.*", {"answer": "wrong"})
        server.on(f"GET .*{ISSUES}", self.page)
        server.on(f"POST .*{ISSUES}", self.create)
        server.on(f"POST .*{ISSUES}/\\d+/comments", Reply(201, {"id": 1}))

    def page(self, request):
        start = int(request.query.get("from", 0))
        link = {"link": f'<{self.server.url}{request.path}?from={start + 2}>; rel="next"'}
        return Reply(200, self.issues[start : start + 2], link if self.issues[start + 2 :] else {})

    def create(self, request):
        number = len(self.issues) + 1
        self.issues.append({"number": number, "state": "open", "html_url": f"/issues/{number}", **request.json})
        return Reply(201, self.issues[-1])

    @property
    def posts(self):
        return [each.path.partition("/shop/")[2] for each in self.server.seen("POST .*")]

    def command(self, failing=("a",), step=None, **args):
        probe = {
            "role": "user",
            "path": "/x",
            "headers": {"x-key": "${env:APP_KEY}"},
            "expect": {"json": {"$.answer": "right"}},
        }
        probes = [{"id": name, **probe} for name in failing] or [{"id": "fine", "role": "user", "path": "/x"}]
        self.cli.write("profile.yaml", {"version": 1, "name": "p", "roles": [{"name": "user"}], "api_probes": probes})
        args = {"api": self.server.url, "repository": "acme/shop", "token_env": "TOKEN"} | args
        tell = {"id": "tell", "harness": "file-issue", "needs": ["probes"], "when": "failure"}
        tell |= {"risk": "external-send", "approval": "tell", "args": {k: v for k, v in args.items() if v}}
        steps = [{"id": "probes", "harness": "api-probes"}, tell | (step or {})]
        self.cli.write("workflow.yaml", {"version": 1, "name": "nightly", "profile": "profile.yaml", "steps": steps})
        return ["run", "--workflow", "workflow.yaml", "--run-dir", f"run-{next(self.runs)}", "--approve=tell"]

    def run(self, *failing, **options):
        return self.cli(*self.command(failing or ("a",), **options), env=self.env)

    def resume(self, result, *args):
        return self.cli("resume", "--run-dir", result.run_dir, "--approve=tell", *args, env=self.env)


@pytest.fixture
def tracker(cli, server, other_server):
    return Tracker(cli, server, other_server)


def test_the_same_failures_give_one_issue_and_then_comments(tracker):
    first = tracker.run("a", "b", labels=["e2e"])
    tracker.app.on("GET /.*", {"answer": "wrong in another way"})
    tracker.run("b", "a")
    tracker.run("a")

    assert (first.exit_code, first.steps) == (2, {"probes": "FAIL", "tell": "PASS"})
    assert first.row("issue")["notes"] == ["/issues/4"]
    assert tracker.posts == ["issues", "issues/4/comments", "issues"]
    assert (tracker.issues[3]["title"], tracker.issues[3]["labels"]) == ("nightly fails: a as user and 1 more", ["e2e"])


@pytest.mark.parametrize("change", [{"state": "closed"}, {"pull_request": {"url": "x"}}])
def test_a_closed_issue_or_a_pull_request_is_no_twin(tracker, change):
    tracker.run()
    tracker.issues[-1] |= change
    tracker.run()

    assert tracker.posts == ["issues", "issues"]


def test_each_secret_goes_only_where_it_belongs(tracker):
    tracker.app.on("GET /.*", lambda request: {"answer": f"{request.headers['x-key']} ${{env:TOKEN}}"})

    result = tracker.run()

    assert "[REDACTED] ${env:TOKEN}" in tracker.issues[-1]["body"]
    assert {each.headers["authorization"] for each in tracker.server.requests} == {f"Bearer {TOKEN}"}
    assert [each.headers.get("authorization") for each in tracker.app.requests] == [None]
    assert TOKEN not in result.everything


def test_a_targets_text_is_inert_and_the_body_fits(tracker):
    tracker.app.on("GET /.*", {"answer": "\n```\n@everyone ![x](http://x.test/a.png) <img src=x> #1 ```` " + "é" * 999})

    tracker.run(*(f"check-{number}" for number in range(200)))

    body = tracker.issues[-1]["body"]
    outside_code = "".join(each.content for each in MarkdownIt().parse(body) if each.type != "fence")
    assert "@everyone" in body and "@" not in outside_code and "img" not in outside_code
    assert len(body.encode()) < 65_536 and "more are in the run's report" in body


def test_giteas_labels_are_ids_and_a_missing_one_is_made(tracker):
    tracker.server.on("GET .*/labels", [{"id": 7, "name": "bug"}])
    tracker.server.on("POST .*/labels", Reply(201, {"id": 8}))

    result = tracker.run(api=f"{tracker.server.url}/api/v1", labels=["bug", "e2e"])

    assert (result.steps["tell"], tracker.posts) == ("PASS", ["labels", "issues"])
    assert tracker.issues[-1]["labels"] == [7, 8]


def test_labels_that_were_dropped_are_a_review(tracker):
    tracker.server.on(f"POST {ISSUES}", Reply(201, {"number": 4, "labels": []}))

    assert tracker.run(labels=["e2e"]).steps["tell"] == "REVIEW"


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"token_env": "UNSET"}, "UNSET is not set"),
        ({"repository": "${env:UNSET}"}, "UNSET is not set"),
        ({"repository": "${env:UNSET:-../admin}"}, "is not OWNER/NAME"),
        ({"repository": "acme/other"}, "could not be listed, so nothing was filed"),
    ],
)
def test_without_a_usable_repository_nothing_is_sent(tracker, options, reason):
    result = tracker.run(**options)

    assert (result.steps["tell"], tracker.posts) == ("BLOCKED", [])
    assert reason in result.row("issue")["reason"]


@pytest.mark.parametrize(
    ("options", "message"), [({"repository": None}, "repository"), ({"step": {"risk": "write"}}, "risk: external-send")]
)
def test_it_needs_a_repository_and_its_own_class(tracker, options, message):
    result = tracker.run(**options)

    assert (result.exit_code, tracker.app.requests) == (2, [])
    assert message in result.stderr


def test_nothing_is_sent_without_approval_or_without_a_failure(tracker):
    unapproved = tracker.cli(*tracker.command()[:-1], env=tracker.env)
    passing = tracker.cli(*tracker.command((), {"when": "always"}), env=tracker.env)

    assert (unapproved.steps["tell"], passing.exit_code) == ("BLOCKED", 0)
    assert tracker.server.requests == []


@pytest.mark.slow
def test_after_a_kill_it_asks_instead_of_sending_again(tracker):
    arrived, killed = threading.Event(), threading.Event()

    @tracker.server.on(f"POST {ISSUES}")
    def hold(request):
        tracker.create(request)
        arrived.set()
        killed.wait(60)
        return DROP

    process = tracker.cli.start(*tracker.command(), env=tracker.env)
    assert arrived.wait(60)
    process.kill()
    cut_off = tracker.cli.finish(process)
    killed.set()

    assert "--resolve issue=done" in tracker.resume(cut_off).row("issue")["reason"]
    assert tracker.resume(cut_off, "--resolve", "issue=done").steps["tell"] == "REVIEW"
    assert tracker.posts == ["issues"]


def test_a_renamed_repository_is_followed(tracker):
    tracker.server.on("GET /repos/acme/old/issues", Reply(301, headers={"location": ISSUES}))

    result = tracker.run(repository="acme/old")

    assert (result.steps["tell"], tracker.posts) == ("PASS", ["issues"])


@pytest.mark.parametrize("method", ["GET", "POST"])
@pytest.mark.parametrize("headers", [{"retry-after": 0}, {"x-ratelimit-remaining": 0, "x-ratelimit-reset": 1}])
def test_a_rate_limit_is_waited_for(tracker, method, headers):
    refusals, usual = [Reply(403, {}, headers)], tracker.page if method == "GET" else tracker.create
    tracker.server.on(f"{method} {ISSUES}", lambda request: refusals.pop() if refusals else usual(request))

    assert (tracker.run().steps["tell"], len(tracker.issues)) == ("PASS", 4)
