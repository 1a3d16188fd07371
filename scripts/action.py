"""The steps of action.yml. `install` runs on a bare Python; the others in the environment that it makes."""

import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from environments import ROOT, install, new_environment


def given(name: str) -> str:
    return os.environ.get(f"INPUT_{name}", "").strip()


def lines(name: str) -> list[str]:
    return [line.strip() for line in given(name).splitlines() if line.strip()]


def choice(name: str, *choices: str) -> str:
    if given(name) not in choices:
        sys.exit(f"error: the input `{name.lower()}` must be one of {', '.join(choices)}")
    return given(name)


def append(variable: str, text: str) -> None:
    with Path(os.environ[variable]).open("a", encoding="utf-8") as file:
        file.write(text)


def output(**values: object) -> None:
    for name, value in values.items():
        end = secrets.token_hex(16)
        append("GITHUB_OUTPUT", f"{name}<<{end}\n{value}\n{end}\n")


def scratch() -> Path:
    return Path(tempfile.mkdtemp(prefix="e2e-verify-", dir=os.environ["RUNNER_TEMP"]))


def install_tool() -> None:
    choice("KEEP", "redacted", "all", "none")
    browser = choice("BROWSER", "true", "false") == "true" and not given("MERGE")
    python = new_environment(scratch())
    install(python, f"{ROOT}[{'browser,xlsx' if browser else 'xlsx'}]")
    if browser:
        subprocess.run([python, ROOT / "scripts/ensure_browser.py"], check=True)
    output(python=python)


def verify() -> None:
    from e2e_verification.cli import main

    if bool(given("WORKFLOW")) == bool(given("MERGE")):
        sys.exit("error: give the action either `workflow` or `merge`")
    if Path(given("RUN_DIR"), "run.json").exists():
        sys.exit("error: `run-dir` already holds a run; choose another")
    if given("MERGE"):
        folder = Path(given("MERGE")).absolute()
        # download-artifact makes no subfolder when it finds a single artifact.
        words = ["merge", *map(str, sorted(run.parent for run in folder.glob("*/run.json")) or [folder])]
    else:
        words = ["run", f"--workflow={given('WORKFLOW')}", f"--shard={given('SHARD')}"]
        words += [f"--run-id={given('RUN_ID') or os.environ['GITHUB_RUN_ID']}"]
        words += [f"--approve={name}" for name in lines("APPROVE")]
        words += [f"--approved-by=GitHub Actions run {os.environ['GITHUB_RUN_ID']} by {os.environ['GITHUB_ACTOR']}"]
    output(began="true")
    # In this process, so that the signal of a cancelled job starts the cleanup.
    sys.argv[1:] = [*words, f"--run-dir={given('RUN_DIR')}", *lines("ARGS")]
    main()


def publish() -> None:
    from e2e_verification.evidence.audit import bundle
    from e2e_verification.evidence.reader import read_run
    from e2e_verification.reports.registry import REPORT_FILES, ReportFormat
    from e2e_verification.reports.render import write_report

    run_dir = Path(given("RUN_DIR"))
    if not (run_dir / "run.json").is_file():
        append("GITHUB_STEP_SUMMARY", "e2e-verify did not start a run; the step's log says why.\n")
        return
    stored = read_run(run_dir)
    append("GITHUB_STEP_SUMMARY", write_report(stored, ReportFormat.MARKDOWN).read_text("utf-8"))
    output(status=stored.run.status, seal=stored.seal_digest, junit=write_report(stored, ReportFormat.JUNIT))
    if given("KEEP") == "none":
        return
    folder = scratch()
    if given("KEEP") == "all":  # But for the unmasked captures, which are no evidence.
        shutil.copytree(
            run_dir, folder / "run", ignore=lambda at, _: ["state.json", "state.tmp"] * (Path(at) == run_dir)
        )
    else:
        bundle(run_dir, folder / "run.zip", REPORT_FILES)
        shutil.unpack_archive(folder / "run.zip", folder / "run")
    output(upload=folder / "run")


if __name__ == "__main__":
    {"install": install_tool, "verify": verify, "publish": publish}[sys.argv[1]]()
