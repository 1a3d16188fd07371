"""The executor example's own documents, on real Gitea."""

import httpx
import pytest
from support.examples import Example

from e2e_verification.documents.marker import new_marker

pytestmark = pytest.mark.apps
EXAMPLE = Example("executor")


@pytest.fixture
def repository(gitea, tmp_path):
    headers = {"authorization": f"token {gitea.env['ALICE_TOKEN']}"}
    with httpx.Client(base_url=f"{gitea.url}/api/v1", headers=headers, trust_env=False) as api:
        api.post("user/repos", json={"name": tmp_path.name}).raise_for_status()
        api.base_url = f"{gitea.url}/api/v1/repos/alice/{tmp_path.name}"
        for name in ("bug", "urgent"):
            api.post("labels", json={"name": name, "color": "#336699"}).raise_for_status()
        yield api


def aimed(gitea, cli, fault=None):
    target = EXAMPLE.at(gitea.url, fault)
    target.env |= {"TRACKER_OWNER": "alice", "TRACKER_NAME": cli.folder.name, "TRACKER_TOKEN": gitea.env["ALICE_TOKEN"]}
    return target


def open_titles(repository):
    return [issue["title"] for issue in repository.get("issues").json()]


def test_a_healthy_executor_passes_and_closes_what_it_opened(cli, gitea, repository):
    result = aimed(gitea, cli).run(cli)

    assert result.steps == {"executor": "PASS", "tell": "SKIP"}, result.output
    assert [issue["state"] for issue in repository.get("issues?state=all").json()] == ["closed"] * 3


@pytest.mark.parametrize("fault", EXAMPLE.faults)
def test_each_fault_is_caught_and_only_its_report_stays_open(cli, gitea, repository, fault):
    result = aimed(gitea, cli, fault).run(cli)

    assert EXAMPLE.caught(fault, result), result.output
    assert open_titles(repository) == [f"executor fails: {EXAMPLE.faults[fault]} as maintainer"]


def test_a_repository_that_may_only_be_read_blocks(cli, gitea):
    target = aimed(gitea, cli)
    target.env |= {"TRACKER_OWNER": "boss", "TRACKER_NAME": "handbook"}

    result = target.run(cli)

    assert result.exit_code == 3
    assert "$.permissions.push" in result.row("labels/repository")["reason"]


def test_a_lost_runs_issues_are_swept(cli, gitea, repository):
    for title in (new_marker(at=1_700_000_000), "A colleague's issue"):
        repository.post("issues", json={"title": title}).raise_for_status()

    result = cli(
        "cleanup", "--workflow", EXAMPLE.workflow, "--stale=1h", "--approve=tracker-write", env=aimed(gitea, cli).env
    )

    assert result.exit_code == 0, result.output
    assert open_titles(repository) == ["A colleague's issue"]
