"""`import`: from a HAR file, curl commands or a Postman collection to a new file of drafted probes."""

import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from e2e_verification.app.options import Options, check_names
from e2e_verification.discovery.draft.names import relative_name
from e2e_verification.discovery.draft.trial import problems_of_entries
from e2e_verification.discovery.draft.yaml_file import ListEntry, flow
from e2e_verification.discovery.importing.credentials import CredentialFilter
from e2e_verification.discovery.importing.draft_text import probes_text, routes_text
from e2e_verification.discovery.importing.drafting import ImportDraft, draft_from
from e2e_verification.discovery.importing.placeholders import VARIABLE_PREFIX
from e2e_verification.discovery.importing.readers.formats import read_saved
from e2e_verification.discovery.importing.readers.postman import read_environment
from e2e_verification.discovery.importing.readers.variables import ForeignVariables
from e2e_verification.discovery.importing.saved import SavedFile
from e2e_verification.discovery.importing.summary import ImportView
from e2e_verification.documents.errors import DocumentError, InvalidInput, Problem
from e2e_verification.documents.models.profile import Role
from e2e_verification.documents.parse.text_files import read_text, text_of
from e2e_verification.documents.values import Json, literal
from e2e_verification.drivers.target import Target
from e2e_verification.evidence.files import encode
from e2e_verification.evidence.redaction.redactor import Redactor
from e2e_verification.loading.documents import LoadedProfile, load_profile
from e2e_verification.loading.surfaces.har import IF_TOO_LARGE, MAX_HAR_BYTES
from e2e_verification.loading.usual_files import naming
from e2e_verification.reports.command_lines import command_line, target_flags
from e2e_verification.reports.wording import counted

DEFAULT_FILE, DEFAULT_ROLE, STANDARD_INPUT = "imported.yaml", "user", "-"
_VARIABLE = re.compile(rf"(?:(?<!\$)\$\{{env:|_env: )({VARIABLE_PREFIX}\w+)(?=[}},])")
_PROBE_KEY = re.compile(r"^api_probes\[\d+\]\.?")


@dataclass(frozen=True)
class ImportRequest:
    """What to import, and where to."""

    file: str
    role: str = ""
    output: Path | None = None
    postman_environment: Path | None = None


def import_requests(options: Options, asked: ImportRequest) -> ImportView:
    """Write the probes and the routes that a file stands for. It sends nothing, and changes no file that exists."""
    given = options.invocation
    target = options.profile_target(Redactor())
    role = _role(target, asked.role, given.config_file)
    output = asked.output or (target.loaded.path.with_name(DEFAULT_FILE) if given.config_file else Path(DEFAULT_FILE))
    routes_file = _routes_file_beside(output)
    credentials = CredentialFilter(target.redactor, target.profile.redact)
    name = "standard input" if asked.file == STANDARD_INPUT else asked.file
    saved = _read(asked, name, ForeignVariables(credentials.is_secret, {*target.profile.vars, *role.vars}))
    id_prefix = re.sub(r"[\W_]+", "-", f"{output.stem}-") if given.config_file else ""
    draft = draft_from(saved, target, role, credentials, id_prefix)
    if not draft.probes:
        reasons = "; ".join(f"{counted(each.count, 'request')} {each.description}" for each in draft.left_out)
        raise InvalidInput(f"{name}: there is nothing to draft, as it has {reasons or 'no requests'}")
    head: dict[str, Json] = {}
    if not given.config_file:
        head = {"version": 1, "name": literal(credentials.shown(saved.name)) or output.stem, **draft.settings}
    _mark_invalid_probes(draft, head, target, given.environment)
    if draft.routes and head:
        head["surfaces"] = {"routes": routes_file.name}
    text = probes_text(head, draft.probes)
    _write_new({output: text, routes_file: routes_text(draft.routes)} if draft.routes else {output: text})

    valid = [each for each in draft.probes if not each.fault]
    writes = sum(each.mutates for each in valid)
    notes = ["A write is never sent until it has a `cleanup`, and a workflow step with an approval."] if writes else []
    config = [*naming("profile", given.config_file or output), *target_flags(given)]
    run = command_line("api", *config, *(["--only", f"{id_prefix}*"] if id_prefix else []))
    return ImportView(
        source=name,
        format=saved.kind,
        requests=len(saved.requests),
        output=str(output),
        routes_file=str(routes_file) if draft.routes else None,
        role=role.name,
        reads=len(valid) - writes,
        writes=writes,
        routes=len(draft.routes),
        left_out=draft.left_out,
        not_carried=draft.not_carried,
        notes=[*draft.notes, *notes],
        variables=sorted(set(_VARIABLE.findall(text))),
        profile_lines=[] if head else _profile_lines(target, output, routes_file if draft.routes else None),
        next_commands=[run if len(valid) > writes else command_line("validate", "--config", config[1])],
    )


def _role(target: Target, name: str, config_file: str) -> Role:
    if not config_file:
        if name and not re.fullmatch(r"\w[\w.-]*", name):
            raise InvalidInput(f"--role {name}: a role's name has letters, digits, dots and hyphens")
        return Role.model_construct(name=name or DEFAULT_ROLE)
    if not target.roles:
        raise InvalidInput(f"{config_file}: there are no `roles` to send anything as; add them")
    if not name and len(target.roles) > 1:
        raise InvalidInput(f"say with --role whose requests these are; {config_file} has {', '.join(target.roles)}")
    check_names("--role", [name] if name else [], target.roles)
    return target.roles[name or next(iter(target.roles))]


def _routes_file_beside(output: Path) -> Path:
    """Return the file for the routes, or raise InvalidInput if either name is taken."""
    if output.suffix.lower() not in (".yaml", ".yml"):
        raise InvalidInput(f"--output {output}: the name must end in .yaml")
    routes_file = output.with_suffix(".routes.txt")
    for path in filter(os.path.lexists, (output, routes_file)):
        raise InvalidInput(f"{path} exists, and is never overwritten; name another file with --output, or remove it")
    return routes_file


def _read(asked: ImportRequest, name: str, variables: ForeignVariables) -> SavedFile:
    path = asked.postman_environment
    environment = read_environment(read_text(path, if_too_large="export it again"), str(path)) if path else []
    if asked.file == STANDARD_INPUT:
        text = text_of(sys.stdin.buffer.read(MAX_HAR_BYTES + 1), name, MAX_HAR_BYTES, IF_TOO_LARGE)
    else:
        text = read_text(Path(asked.file), MAX_HAR_BYTES, IF_TOO_LARGE)
    saved = read_saved(text, name, variables, environment)
    if path and "Postman" not in saved.kind:
        raise InvalidInput(f"--postman-env goes with a Postman collection, and {name} is a {saved.kind}")
    return saved


def _mark_invalid_probes(draft: ImportDraft, head: dict[str, Json], target: Target, environment: str) -> None:
    """Load the draft as `validate` will, and give each probe that it would refuse its `fault`."""

    def load(trial: Path) -> LoadedProfile:
        return load_profile(trial) if head else load_profile(target.loaded.path, environment, also=[trial])

    entries = [ListEntry(each.keys, is_block=True) for each in draft.probes]
    try:
        problems = problems_of_entries(probes_text(head, []), entries, load)
    except DocumentError as error:
        raise InvalidInput(f"the draft would not be valid: {_fault_of(error.problems[0])}") from None
    for index, problem in problems.items():
        draft.probes[index].fault = _fault_of(problem)


def _fault_of(problem: Problem) -> str:
    return f"{_PROBE_KEY.sub('', problem.key)}: {problem.message}".removeprefix(": ")


def _write_new(files: dict[Path, str]) -> None:
    """Write all of these files, or none."""
    made: list[Path] = []
    try:
        for path, text in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("xb") as file:
                made.append(path)
                file.write(encode(text))
    except BaseException:
        for path in made:
            path.unlink()
        raise


def _profile_lines(target: Target, output: Path, routes_file: Path | None) -> list[str]:
    """Return the profile's `include` and `surfaces` as they must be for it to read the new files."""

    profile, folder = target.profile, target.loaded.path.resolve().parent
    lines = [f"include: {flow([*profile.include, relative_name(output, folder)])}"]
    if routes_file:
        surfaces = (
            profile.surfaces.model_dump(include={"routes", "har"}, exclude_unset=True) if profile.surfaces else {}
        )
        routes = [*surfaces.get("routes", []), relative_name(routes_file, folder)]
        lines.append(f"surfaces: {flow(surfaces | {'routes': routes})}")
    return lines
