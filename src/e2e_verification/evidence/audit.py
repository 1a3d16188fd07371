"""Check a run directory: its seal, its records, its completeness, its residue, and that it holds no secret."""

import io
import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath

from e2e_verification.documents.errors import InvalidInput
from e2e_verification.evidence.files import CHECKS, LOG, RESULT, RUN, SEAL, WITHHELD, NoRun, step_folder
from e2e_verification.evidence.journal.events import JOURNAL
from e2e_verification.evidence.journal.replay import History
from e2e_verification.evidence.outputs import OutputKind, write_output
from e2e_verification.evidence.reader import StoredRun, listed_as_withheld, read_run
from e2e_verification.evidence.records import CONTRACT_VERSION, Artifact, Record, StepResult
from e2e_verification.evidence.redaction.scan import SecretScan
from e2e_verification.evidence.seal import (
    Seal,
    foreign_names,
    hash_file,
    is_evidence,
    is_plain_file,
    is_report,
    list_files,
)
from e2e_verification.evidence.verdicts import Status, worst

_PAGE = "report.html"
_STEP_RECORD = re.compile(rf"steps/[^/]+/(?:(?:attempts/[^/]+/)?(?:{RESULT}|{CHECKS})|scenarios/[^/]+\.jsonl)")


class AuditResult(Record):
    """What `audit` found."""

    ok: bool
    digest: str  # The seal's own SHA-256; empty without a seal.
    files: int
    problems: list[str]
    withheld: list[str]  # Unredacted artifacts that a bundle left out.
    notes: list[str]  # What the audit could not look at.


def audit(path: Path, *, seal: str | None = None, environ: Mapping[str, str], with_residue: bool = True) -> AuditResult:
    """Check a run directory's seal, records and residue, and search it for the secrets in `environ`."""
    if not (path / RUN).exists() and not (path / SEAL).exists():
        raise NoRun(path)
    sealed = _read_seal(path)
    foreign = [name for name in foreign_names(path) if sealed and name in sealed.foreign]
    names = list_files(path, without=foreign)
    digest = hash_file(path / SEAL) if is_plain_file(path / SEAL) else ""
    unredacted: set[str] = set()
    withheld: set[str] = set()
    variables: list[str] = []
    try:
        stored = read_run(path)
        variables = stored.run.scope.secret_variables
        declared = _declared_artifacts(stored, names)
        unredacted = {name for name, redacted in declared.items() if not redacted}
        withheld = {name for name in listed_as_withheld(path) if name not in names and _withholds(name, declared)}
        content = [*_incomplete(stored, withheld), *(_residue(stored) if with_residue else ())]
    except InvalidInput as error:
        content = [str(error)]
    scan = SecretScan({name: environ.get(name, "") for name in variables})
    problems = [
        *_wrong_digest(digest, seal),
        *_broken_seal(path, sealed, names, withheld),
        *content,
        *_secrets(path, [name for name in names if name not in unredacted], scan),
    ]
    notes = []
    if unknown := [name for name in variables if name not in scan.variables]:
        notes.append(f"Not searched for by value, being unset or too short: {', '.join(unknown)}.")
    if present := unredacted.intersection(names):
        notes.append(f"Unredacted artifacts, not searched: {len(present)}. `audit --bundle` leaves them out.")
    if withheld:
        notes.append(f"Sealed, but withheld from this copy and so not checked: {', '.join(sorted(withheld))}.")
    if foreign:
        notes.append(f"Not made by the run, and so neither checked nor bundled: {', '.join(foreign)}.")
    if seal is None:
        notes.append("Whoever edits the evidence can seal it again; --seal DIGEST rules that out.")
    return AuditResult(
        ok=not problems,
        digest=digest,
        files=sum(map(is_evidence, names)),
        problems=list(dict.fromkeys(problems)),
        withheld=sorted(withheld),
        notes=notes,
    )


def bundle(
    path: Path, target: Path, reports: Collection[str], page_of: Callable[[StoredRun], bytes] | None = None
) -> list[str]:
    """Write a zip of the evidence and of these report files, and return the files that were withheld from it.

    `page_of` renders the HTML report anew, so that it says what the bundle lacks.
    """
    import zipfile

    stored = read_run(path)
    if target.resolve().is_relative_to(path.resolve()):
        raise InvalidInput(f"{target} lies inside the run directory, and would break its seal. Choose another place.")
    OutputKind.BUNDLE.check_place(target, "Choose another --bundle.")
    names = [name for name in list_files(path, without=foreign_names(path)) if is_plain_file(path / name)]
    declared, sealed = _declared_artifacts(stored, names), _read_seal(path)
    evidence = filter(is_evidence, [*names, *listed_as_withheld(path), *(sealed.files if sealed else ())])
    withheld = sorted({name for name in evidence if _withholds(name, declared)})
    try:
        with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
            for name in sorted(set(names).difference(withheld)):
                if page_of and name == _PAGE and OutputKind.REPORT.wrote(path / name):
                    archive.writestr(name, page_of(replace(stored, withheld=frozenset(withheld))))
                elif is_evidence(name) or name == SEAL or (name in reports and OutputKind.REPORT.wrote(path / name)):
                    archive.write(path / name, name)
            archive.writestr(WITHHELD, json.dumps(withheld, indent=2) + "\n")
        write_output(target, content.getvalue())
    except OSError as error:
        raise InvalidInput(f"{target}: cannot write the bundle ({error.strerror}). Choose another place.") from None
    return withheld


def _artifacts(stored: StoredRun) -> Iterator[Artifact]:
    for step_id, step in stored.run.steps.items():
        yield from step.artifacts
        for row in stored.checks(step_id):
            yield from row.artifacts


def _declared_artifacts(stored: StoredRun, names: list[str]) -> dict[str, bool]:
    """Return whether each artifact is redacted.

    One that no record vouches for, such as an earlier attempt's, is not.
    """
    declared: dict[str, bool] = {}
    for artifact in _artifacts(stored):
        name = stored.locate(artifact.path) or artifact.path
        declared[name] = artifact.redacted and declared.get(name, True)
    return {name: False for name in names if _is_artifact(name)} | declared


def _is_artifact(name: str) -> bool:
    parts = PurePosixPath(name).parts
    return len(parts) > 3 and (parts[0], parts[2]) == ("steps", "artifacts")


def _withholds(name: str, declared: Mapping[str, bool]) -> bool:
    """Return whether a file is neither one of the run's records nor an artifact that they call redacted."""
    return not declared.get(name, name in (RUN, LOG, JOURNAL) or _STEP_RECORD.fullmatch(name))


def _wrong_digest(digest: str, expected: str | None) -> Iterator[str]:
    if expected is not None and expected.strip().lower().removeprefix("sha256:") != digest:
        yield f"{SEAL}: its digest is {digest or 'missing'}, not {expected or 'empty'}"


def _read_seal(path: Path) -> Seal | None:
    try:
        return Seal.model_validate_json((path / SEAL).read_bytes()) if is_plain_file(path / SEAL) else None
    except ValueError:
        return None


def _broken_seal(path: Path, seal: Seal | None, names: list[str], withheld: set[str]) -> Iterator[str]:
    if not is_plain_file(path / SEAL):
        yield f"{SEAL}: missing, so nothing vouches for this evidence"
        return
    if seal is None:
        yield f"{SEAL}: damaged"
        return
    sealed = seal.files
    for name in sorted(sealed.keys() - names - withheld):
        yield f"{name}: removed after the run was sealed"
    for name in filter(is_evidence, names):
        if not is_plain_file(path / name):
            yield f"{name}: a link or a special file, which evidence never is"
        elif name not in sealed:
            yield f"{name}: added after the run was sealed"
        elif hash_file(path / name) != sealed[name]:
            yield f"{name}: changed after the run was sealed"


def _incomplete(stored: StoredRun, withheld: set[str]) -> Iterator[str]:
    run = stored.run
    if not stored.finished:
        yield f"{RUN}: the run did not finish"
    if worst([run.status, *(step.status for step in run.steps.values())]) != run.status:
        yield f"{RUN}: says {run.status}, which is better than its steps"
    if run.contract_version == CONTRACT_VERSION:
        for step_id, step in run.steps.items():
            yield from _incomplete_step(stored, step_id, step)
    for artifact in _artifacts(stored):
        if artifact.path not in withheld and not stored.locate(artifact.path):
            yield f"{artifact.path}: named as an artifact, but not a file of the run"


def _incomplete_step(stored: StoredRun, step_id: str, step: StepResult) -> Iterator[str]:
    folder = step_folder(step_id)
    if not is_plain_file(stored.path / folder / RESULT):
        if step.status.stands or step.status is Status.FAIL:
            yield f"{folder}/{RESULT}: missing, though the step ran"
        return
    try:
        result = StepResult.model_validate_json((stored.path / folder / RESULT).read_bytes())
    except ValueError:
        yield f"{folder}/{RESULT}: does not fit the schema"
        return
    rows = stored.checks(step_id)
    if result.status != step.status:
        yield f"{folder}/{RESULT}: says {result.status}, but {RUN} says {step.status}"
    if worst([step.status, *(row.status for row in rows)]) != step.status:
        yield f"{folder}/{CHECKS}: holds a check that is worse than the step's {step.status}"
    if not (stored.path / folder / CHECKS).exists():
        yield f"{folder}/{CHECKS}: missing, though the step ran"
    elif step.summary.get("total", len(rows)) != len(rows):
        yield f"{folder}/{CHECKS}: holds {len(rows)} checks, but the step counts {step.summary['total']}"


def _residue(stored: StoredRun) -> Iterator[str]:
    for item in stored.run.residue or History.read(stored.path).residue():
        yield f"residue: {item.step}/{item.check}: {item.reason}" + (f" ({item.command})" if item.command else "")


def _secrets(path: Path, names: list[str], scan: SecretScan) -> Iterator[str]:
    for name in names:
        if not is_plain_file(path / name):
            continue
        if is_report(name):
            found = scan.rendered(path / name)
        elif not is_evidence(name):
            continue
        elif name in (RUN, JOURNAL) or (name.startswith("steps/") and not _is_artifact(name)):
            found = scan.records(path / name)
        else:
            found = scan.file(path / name)
        yield from (f"{name}: holds {kind}" for kind in dict.fromkeys(found))
