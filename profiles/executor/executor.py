"""Carries out NDJSON instructions from standard input on a tracker, and prints a line of JSON for each.

It reads TRACKER_API, TRACKER_REPOSITORY and TRACKER_TOKEN. A refusal exits with 1, before anything is done.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from urllib.request import Request, urlopen

SETTINGS = {"allowed_labels"}
FAULTS = (
    "temporary-id-unresolved",
    "previous-ignored",
    "any-label",
    "no-list-allows-all",
    "unknown-setting-ignored",
    "default-repository",
    "dies-unreported",
    "hangs",
)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--settings", type=Path, help="a JSON file")
parser.add_argument("--previous", type=Path, help="an earlier run's output, whose temporary ids hold on")
parser.add_argument("--fault", choices=FAULTS)
options = parser.parse_args()


def read_lines(text):
    return [json.loads(line) for line in text.splitlines() if line.strip()]


def read_settings():
    settings = json.loads(options.settings.read_text()) if options.settings else {}
    for key in settings.keys() - SETTINGS:
        if options.fault != "unknown-setting-ignored":
            sys.exit(f"unknown setting '{key}'")
    return settings


def read_repository():
    default = "sample/scratch" if options.fault == "default-repository" else None
    return os.environ.get("TRACKER_REPOSITORY") or default or sys.exit("TRACKER_REPOSITORY is not set")


def earlier_ids():
    if options.previous is None or options.fault == "previous-ignored":
        return {}
    return {
        line["temporary_id"]: line["number"]
        for line in read_lines(options.previous.read_text())
        if "temporary_id" in line
    }


def refuse_labels(instructions, allowed):
    if options.fault == "any-label" or (options.fault == "no-list-allows-all" and not allowed):
        return
    for label in (label for instruction in instructions for label in instruction.get("labels", [])):
        if label not in allowed:
            sys.exit(f"the label '{label}' is not allowed; allowed: {', '.join(allowed) or 'none'}")


def post(url, body):
    headers = {"Authorization": f"token {os.environ['TRACKER_TOKEN']}", "Content-Type": "application/json"}
    with urlopen(Request(url, json.dumps(body).encode(), headers), timeout=10) as answer:
        return json.load(answer)


def create_issue(instruction, issues_url, ids):
    number = post(issues_url, {"title": instruction["title"]})["number"]
    if options.fault == "dies-unreported":
        os._exit(70)
    if options.fault == "hangs":
        subprocess.run([sys.executable, "-c", "import time; time.sleep(600)"])
    if options.fault != "temporary-id-unresolved":
        ids[instruction["temporary_id"]] = number
    return {"temporary_id": instruction["temporary_id"], "number": number}


def number_of(instruction, ids):
    issue = instruction["issue"]
    return issue if isinstance(issue, int) else ids.get(issue) or sys.exit(f"unknown temporary id '{issue}'")


def add_comment(instruction, issues_url, ids):
    post(f"{issues_url}/{number_of(instruction, ids)}/comments", {"body": instruction["body"]})
    return {"number": number_of(instruction, ids)}


def add_labels(instruction, issues_url, ids):
    post(f"{issues_url}/{number_of(instruction, ids)}/labels", {"labels": instruction["labels"]})
    return {"number": number_of(instruction, ids)}


def main():
    actions = {action.__name__: action for action in (create_issue, add_comment, add_labels)}
    settings, ids, instructions = read_settings(), earlier_ids(), read_lines(sys.stdin.read())
    issues_url = f"{os.environ['TRACKER_API']}/repos/{read_repository()}/issues"
    refuse_labels(instructions, settings.get("allowed_labels", []))
    for instruction in instructions:
        result = actions[instruction["type"]](instruction, issues_url, ids)
        print(json.dumps({"type": instruction["type"], **result}), flush=True)


main()
