import importlib

import pytest
from support.cli import ROOT


@pytest.fixture
def script(monkeypatch):
    """Imports a file of scripts/."""
    monkeypatch.syspath_prepend(ROOT / "scripts")
    return importlib.import_module


@pytest.fixture
def documents(cli, server):
    """e2e/workflow.yaml: eight reads, and a step that waits for the approval `fixture-write`."""
    server.on(r"GET /\d", 200)
    server.on("POST /refused", 403)
    probes = [{"id": f"read-{number}", "role": "guest", "path": f"/{number}"} for number in range(8)]
    probes.append({"id": "write", "role": "guest", "method": "POST", "path": "/refused", "expect": {"status": 403}})
    profile = {"defaults": {"api_base": server.url}, "roles": [{"name": "guest"}], "api_probes": probes}
    steps = [
        {"id": "reads", "harness": "api-probes"},
        {"id": "writes", "harness": "api-probes", "risk": "write", "approval": "fixture-write"},
    ]
    cli.write("e2e/profile.yaml", {"version": 1, "name": "small", **profile})
    cli.write("e2e/workflow.yaml", {"version": 1, "name": "small", "profile": "profile.yaml", "steps": steps})
