"""The messages about bad input, and every command's flags, word for word."""

import re

PROFILE = "version: 1\nname: p\nroles: [{name: user}]\napi_probes: [{id: home, role: user, path: /}]\n"
WORKFLOW = "version: 1\nname: w\nprofile: profile.yaml\nsteps: [{id: reads, harness: api-probes}]\n"


def test_a_profile_with_many_mistakes(golden):
    golden.show(
        "profile.yaml",
        """
        version: 1
        name: p
        api_login: {type: form, token_path: token}
        roles: [{name: user, account: {id: u, password: written-out}}, {name: guest}]
        api_probes:
          - {id: a, role: geust, path: /, expcet: {status: 200}}
          - {id: b, role: guest, path: /, command: tool}
          - {id: c, role: guest, read: notes.txt, method: POST, expect: {status: 200}, capture: {x: {header: h}}}
          - {id: d, role: guest, path: "/${unknown_thing}", expect: {json: {$.a: {containz: 1}}}}
          - {id: e, role: guest, method: POST, path: /, until: true}
          - {id: e, role: guest}
          - {id: f, path: /}
        access:
          - {id: row, path: /x, allow: [guest], skip: [guest]}
        """,
    )
    golden.run("validate --config profile.yaml")
    golden.assert_equals("bad-profile")


def test_the_warnings_about_a_valid_profile(golden):
    golden.show(
        "profile.yaml",
        """
        version: 1
        name: p
        roles: [{name: user}]
        api_probes:
          - {id: writes, role: user, method: POST, path: /orders}
          - {id: refused, role: user, method: POST, path: /orders, expect: {status: 403}}
          - {id: program, command: tool}
          - {id: program-fails, command: tool, expect: {exit_code: 2}}
          - {id: reads, role: user, path: /orders, cleanup: {none: nothing to undo}}
        access:
          - {id: row, method: DELETE, path: /orders/1, allow: [user]}
        """,
    )
    golden.run("validate --config profile.yaml")
    golden.assert_equals("warnings")


def test_a_workflow_with_many_mistakes(golden, cli):
    cli.write("profile.yaml", PROFILE)
    head = "version: 1\nname: w\nprofile: profile.yaml\nsteps:\n"
    golden.show("a.yaml", head + "  - {id: a, harness: access, risk: write}\n  - {id: b, harness: access, needs: [c]}")
    golden.run("plan --workflow a.yaml")
    golden.show("b.yaml", head + "  - {id: a, harness: acess}\n  - {id: b, harness: access, args: {roles: [usr]}}")
    golden.run("plan --workflow b.yaml")
    golden.assert_equals("bad-workflow")


def test_mistakes_on_the_command_line(golden, cli):
    cli.write("profile.yaml", PROFILE)
    cli.write("workflow.yaml", WORKFLOW)
    for command in (
        "validate",
        "run --workflow missing.yaml",
        "run --workflow workflow.yaml --approve all",
        "run --workflow workflow.yaml --step read",
        "run --workflow workflow.yaml --shard 3/2",
        "run --workflow workflow.yaml --target-mode local",
        "run --workflow workflow.yaml --command tool",
        "run --workflow workflow.yaml --adapter missing.py",
        "run --workflow workflow.yaml --within profile.yaml",
        "api --config profile.yaml --role admin",
        "resume",
        "resume --run-dir nowhere",
        "report --run-dir nowhere --json",
        "cleanup --workflow workflow.yaml --stale soon",
        "merge nowhere --run-dir whole",
    ):
        golden.run(command)
    golden.assert_equals("bad-flags")


def test_help_names_the_formats_of_a_report(cli):
    assert "--report <html|xlsx|junit|markdown|text>" in cli("run", "--help").stdout


def test_every_commands_flags(golden, cli):
    """By name only, since the layout of a help page is the library's."""
    commands = re.findall(r"^  ([a-z-]+)  ", cli("--help").stdout.partition("Commands:")[2], re.MULTILINE)
    lines = []
    for command in (*commands, "skills lint", "skills install"):
        options = re.findall(r"^  (-.*?)(?:  |$)", cli(*command.split(), "--help").stdout, re.MULTILINE)
        lines.append(f"{command}: {' '.join(sorted(re.findall(r'--[a-z-]+', ' '.join(options))))}")
    golden.show("flags", "\n".join(lines))
    golden.assert_equals("flags")
