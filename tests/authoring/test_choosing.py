"""`--only`, `--tag`, `--role` and `--last-failed`, the usual documents, and completion."""

import pytest
from support.writes import READ, create

CHECKS = """
api_probes:
  - {id: stock, role: clerk, path: /stock, tags: [smoke]}
  - {id: report, roles: [boss, clerk], path: /report}
access:
  - {id: payroll, path: /payroll, allow: [boss], tags: [money]}
scenarios:
  - {id: tour, role: boss, steps: [{id: first, path: /first}, {id: second, path: /second}]}
"""
STEPS = (
    {"id": "probes", "harness": "api-probes"},
    {"id": "rows", "harness": "access", "needs": ["probes"]},
    {"id": "tours", "harness": "scenarios", "needs": ["rows"]},
)
RUN_FLAGS = pytest.mark.parametrize("command", ["run", "all"])


@pytest.fixture
def depot(app, server):
    server.on("GET /api/(stock|report|first|second)", app.only_for("boss", "clerk"))
    server.on("GET /api/payroll", app.only_for("boss"))
    app.profile(CHECKS)
    app.workflow(*STEPS)

    def run(*words):
        server.requests.clear()
        result = app.cli(*words, env=app.env)
        asked = server.seen("GET /api/(?!me).*")
        result.asked = sorted({f"{each.path.removeprefix('/api/')} {app.who(each)}" for each in asked})
        return result

    return run


@RUN_FLAGS
@pytest.mark.parametrize(
    ("flags", "asked"),
    [
        ("--only stock", ["stock clerk"]),
        ("--only tour/second", ["first boss", "second boss"]),
        ("--tag smoke --tag money", ["payroll None", "payroll boss", "payroll clerk", "stock clerk"]),
        ("--role clerk", ["payroll boss", "payroll clerk", "report clerk", "stock clerk"]),
        ("--only rep* --role boss", ["report boss"]),
    ],
)
def test_only_the_chosen_checks_reach_the_target(depot, command, flags, asked):
    result = depot(command, *flags.split())

    assert (result.exit_code, result.asked) == (0, asked)
    assert "This is only a part of the checks: --" in result.stdout


@RUN_FLAGS
@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--only stock --only payrol", "did you mean 'payroll'"),
        ("--tag smok", "did you mean 'smoke'"),
        ("--tag smoke --role boss", "fits all that the flags ask for"),
    ],
)
def test_a_flag_that_chooses_nothing_is_never_green(depot, command, flags, said):
    result = depot(command, *flags.split())

    assert (result.exit_code, result.asked) == (3, []) and said in result.stdout


def test_last_failed_runs_what_failed_until_nothing_does(depot, app, server):
    assert "no earlier run of profile.yaml" in depot("all", "--last-failed").stderr
    server.on("GET /api/report", app.only_for("boss"))
    server.on("GET /api/second", 500)
    assert depot("all").exit_code == 2
    assert depot("run", "--only", "stock").exit_code == 0  # Another document's run does not count.

    assert depot("all", "--last-failed").asked == ["first boss", "report clerk", "second boss"]
    server.on("GET /api/second", 200)
    assert depot("all", "--last-failed").exit_code == 2
    server.on("GET /api/report", 200)
    mended = depot("all", "--last-failed")
    assert (mended.exit_code, mended.asked) == (0, ["report clerk"])
    nothing = depot("all", "--last-failed")
    assert (nothing.exit_code, nothing.asked) == (2, []) and "none of these checks failed" in nothing.stderr


def test_resume_keeps_to_the_choice(depot, server):
    server.on("GET /api/stock", 500)
    depot("run", "--tag", "smoke", "--run-dir", "run")

    assert depot("resume", "--run-dir", "run").asked == ["stock clerk"]


def test_a_chosen_write_still_waits_for_the_steps_that_it_needs(project):
    project.describe(
        create(), READ, step={"needs": ["gate"]}, api_probes=[{"id": "is-staging", "role": "clerk", "path": "/staging"}]
    )
    project.workflow["steps"].insert(0, {"id": "gate", "harness": "api-probes"})
    project.save()

    result = project.run("--only", "order")

    assert result.steps == {"gate": "FAIL", "writes": "SKIP"} and project.mutations == []


def test_the_documents_are_found_in_e2e_or_here_and_never_guessed_at(depot, cli):
    (cli.folder / "e2e").mkdir()
    for name in ("profile.yaml", "workflow.yaml"):
        (cli.folder / name).rename(cli.folder / "e2e" / name)
    assert [depot(command).exit_code for command in ("validate", "plan", "run", "api")] == [0] * 4
    assert "credential:boss:password" in depot("doctor").stdout
    assert "e2e-verify all\n" in depot("discover").stdout + "\n"

    cli.write("profile.yml", "version: 1")
    both = depot("api")
    assert (both.exit_code, both.asked) == (2, []) and "both e2e/profile.yaml and profile.yml" in both.stderr


def test_without_a_document_the_message_says_how_to_get_one(cli):
    assert "there is no workflow.yaml in e2e/ or in this folder; name one with --workflow" in cli("run").stderr


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("tr", ["try"]),
        ("run --only s", ["stock"]),
        ("try --role c", ["clerk"]),
        ("run --step t", ["tours"]),
        ("all --tag ", ["smoke", "money"]),
    ],
)
def test_the_shell_completes_commands_and_the_documents_names(depot, cli, line, offered):
    words = f"e2e-verify {line}"
    asking = {"_E2E_VERIFY_COMPLETE": "complete_bash", "COMP_WORDS": words, "COMP_CWORD": str(words.count(" "))}

    assert cli(env=asking).stdout.split() == offered


def test_last_failed_keeps_a_failure_that_a_narrowed_run_did_not_look_at(depot, app, server):
    server.on("GET /api/stock", 500)
    server.on("GET /api/payroll", app.only_for("boss", "clerk"))
    assert depot("all").exit_code == 2
    server.on("GET /api/stock", 200)
    assert depot("all", "--only", "stock").exit_code == depot("all", "--role", "boss").exit_code == 0

    again = depot("all", "--last-failed")

    assert (again.exit_code, again.asked) == (2, ["payroll None", "payroll boss", "payroll clerk"])
    server.on("GET /api/payroll", app.only_for("boss"))
    assert depot("all", "--last-failed").exit_code == 0
    assert "none of these checks" in depot("all", "--last-failed").stderr


def test_shards_merge_only_if_they_chose_alike_and_the_merge_says_what(app, server):
    server.on("GET /api/[acd]", 200)
    app.profile(api_probes=[{"id": name, "role": "boss", "path": f"/{name}"} for name in "abcd"])
    app.workflow({"id": "probes", "harness": "api-probes"})
    for words in ("1/2 --run-dir whole", "1/2 --only [ad] --run-dir one", "2/2 --only [ad] --run-dir two"):
        assert app.cli("run", "--shard", *words.split(), env=app.env).exit_code == 0

    mixed, alike = app.cli("merge", "whole", "two", "--run-dir", "m"), app.cli("merge", "one", "two", "--run-dir", "n")

    assert mixed.exit_code == 3 and "another choice of checks" in mixed.stdout
    assert alike.exit_code == 0 and "This is only a part of the checks: --only" in alike.stdout


def test_a_dry_run_of_last_failed_lists_only_what_would_run(depot, server):
    server.on("GET /api/second", 500)
    depot("run")

    planned = depot("run", "--last-failed", "--dry-run").stdout

    assert "/second" in planned and "/stock" not in planned


def test_diff_says_that_a_later_run_was_narrowed(depot):
    depot("all", "--run-dir", "whole")
    depot("all", "--only", "stock", "--run-dir", "part")

    assert "The later run has only a part of the checks: --only stock" in depot("diff", "whole", "part").stdout


def test_pointing_only_one_base_at_another_system_is_warned_of(depot, server, other_server):
    assert "set E2E_API_BASE too" in depot("doctor", "--web-base", other_server.url).stdout
    assert "too" not in depot("doctor", "--web-base", other_server.url, "--api-base", other_server.url).stdout
