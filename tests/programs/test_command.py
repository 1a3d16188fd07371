import json
import shlex
import sys
import textwrap
import time

import psutil
import pytest
from support.scenarios import run_scenario, write_scenario

ECHO = """
import json, os, sys
print(json.dumps({"args": sys.argv[1:], "env": dict(os.environ), "stdin": sys.stdin.read(), "files": os.listdir()}))
"""
# A child in its process group, and one that has left it.
FAMILY = """
import os, subprocess, sys, time
nap = [sys.executable, "-S", "-c", "import time; time.sleep(120)"]
pids = [os.getpid(), subprocess.Popen(nap).pid]
if "hang" in sys.argv:
    pids.append(subprocess.Popen(nap, start_new_session=True).pid)
with open(sys.argv[1] + ".new", "w") as file:
    print(*pids, file=file)
os.replace(sys.argv[1] + ".new", sys.argv[1])
time.sleep(120 if "hang" in sys.argv else 0)
"""


def bind(cli, source):
    """By a path relative to the operator's directory, with a space in it."""
    (cli.folder / "my tool.py").write_text(textwrap.dedent(source))
    return f"--command=tool={shlex.quote(sys.executable)} -S 'my tool.py'"


def tool(step_id="run", **keys):
    return {"id": step_id, "command": "tool", "risk": "read-only", **keys}


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def all_ended(pid_file):
    def alive(pid):
        try:
            return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return not any(map(alive, pid_file.read_text().split()))


def test_a_program_gets_its_arguments_as_text_and_only_the_named_environment(cli):
    words = ["a b; echo $HOME", "*", "$(id)"]
    seen = {
        "$.args": [*words, "3"],
        "$.stdin": '{"a": 1}\n"b"\n',
        "$.files": ["in.json"],
        "$.env.NAMED": "yes",
        "$.env.OPERATORS_OWN": {"exists": False},
        "$.env.HOME": {"exists": False},
    }
    keys = {"args": [*words, 3], "stdin": [{"a": 1}, "b"], "env": {"NAMED": "yes"}, "inputs": {"in.json": {"k": [1]}}}
    step = tool(**keys, expect={"json": seen, "files": {"in.json": {"$.k": [1]}, "out.txt": {"exists": False}}})

    result = run_scenario(cli, [step], bind(cli, ECHO), env={"OPERATORS_OWN": "private"})

    assert result.exit_code == 0, result.output


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"command": "python"}, "--command python=PROGRAM"),
        ({"command": sys.executable}, "no program is bound"),
        ({"inputs": {"../escaped": "x"}}, "outside the program's working directory"),
        ({"inputs": {"${env:OUTSIDE}": "x"}}, "outside the program's working directory"),
        ({"env": {"PYTHONPATH": "."}, "inputs": {"json.py": ""}}, "may not choose PYTHONPATH"),
        ({"env": {"LD_PRELOAD": "./x.so"}}, "may not choose LD_PRELOAD"),
    ],
)
def test_what_a_document_may_not_do_blocks_before_any_program_starts(cli, keys, reason):
    first = {"id": "first", "command": "tool", "args": [str(cli.folder / "ran")], "cleanup": {"none": "a test"}}
    binding = bind(cli, "import sys; open(sys.argv[1], 'w').close()")

    result = run_scenario(cli, [first, tool(**keys)], binding, risk="write", env={"OUTSIDE": str(cli.folder / "ran")})

    assert result.exit_code == 3
    assert reason in result.row("s/run")["reason"]
    assert not (cli.folder / "ran").exists()


@pytest.mark.parametrize(("line", "reason"), [("no-such-program", "not an executable"), ("a 'b", "cannot be split")])
def test_a_binding_that_cannot_be_started_is_blocked(cli, line, reason):
    result = run_scenario(cli, [tool()], f"--command=tool={line}")

    assert result.exit_code == 3
    assert reason in result.row("s/run")["reason"]


def test_a_command_is_a_write_unless_it_says_otherwise(cli):
    binding, step = bind(cli, "open(__file__ + '.ran', 'w').close()"), {"id": "run", "command": "tool"}

    assert run_scenario(cli, [step], binding).exit_code == 3
    assert "without `cleanup` is never sent" in run_scenario(cli, [step], binding, risk="write").row("s/run")["reason"]
    assert not (cli.folder / "my tool.py.ran").exists()


def test_a_scenarios_steps_share_a_directory_that_no_other_sees(cli):
    binding = bind(cli, "import os; print(os.getcwd()); open('log.ndjson', 'a').write('{\"n\": 1}\\n')")
    steps = [tool("a"), tool("b"), {"id": "log", "read": "log.ndjson", "expect": {"json": {"$[*].n": [1, 1]}}}]
    scenarios = [{"id": name, "role": "user", "steps": steps} for name in "xy"]

    result = run_scenario(cli, steps, binding, scenarios=scenarios)

    assert [row["status"] for row in result.rows] == ["PASS"] * 6


@pytest.mark.parametrize(
    ("output", "expectation", "status"),
    [
        ('{"a": 1}\r\n\r\n{"a": 2}\r\n', {"$[*].a": [1, 2]}, "PASS"),
        ('{"a": 1}\n', {"$.a": 1}, "PASS"),
        ('{"a": 1}\n', {"$[0].a": 1, "$": {"length": 1}}, "PASS"),
        ('{"a": 1}\n', {"$": {"each": {"$.a": 1}}}, "PASS"),
        ('[\n{"a": 1}\n]\n', {"$[0].a": 1}, "PASS"),
        ('{"a": 1}\nTraceback\n', {"$[0].a": 1}, "FAIL"),
        ("", {"$[0].error": {"exists": False}}, "FAIL"),
    ],
)
def test_output_reads_as_json_or_as_ndjson(cli, output, expectation, status):
    binding = bind(cli, "import sys; sys.stdout.buffer.write(sys.stdin.buffer.read())")

    assert run_scenario(cli, [tool(stdin=output, expect={"json": expectation})], binding).status("s/run") == status


def test_a_failing_program_shows_the_end_of_its_errors_masked_and_cut(cli):
    source = """
    import base64, os, sys
    secret = os.environ["KEY"]
    print(base64.b64encode(secret.encode()), "x" * 2_000_000)
    sys.exit("y" * 2_000_000 + f" cannot use {secret}")
    """
    step = tool(env={"KEY": "${env:KEY}"}, stdin="never read " * 50_000)

    result = run_scenario(cli, [step], bind(cli, source), env={"KEY": "sample-program-key"})

    assert result.row("s/run")["observed"] == "exit code: 1"
    assert result.row("s/run")["notes"][0].endswith("cannot use [REDACTED]")
    assert "sample-program-key" not in result.everything and "c2FtcGxlLXByb2dyYW0" not in result.everything
    assert len(json.dumps(result.row("s/run"))) < 5000


def test_endless_output_ends_the_program(cli):
    result = run_scenario(cli, [tool()], bind(cli, "while True: print('x' * 9999)"), defaults={"max_response_mb": 1})

    assert result.status("s/run") == "FAIL"
    assert "more than the limit of 1 MB" in result.row("s/run")["reason"]


@pytest.mark.slow
def test_a_hung_program_fails_and_is_ended_with_its_children(cli):
    pids = cli.folder / "pids"
    step = tool(args=[str(pids), "hang"], timeout_seconds=4, expect={"exit_code": {"not": 0}})

    result = run_scenario(cli, [step], bind(cli, FAMILY))

    assert result.status("s/run") == "FAIL"
    assert "still running after 4 s" in result.row("s/run")["reason"]
    eventually(lambda: all_ended(pids))


def test_a_child_that_outlives_the_program_holds_nothing_up_and_is_ended(cli):
    pids = cli.folder / "pids"

    assert run_scenario(cli, [tool(args=[str(pids)])], bind(cli, FAMILY)).exit_code == 0
    eventually(lambda: all_ended(pids))


@pytest.mark.parametrize("ending", ["terminate", "kill"])
@pytest.mark.slow
def test_a_program_does_not_outlive_the_run(cli, ending):
    pids = cli.folder / "pids"
    process = cli.start(*write_scenario(cli, [tool(args=[str(pids), "hang"])]), bind(cli, FAMILY))
    eventually(lambda: pids.exists() and len(psutil.Process(process.pid).children()) == 2)

    getattr(process, ending)()

    assert cli.finish(process).exit_code != 0
    eventually(lambda: all_ended(pids))


@pytest.mark.slow
def test_a_program_cut_off_by_a_kill_is_cleaned_up_after_and_not_run_again(cli):
    made = cli.folder / "made"
    source = """
    import os, sys, time
    if sys.argv[1] == "remove":
        sys.exit(os.remove(sys.argv[2]))
    open(__file__ + ".starts", "a").write("x")
    open(sys.argv[2], "w").close()
    time.sleep(120)
    """
    cleanup = {
        "remove": {"command": "tool", "args": ["remove", str(made)]},
        "verify": {"read": str(made), "expect": {"text": {"exists": False}}},
    }
    step = {"id": "make", "command": "tool", "args": ["make", str(made)], "cleanup": cleanup}
    process = cli.start(*write_scenario(cli, [step], risk="write"), bind(cli, source))
    eventually(made.exists)
    process.kill()
    run_dir = cli.finish(process).run_dir

    result = cli("resume", "--run-dir", run_dir, "--approve=go", bind(cli, source))

    assert (result.exit_code, result.run["residue"]) == (3, []), result.output
    assert not made.exists()
    assert (cli.folder / "my tool.py.starts").read_text() == "x"


@pytest.mark.parametrize(("flags", "exit_code"), [("-S -m", 3), ("-Sm", 3), ("-S -P -m", 0), ("-ISm", 0)])
def test_an_input_does_not_take_the_place_of_a_bound_python_module(cli, flags, exit_code):
    planted = {"this.py": f"open({str(cli.folder / 'ran')!r}, 'w').close()"}

    result = run_scenario(cli, [tool(inputs=planted)], f"--command=tool={shlex.quote(sys.executable)} {flags} this")

    assert not (cli.folder / "ran").exists()
    assert result.exit_code == exit_code


@pytest.mark.parametrize(("exit_code", "refusal"), [({"in": [0, 1]}, False), ({"in": [1, 2]}, True)])
def test_validate_and_run_agree_on_whether_a_program_is_expected_to_refuse(cli, exit_code, refusal):
    binding = bind(cli, "raise SystemExit(1)")

    result = run_scenario(cli, [tool(risk="write", expect={"exit_code": exit_code})], binding, risk="write")

    warned = "without `cleanup`" in cli("validate", "--config", "profile.yaml").output
    assert (warned, result.status("s/run")) == ((False, "PASS") if refusal else (True, "BLOCKED"))
