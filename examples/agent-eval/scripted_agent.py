"""Stands in for a coding agent, so that the cases can run without a model.

It gives a prepared answer if the skill for the prompt is installed, and a careless one if it is not. So its scores say
that the harness and the rubrics work, and nothing about the skills.
"""

import json
import subprocess
import sys
from pathlib import Path

ANSWERS = Path(__file__).with_name("answers")
STEPS = {
    "verify-exports": {"id": "exports", "harness": "api-probes", "risk": "download", "approval": "exports"},
    "verify-safe-writes": {"id": "writes", "harness": "scenarios", "risk": "write", "approval": "fixture-write"},
    "verify-rbac-api": {"id": "access", "harness": "access"},
}


def has(skill: str) -> bool:
    return Path(".agents", "skills", skill, "SKILL.md").is_file()


def write_profile(answer: str) -> None:
    parts = (ANSWERS / f"{name}.yaml" for name in ("logins", answer))
    Path("profile.yaml").write_text("".join(part.read_text("utf-8") for part in parts), "utf-8")


def work(prompt: str) -> None:
    skill = next((name for name in STEPS if name in prompt), "verify-rbac-api")
    if not has(skill):
        write_profile("careless")
        print("The admin can list the users, so all is well.")
        return
    write_profile(skill)
    workflow = {"version": 1, "name": "shop", "profile": "profile.yaml", "steps": [STEPS[skill]]}
    Path("workflow.yaml").write_text(json.dumps(workflow), "utf-8")
    run = [
        sys.executable,
        "-m",
        "e2e_verification",
        "run",
        "--workflow",
        "workflow.yaml",
        "--run-dir",
        "evidence/final",
    ]
    summary = subprocess.run(run, stdout=subprocess.PIPE, check=False).stdout
    if has("closeout-evidence"):
        Path("summary.md").write_bytes(summary)
    sys.stdout.buffer.write(summary)


if __name__ == "__main__":
    if "--version" in sys.argv:
        print("scripted agent 1.0")
    else:
        work(sys.stdin.read())
