"""Documents that would do nothing, or never end, are refused with their place."""

import pytest

LOOP = [{"n": number} for number in range(200)]
ROWS = [{"path": "/x", "allow": ["boss"], "for_each": LOOP}]


@pytest.mark.parametrize(
    ("sections", "complaint"),
    [
        ({"risks": [{"path": "/api/x?action=send", "risk": "write"}]}, "risks[0].path: would never match"),
        ({"defaults": {"allowed_origins": ["cdn.example.test"]}}, "allowed_origins[0]: must be an origin"),
        ({"api_login": {"type": "basic", "origins": ["idp.example.test"]}}, "origins[0]: must be an origin"),
        ({"defaults": {"evidence_dir": "a\0b"}}, "evidence_dir: holds a control character"),
        ({"defaults": {"tls": {"ca_file": "a" * 300}}}, "ca_file: no file"),
        (
            {"scenarios": [{"id": "s", "for_each": LOOP, "steps": [{"for_each": LOOP, "access": ROWS}]}]},
            "limit of 1 million checks",
        ),
    ],
)
def test_a_profile_is_refused(app, sections, complaint):
    result = app.api(**sections)

    assert result.exit_code == 2
    assert complaint in result.stderr
    assert app.server.requests == []


def test_a_profile_name_that_no_file_can_have(app):
    app.workflow({"id": "a", "harness": "access", "args": {"config": "a" * 300}})
    result = app.run()

    assert result.exit_code == 2
    assert "args.config: no file" in result.stderr


def test_resume_needs_a_run_directory_unless_it_only_plans(app):
    app.profile()
    app.workflow({"id": "a", "harness": "config-validate"})

    assert app.cli("resume", "--workflow", "workflow.yaml").exit_code == 2
    assert app.cli("resume", "--workflow", "workflow.yaml", "--dry-run", "--json").json["dryRun"] is True


def test_a_wait_ends_at_its_deadline_however_long_the_interval(app):
    result = app.api(
        "api_probes: [{id: x, role: clerk, path: /x, until: {timeout_seconds: 0.2, interval_ms: 999999999}}]"
    )

    assert result.status("x") == "FAIL"
