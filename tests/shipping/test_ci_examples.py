"""The command lines of the shipped CI files, expanded by a real shell and then run."""

import os
import subprocess

import yaml
from support.cli import LOCAL_MODE, ROOT

from e2e_verification.demo.server import serve


def read(name):
    return yaml.safe_load((ROOT / name).read_bytes())


def run_line(cli, line, **variables):
    echo = line.replace("e2e-verify", r"printf '%s\n'")
    words = subprocess.run(["sh", "-c", echo], env=os.environ | variables, check=True, capture_output=True, text=True)
    return cli(*words.stdout.splitlines())


def test_the_gitlab_jobs_run_every_check_once(cli, server, documents):
    jobs = read("examples/ci/gitlab-shards.yml")
    [line], total = jobs["e2e-shard"]["script"], jobs["e2e-shard"]["parallel"]
    for index in range(1, total + 1):
        run_line(cli, line, CI_NODE_INDEX=str(index), CI_NODE_TOTAL=str(total), CI_PIPELINE_ID="7")

    merged = run_line(cli, *jobs["e2e-merge"]["script"])

    assert (merged.exit_code, len(merged.rows), len(server.requests)) == (0, 9, 9)
    assert merged.run["batch_id"] == "7"
    assert (cli.folder / jobs["e2e-merge"]["artifacts"]["reports"]["junit"]).is_file()


def test_the_kubernetes_jobs_run_every_check_once(cli, server, documents):
    def run_pod(job, **variables):
        [container] = job["spec"]["template"]["spec"]["containers"]
        line = container["args"][0].replace("/documents", "e2e").replace("/evidence", "evidence")
        return run_line(cli, line, **{each["name"]: each["value"] for each in container["env"]}, **variables)

    shards = read("examples/ci/kubernetes-shards.yaml")
    for index in range(shards["spec"]["completions"]):
        run_pod(shards, JOB_COMPLETION_INDEX=str(index))

    merged = run_pod(read("examples/ci/kubernetes-merge.yaml"))

    assert (merged.exit_code, len(merged.rows), len(server.requests)) == (0, 9, 9)
    assert merged.run["batch_id"] == "run-001"


def test_the_compose_credentials_open_the_shop_for_the_docker_profile(cli, monkeypatch):
    services = read("compose.yaml")["services"]
    for name, value in services["target"]["environment"].items():
        monkeypatch.setenv(name, value)
    command = services["verifier"]["command"]
    with serve() as shop:
        bases = ["--api-base", f"{shop.url}/api", "--web-base", shop.url, "--target-mode", LOCAL_MODE]
        profile = ROOT / command[command.index("--config") + 1]
        ran = cli("api", "--config", profile, *bases, "--run-dir", "run", env=services["verifier"]["environment"])

    assert (ran.exit_code, ran.status("admin-lists-users")) == (0, "PASS")


def test_the_gitlab_jobs_leave_the_stages_to_the_project_that_includes_them():
    jobs = read("examples/ci/gitlab-shards.yml")

    assert not any("stage" in part for part in jobs.values())
    assert ("stages" in jobs, jobs["e2e-merge"]["needs"]) == (False, ["e2e-shard"])


def test_a_kubernetes_shard_works_where_its_documents_are():
    [container] = read("examples/ci/kubernetes-shards.yaml")["spec"]["template"]["spec"]["containers"]

    assert f"--workflow {container['workingDir']}/" in container["args"][0]


def test_the_actions_python_finds_its_library_in_any_tool_cache(tmp_path):
    python = tmp_path / "bin" / "python"
    for file in (python, tmp_path / "lib" / "libpython3.13.so.1.0"):
        file.parent.mkdir()
        file.write_text('#!/bin/sh\necho "$LD_LIBRARY_PATH"')
    python.chmod(0o755)
    variables = {"SETUP_PYTHON": str(python), "ACTION_PYTHON": str(python), "LD_LIBRARY_PATH": "/own"}

    said = subprocess.check_output(
        ["bash", ROOT / "scripts/action.sh", "verify"], env=os.environ | variables, text=True
    )

    assert said == f"{tmp_path}/lib:/own\n"
