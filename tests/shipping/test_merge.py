import json
import shutil
import zipfile

import pytest
from support.cli import ROOT
from support.server import Reply

from e2e_verification.demo.server import serve

SHOP = ["--workflow", ROOT / "profiles/shop/workflow.yaml", "--approve", "exports", "--approve", "fixture-write"]
NOTE = {
    "method": "POST",
    "path": "/notes",
    "body": {"text": "${marker}"},
    "cleanup": {
        "remove": {"method": "DELETE", "path": "/notes/${marker}"},
        "verify": {"path": "/notes/${marker}", "expect": {"status": 404}, "until": {"timeout_seconds": 0.05}},
    },
}
WRITES = {"id": "writes", "harness": "scenarios", "risk": "write", "approval": "notes"}


def reads(step_id, *only, **keys):
    return {"id": step_id, "harness": "api-probes", "args": {"only": list(only)}, **keys}


@pytest.fixture
def project(cli, server):
    """Four reads, a1, a2, b1 and b2, and two scenarios that write. Gives a function that sets the steps."""
    notes = set()
    server.on(r"GET /[ab]\d", 200)
    server.on("POST /notes", lambda request: notes.add(request.json["text"]) or 201)
    server.on(r"DELETE /notes/(\w+)", lambda request: notes.discard(request.groups[0]) or 204)
    server.on(r"GET /notes/(\w+)", lambda request: 200 if request.groups[0] in notes else 404)

    def write(*steps, **profile):
        document = {
            "version": 1,
            "name": "notes",
            "defaults": {"api_base": server.url},
            "roles": [{"name": "guest"}],
            "api_probes": [{"id": name, "role": "guest", "path": f"/{name}"} for name in ("a1", "a2", "b1", "b2")],
            "scenarios": [{"id": name, "role": "guest", "steps": [{"id": "add", **NOTE}]} for name in ("one", "two")],
        }
        cli.write("profile.yaml", document | profile)
        steps = list(steps) or [reads("all", "*")]
        cli.write("workflow.yaml", {"version": 1, "name": "notes", "profile": "profile.yaml", "steps": steps})

    write()
    return write


def shard(cli, place, *args, run_dir=None):
    return cli("run", "--workflow", "workflow.yaml", "--shard", place, "--run-dir", run_dir or place[0], *args)


def shards(cli, count, *args):
    return [shard(cli, f"{number}/{count}", *args) for number in range(1, count + 1)]


def merge(cli, *folders):
    return cli("merge", *folders, "--run-dir", "merged")


def verdicts(result):
    """Without `subject`, which holds the ids that the target handed out."""
    keys = ("id", "role", "status", "functional_status", "reason", "source", "access", "scenario", "risk", "position")
    return [[row.get(key) for key in keys] for row in result.rows]


def outline(result):
    keys = ("status", "functional_status", "usability_status", "summary", "cleanup", "findings")
    return {name: [step[key] for key in keys] for name, step in result.run["steps"].items()}


@pytest.mark.slow
def test_four_merged_shards_equal_one_whole_run(cli):
    with serve(faults=["admin-route-open", "export-missing-column"]) as shop:
        whole = cli("run", *SHOP, "--run-dir", "whole", env=shop.environment)
        parts = [cli("run", *SHOP, "--shard", f"{n}/4", "--run-dir", n, env=shop.environment) for n in range(1, 5)]

    merged = cli("merge", 3, 1, 4, 2, "--run-dir", "merged", "--report", "junit")

    assert (merged.exit_code, whole.exit_code) == (2, 2)
    assert verdicts(merged) == verdicts(whole)
    assert outline(merged) == outline(whole)
    assert sum(len(part.rows) for part in parts) == len(whole.rows)
    assert [each["name"] for each in merged.run["approvals"]] == ["exports", "fixture-write"]
    assert cli("audit", "--run-dir", "merged", env=shop.environment).exit_code == 0
    assert {"report.html", "report.xml"} <= {path.name for path in merged.run_dir.iterdir()}
    journals = [(part.run_dir / "journal.jsonl").read_bytes() for part in parts]
    assert (merged.run_dir / "journal.jsonl").read_bytes() == b"".join(journals) != b""
    saved = [{path.name for path in run.run_dir.glob("steps/*/scenarios/*")} for run in (merged, whole)]
    assert saved[0] == saved[1] != set()


def test_shares_are_even_and_each_request_is_sent_once(cli, server, project):
    project(reads("a", "a*"), reads("b", "b*"), WRITES)

    parts = shards(cli, 3, "--approve", "notes")

    assert [len({row.get("scenario") or row["id"] for row in part.rows}) for part in parts] == [2, 2, 2]
    assert sorted(each.path for each in server.seen(r"GET /[ab]\d")) == ["/a1", "/a2", "/b1", "/b2"]
    assert len(server.seen("POST /notes")) == 2


def test_rows_arrive_unchanged_with_the_text_that_the_documents_wrote(cli, server, project):
    expect = {"json": {"$.mail": "someone@example.test"}}
    project(api_probes=[{"id": "a1", "role": "guest", "path": "/a1", "expect": expect}])
    server.on("GET /a1", {"mail": "other@example.test"})
    [only] = shards(cli, 1)

    merged = merge(cli, 1)

    assert "someone@example.test" in merged.row("a1")["expected"]
    assert "other@example.test" not in merged.everything
    assert merged.rows == only.rows


def leave_out(cli, project, server):
    shutil.rmtree("2")


def cut_off(cli, project, server):
    run = json.loads((cli.folder / "2/run.json").read_bytes())
    (cli.folder / "2/run.json").write_text(json.dumps(run | {"finished_at": None}))


def edit_a_row(cli, project, server):
    file = cli.folder / "2/steps/all/checks.jsonl"
    file.write_bytes(file.read_bytes().replace(b"a2", b"a9"))


def damage(cli, project, server):
    (cli.folder / "2/run.json").write_text("{")


def again(*args, place="2/3", **changes):
    def spoil(cli, project, server):
        shutil.rmtree("2")
        project(*changes.get("steps", ()), **changes.get("profile", {}))
        flags = [each.format(url=server.url) for each in args]
        shard(cli, place, *flags, run_dir="2") if place else cli("run", "--workflow", "workflow.yaml", "--run-dir", 2)

    return spoil


@pytest.mark.parametrize(
    ("spoil", "told"),
    [
        (leave_out, "shard 2/3 is missing"),
        (cut_off, "the run in 2 did not finish"),
        (edit_a_row, "changed after the run was sealed"),
        (damage, "cannot be read as evidence"),
        (again(place="1/3"), "shard 1/3 in 2 is doubled"),
        (again(place="2/4"), "another number of shards"),
        (again(place=""), "was not run with --shard"),
        (again(steps=[reads("all", "a*", "b*")]), "shard 2/3 in 2 has another workflow"),
        (again(profile={"name": "other"}), "shard 2/3 in 2 has another profile"),
        (again("--api-base", "{url}/v2"), "shard 2/3 in 2 has another target"),
        (again("--step", "all"), "another choice of --step"),
    ],
)
def test_shards_that_do_not_make_up_the_whole_are_blocked(cli, server, project, spoil, told):
    shards(cli, 3)
    spoil(cli, project, server)

    merged = merge(cli, 1, 2, 3)

    assert (merged.exit_code, merged.run["status"], merged.steps) == (3, "BLOCKED", {"all": "BLOCKED"})
    assert told in merged.stdout
    assert [row["id"] for row in merged.rows] == ["a1", "b1", "b2"]


def test_a_shard_named_twice_is_blocked_though_all_are_there(cli, project):
    shards(cli, 2)

    assert merge(cli, 1, 2, 2).exit_code == 3


def test_a_failure_outranks_a_missing_shard(cli, server, project):
    server.on("GET /a1", 500)
    shard(cli, "1/2")

    assert merge(cli, 1).run["status"] == "FAIL"


def test_an_incomplete_merge_cannot_be_resumed_into_a_pass(cli, server, project):
    project(WRITES)
    shards(cli, 2, "--approve", "notes")
    merge(cli, 1)

    resumed = cli("resume", "--run-dir", "merged", "--workflow", "workflow.yaml", "--approve", "notes")

    assert resumed.exit_code == 2
    assert len(server.seen("POST /notes")) == 2


def test_without_any_shard_nothing_is_written(cli):
    merged = merge(cli, "shards/*")

    assert merged.exit_code == 3
    assert "holds no run" in merged.stderr
    assert not merged.run_dir.exists()


def test_the_result_may_not_lie_in_a_shard(cli, project):
    shards(cli, 1)

    assert cli("merge", 1, "--run-dir", "1/merged").exit_code == 2
    assert cli("audit", "--run-dir", 1).exit_code == 0


def test_a_shard_without_checks_is_blocked_alone_and_harmless_in_the_whole(cli, project):
    parts = shards(cli, 5)

    merged = merge(cli, 1, 2, 3, 4, 5)

    assert [part.exit_code for part in parts] == [0, 0, 0, 0, 3]
    assert (merged.exit_code, len(merged.rows), merged.run["next_commands"]) == (0, 4, [])


def test_an_approval_that_one_shard_lacked_blocks_until_that_shard_is_resumed(cli, server, project):
    project(WRITES)
    shard(cli, "1/2", "--approve", "notes")
    shard(cli, "2/2")

    merged = merge(cli, 1, 2)

    assert merged.steps == {"writes": "BLOCKED"}
    assert merged.run["next_commands"][0] == "e2e-verify resume --run-dir 2 --approve notes"
    cli(*merged.run["next_commands"][0].split()[1:])
    assert cli("merge", 1, 2, "--run-dir", "again").exit_code == 0
    assert len(server.seen("POST /notes")) == 2


def test_a_step_that_a_failed_need_stopped_in_one_shard_does_not_pass(cli, server, project):
    project(reads("a", "a*"), reads("b", "b*", needs=["a"]))
    server.on("GET /a1", 500)
    shards(cli, 2)

    merged = merge(cli, 1, 2)

    assert merged.steps == {"a": "FAIL", "b": "BLOCKED"}
    assert "in 1/2 it needs a, which did not pass" in merged.run["steps"]["b"]["metadata"]["reason"]
    assert [row["id"] for row in merged.rows] == ["a1", "a2", "b2"]


@pytest.mark.parametrize(("broken", "status"), [("none", "SKIP"), ("a2", "BLOCKED")])
def test_a_step_for_failures_that_lay_in_another_shard_is_blocked(cli, server, project, broken, status):
    project(reads("a", "a*"), reads("b", "b1", needs=["a"], when="failure"))
    server.on(f"GET /{broken}", 500)
    shards(cli, 2)

    assert merge(cli, 1, 2).steps["b"] == status


@pytest.mark.parametrize("trusted", [True, False])
def test_residue_is_listed_with_the_command_for_its_shard_even_if_that_is_left_out(cli, server, project, trusted):
    project(WRITES)
    shard(cli, "1/2", "--approve", "notes")
    server.on(r"DELETE /notes/\w+", 204)
    shard(cli, "2/2", "--approve", "notes")
    if not trusted:
        (cli.folder / "2/seal.json").unlink()

    merged = merge(cli, 1, 2)

    [left] = merged.run["residue"]
    assert (merged.exit_code, left["command"]) == (2, "e2e-verify cleanup --run-dir 2 --approve notes")
    assert not (merged.run_dir / "state.json").exists()


def test_a_known_failure_is_not_called_mended_while_another_shard_sees_it(cli, server, project):
    project(known=[{"check": "a*", "reason": "NOTES-1"}])
    server.on("GET /a1", 500)
    parts = shards(cli, 2)

    merged = merge(cli, 1, 2)

    assert "passes now" in parts[1].stdout
    assert (merged.run["status"], merged.run["warnings"]) == ("REVIEW", [])


def test_earlier_attempts_are_kept_apart(cli, server, project):
    project(reads("all", "a*", retries=1))
    server.on(r"GET /(a\d)", lambda request: 200 if len(server.seen(f"GET {request.path}")) > 1 else 500)
    shards(cli, 2)

    merged = merge(cli, 1, 2)

    assert [row["flaky"] for row in merged.rows] == [True, True]
    assert sorted(path.name for path in merged.run_dir.glob("steps/all/attempts/*")) == ["shard1-1", "shard2-1"]


@pytest.fixture
def downloads(cli, server, project):
    """Two shards that each keep a file of the same name."""
    expect = {"file": {"format": "csv", "keep": True}}
    probes = [{"id": name, "role": "guest", "path": f"/{at}", "expect": expect} for at, name in enumerate(["x", "X"])]
    project({"id": "files", "harness": "api-probes", "risk": "download", "approval": "files"}, api_probes=probes)
    headers = {"content-type": "text/csv", "content-disposition": "attachment; filename=x.csv"}
    server.on(r"GET /(\d)", lambda request: Reply(200, f"a,b\n{request.groups[0]},1\n".encode(), headers))
    shards(cli, 2, "--approve", "files")


def test_artifacts_of_the_same_name_stay_with_their_checks(cli, downloads):
    merged = merge(cli, 1, 2)

    paths = [row["artifacts"][0]["path"] for row in merged.rows]
    assert [(merged.run_dir / path).read_bytes() for path in paths] == [b"a,b\n0,1\n", b"a,b\n1,1\n"]
    assert len({path.lower() for path in paths}) == 2
    assert [each["path"] for each in merged.run["steps"]["files"]["artifacts"]] == paths
    assert cli("audit", "--run-dir", "merged").exit_code == 0


def test_bundles_merge_without_their_withheld_files(cli, downloads):
    for number in (1, 2):
        cli("audit", "--run-dir", number, "--bundle", f"{number}.zip")
        with zipfile.ZipFile(f"{number}.zip") as archive:
            archive.extractall(f"bundle-{number}")

    merged = merge(cli, "bundle-1", "bundle-2")

    audited = cli("audit", "--run-dir", "merged", "--json").json
    assert (merged.exit_code, audited["ok"], len(audited["withheld"])) == (0, True, 2)
