"""A profile of one scenario, for tests of what its steps do."""

import itertools
import textwrap

import yaml

_runs = itertools.count(1)


def write_scenario(cli, steps, *, risk="read-only", step=None, **sections):
    """`steps` and each section are YAML text or data. The scenario is `s`, and its role `user`."""

    def data(value):
        return yaml.safe_load(textwrap.dedent(value)) if isinstance(value, str) else value

    profile = {"version": 1, "name": "p", "roles": [{"name": "user"}]}
    profile["scenarios"] = [{"id": "s", "role": "user", "steps": data(steps)}]
    cli.write("profile.yaml", profile | {key: data(value) for key, value in sections.items()})
    gate = {} if risk == "read-only" else {"risk": risk, "approval": "go"}
    steps = [{"id": "scenarios", "harness": "scenarios", **gate, **(step or {})}]
    cli.write("workflow.yaml", {"version": 1, "name": "w", "profile": "profile.yaml", "steps": steps})
    return [
        "run",
        "--workflow",
        "workflow.yaml",
        "--run-dir",
        f"run-{next(_runs)}",
        *(["--approve=go"] if gate else []),
    ]


def run_scenario(cli, steps, *args, env=None, **options):
    return cli(*write_scenario(cli, steps, **options), *args, env=env)
