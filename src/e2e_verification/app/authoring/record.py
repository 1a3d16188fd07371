"""`record`: from a person's steps in a role's browser to a scenario and a workflow that replays it."""

import asyncio
import re
from collections.abc import Callable, Iterable, Set
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from e2e_verification.app.discover import how_to_use
from e2e_verification.app.options import Options, check_names
from e2e_verification.checks.private.texts import private_texts
from e2e_verification.discovery.draft.names import numbered, relative_name, unused_name
from e2e_verification.discovery.draft.yaml_file import YamlFile
from e2e_verification.documents.errors import InvalidInput
from e2e_verification.documents.risk import Risk
from e2e_verification.documents.values import Unresolved, literal
from e2e_verification.drivers.browser.locate import require_playwright
from e2e_verification.drivers.errors import CHECK_ERRORS, Blocked
from e2e_verification.drivers.guard import ruled_out
from e2e_verification.drivers.target import Target
from e2e_verification.engine.run_folders import new_folder
from e2e_verification.engine.signals import run_until_done
from e2e_verification.evidence.files import encode, replace_file
from e2e_verification.evidence.redaction.redactor import Redactor
from e2e_verification.reports.command_lines import command_line, flags, target_flags

if TYPE_CHECKING:
    from e2e_verification.recording.summary import RecordingView

_NOTICES = ("Stopping: writing the scenario, and waiting for any write in flight.", "Abandoned.")


def record(options: Options, role: str, route: str, output: Path | None, say: Callable[[str], None]) -> "RecordingView":
    """Open the role's browser, and write what is done in it until it is closed."""
    target = options.profile_target(Redactor())
    check_names("--role", [role], target.roles)
    approved = _approved(options.approve, target)
    target.addresses.base("web", target.roles[role])
    require_playwright(target.settings.environ)
    from e2e_verification.recording.run import RecordingRun

    with suppress(Unresolved):
        private_texts(target)  # So that none gets into a selector.
    path, interrupted = _reserve(output, target.loaded.path), asyncio.Event()
    name = _scenario_id(path, target)
    journal_folder = new_folder(target.evidence_folder, f"record-{name}")
    recording = RecordingRun(target, target.roles[role], approved, name, path, journal_folder, say)
    try:
        run_until_done(lambda: recording.run(route, interrupted), interrupted, _NOTICES)
    except CHECK_ERRORS as error:
        raise Blocked(target.redactor.scrub(str(error))) from None
    finally:
        if path.exists() and not path.stat().st_size:
            path.unlink()
    view = recording.view
    if path.exists():
        view.scenario_path, view.workflow_path = path, _write_workflow(path, name, recording.risks, target)
        view.include = how_to_use(YamlFile(path, ()), target)
        approvals = flags("--approve", sorted(recording.risks, key=lambda each: each.gravity))
        reach = target_flags(options.invocation)
        view.next_commands = [command_line("run", "--workflow", view.workflow_path, *reach, *approvals)]
    return view


def _approved(names: Iterable[str], target: Target) -> frozenset[Risk]:
    check_names("--approve", names, [each for each in Risk if each is not Risk.READ_ONLY])
    approved, allowed = frozenset(map(Risk, names)), target.guard.allow_risks
    if allowed is not None and (barred := sorted(approved - allowed)):
        raise Blocked(ruled_out(barred[0]))
    return approved


def _reserve(output: Path | None, profile: Path) -> Path:
    """Make an empty file for the scenario, so that a place that cannot be written costs no recording."""
    if output and output.suffix.lower() not in (".yaml", ".yml"):
        raise InvalidInput(f"--output {output}: the name must end in .yaml")
    try:
        if output is None:
            return _create_numbered(profile.with_name("recorded.yaml"))
        output.touch(exist_ok=False)
    except FileExistsError:
        raise InvalidInput(f"--output {output} is there already, and is left as it is; choose another name") from None
    except OSError as error:
        advice = "choose another --output"
        raise InvalidInput(f"{error.filename}: cannot write there ({error.strerror}); {advice}") from None
    return output


def _scenario_id(path: Path, target: Target) -> str:
    """Return the file's name as an id that the profile does not have yet."""
    profile = target.profile
    written = (profile.scenarios_and_fixtures, profile.api_probes, profile.browser_probes, profile.access)
    return unused_name(re.sub(r"[^\w.-]+", "-", path.stem), {each.id or "" for checks in written for each in checks})


def _write_workflow(scenario: Path, name: str, risks: Set[Risk], target: Target) -> Path:
    from e2e_verification.recording.files import workflow_text

    path = _create_numbered(scenario.with_stem(f"{scenario.stem}-workflow"))
    profile = relative_name(target.loaded.path, path.parent)
    replace_file(path, encode(workflow_text(name, literal(profile), risks)))
    return path


def _create_numbered(wanted: Path) -> Path:
    """Create a file of this name, or with the first number after it that is free."""
    paths = map(wanted.with_stem, numbered(wanted.stem))
    while True:
        with suppress(FileExistsError):
            (path := next(paths)).touch(exist_ok=False)
            return path
