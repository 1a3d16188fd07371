import httpx
import pytest
from support.examples import Example

from e2e_verification.documents.marker import new_marker

pytestmark = pytest.mark.slow

EXAMPLE = Example("executor")


@pytest.fixture(scope="module")
def tracker():
    with EXAMPLE.started() as target:
        yield target


@pytest.fixture
def api(tracker):
    headers = {"authorization": f"token {tracker.env['TRACKER_TOKEN']}"}
    with httpx.Client(
        base_url=f"{tracker.url}/api/v1/repos/sample/scratch", headers=headers, trust_env=False
    ) as client:
        yield client
        for issue in client.get("issues").json():
            client.patch(f"issues/{issue['number']}", json={"state": "closed"})


def open_titles(api):
    return [issue["title"] for issue in api.get("issues").json()]


def test_a_healthy_executor_passes_and_leaves_nothing_open(cli, tracker, api):
    result = tracker.run(cli)

    assert result.steps == {"executor": "PASS", "tell": "SKIP"}, result.output
    assert open_titles(api) == []
    assert tracker.env["TRACKER_TOKEN"] not in result.everything


@pytest.mark.parametrize("fault", EXAMPLE.faults)
def test_each_fault_is_caught_cleaned_up_after_and_filed(cli, tracker, api, fault):
    result = EXAMPLE.at(tracker.url, fault).run(cli)

    assert EXAMPLE.caught(fault, result), result.output
    assert result.steps == {"executor": "FAIL", "tell": "PASS"}
    assert result.run["residue"] == []
    assert open_titles(api) == [f"executor fails: {EXAMPLE.faults[fault]} as maintainer"]


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("missing", "a precondition does not hold (The token may write to a repository that takes issues)"),
        ("", "TRACKER_NAME is not set"),
    ],
)
def test_without_its_repository_it_is_blocked_and_says_why(cli, tracker, api, name, reason):
    before = api.get("issues?state=all").json()
    target = EXAMPLE.at(tracker.url)
    target.env["TRACKER_NAME"] = name

    result = target.run(cli)

    assert result.exit_code == 3
    assert reason in result.row("labels/repository")["reason"]
    assert api.get("issues?state=all").json() == before


def test_the_leftovers_of_a_lost_run_are_swept_and_nothing_else(cli, tracker, api):
    old, recent = new_marker(at=1_700_000_000), new_marker()
    for title in (old, f"Why is {old} here?", recent):
        api.post("issues", json={"title": title})

    result = cli("cleanup", "--workflow", EXAMPLE.workflow, "--stale=1h", "--approve=tracker-write", env=tracker.env)

    assert result.exit_code == 0, result.output
    assert open_titles(api) == [recent, f"Why is {old} here?"]
