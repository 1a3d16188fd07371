"""What a release stored opens whole in every later one. The folders here are never edited."""

import shutil
from pathlib import Path

import pytest
from support.cli import LOCAL_MODE

STORED_TARGET = "http://127.0.0.1:18080"


@pytest.fixture(params=sorted(Path(__file__).parent.glob("format-*")), ids=lambda folder: folder.name)
def stored(request, cli):
    """A run whose cleanup failed, with its documents."""
    shutil.copytree(request.param, cli.folder, dirs_exist_ok=True)


def test_it_is_reported_and_audited_with_its_residue(cli, stored):
    report = cli("report", "--run-dir", "run", "--format", "text")
    audit = cli("audit", "--run-dir", "run", "--json")

    assert report.stdout.startswith("Residue")
    assert "PASS    access  2 checks: 2 passed" in report.stdout
    [problem] = audit.json["problems"]
    assert "crate/create" in problem


def test_it_is_resumed_under_its_own_documents_and_only_cleans_up(depot, stored):
    removed = []
    depot.server.on("DELETE /api/crates/(.*)", lambda request: removed.append(request.groups[0]) or 204)
    depot.server.on("GET /api/crates/.*", lambda _: 404 if removed else 200)
    # The target must keep its address, so this server stands in for it as its proxy.
    depot.env |= {"DEPOT_URL": STORED_TARGET, "HTTP_PROXY": depot.server.url}
    [left] = depot.cli("report", "--run-dir", "run").run["residue"]

    result = depot.resume("--approve", "fixture-write", "--target-mode", LOCAL_MODE)

    assert (removed, depot.server.seen("PUT .*"), result.run["residue"]) == ([left["marker"]], [], [])
    assert result.steps == {"access": "PASS", "writes": "FAIL"}
