import httpx
import pytest

pytestmark = pytest.mark.apps


def test_two_failing_runs_give_one_issue_and_one_comment(cli, gitea, server):
    server.on("GET /x", {"answer": "@bob ![x](http://x.test/a.png)"})
    probes = [{"id": "answer", "role": "user", "path": "/x", "expect": {"json": {"$.answer": 42}}}]
    profile = {"version": 1, "name": "p", "defaults": {"api_base": server.url}, "roles": [{"name": "user"}]}
    cli.write("profile.yaml", profile | {"api_probes": probes})
    cli.write(
        "workflow.yaml",
        f"""
        version: 1
        name: nightly
        profile: profile.yaml
        steps:
          - {{id: probes, harness: api-probes}}
          - id: tell
            harness: file-issue
            needs: [probes]
            when: failure
            risk: external-send
            approval: tell
            args: {{api: "{gitea.url}/api/v1", repository: boss/handbook, token_env: BOSS_TOKEN, labels: [e2e]}}
        """,
    )

    def run(run_dir):
        return cli("run", "--workflow", "workflow.yaml", "--run-dir", run_dir, "--approve=tell", env=gitea.env).steps

    headers = {"authorization": f"token {gitea.env['BOSS_TOKEN']}"}
    with httpx.Client(base_url=f"{gitea.url}/api/v1", headers=headers, trust_env=False) as api:
        first = run("first")
        for number in range(50):  # Ours is now on the second page.
            api.post("repos/boss/handbook/issues", json={"title": f"Another {number}"}).raise_for_status()
        second = run("second")
        [issue] = api.get("repos/boss/handbook/issues?labels=e2e").json()
        rendered = api.post("markdown", json={"Text": issue["body"], "Mode": "gfm"}).text

    assert first == second == {"probes": "FAIL", "tell": "PASS"}
    assert (issue["title"], issue["comments"]) == ("nightly fails: answer as user", 1)
    assert "@bob" in rendered and "<a " not in rendered and "<img" not in rendered
