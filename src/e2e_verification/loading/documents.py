"""Loading profiles, workflows and other documents. Each function reports every problem at once."""

import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from e2e_verification.documents.data_files import DataFile
from e2e_verification.documents.errors import (
    DocumentError,
    Key,
    ListNode,
    MappingNode,
    Problem,
    Source,
    fatal_error,
    in_order,
    key_path,
    keys_to,
    no_such_file,
    suggest,
)
from e2e_verification.documents.models.actions import Action
from e2e_verification.documents.models.base import keys_of
from e2e_verification.documents.models.checks import AccessRow
from e2e_verification.documents.models.leaks.private import Surfaces
from e2e_verification.documents.models.profile import Defaults, Environment, Lists, Profile
from e2e_verification.documents.models.workflow import Workflow
from e2e_verification.documents.parse.text_files import read_text
from e2e_verification.documents.parse.tree import parse_file
from e2e_verification.documents.risk import Risk
from e2e_verification.documents.validation import M, validate
from e2e_verification.documents.values import dump_json, texts_in
from e2e_verification.loading.graphql import bind_graphql, requests_of
from e2e_verification.loading.references import check_references
from e2e_verification.loading.traversal import Diagnostics

if TYPE_CHECKING:
    from e2e_verification.loading.surfaces.har import RecordedRequest
    from e2e_verification.loading.surfaces.routes import ListedRoute

_APPENDED = (
    "roles",
    "risks",
    "known",
    "api_probes",
    "browser_probes",
    "access",
    "scenarios",
    "fixtures",
    "stubs",
    "resources",
    "private",
)
_MAX_INCLUDE_DEPTH = 100

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class LoadedProfile:
    """A valid profile, with its includes and its environment applied."""

    profile: Profile  # With includes and table rows appended, and the environment laid over it.
    path: Path
    digest: str
    allow_risks: frozenset[Risk] | None = None
    warnings: list[Problem] = field(default_factory=list)
    literals: frozenset[str] = frozenset()  # Text as the documents wrote it, which is no secret.
    routes: Sequence["ListedRoute"] = ()  # Those of `surfaces`.
    recorded: Sequence["RecordedRequest"] = ()
    files: frozenset[Path] = frozenset()  # Resolved: each that it was read from, or that its checks will read.
    data_files: frozenset[str] = frozenset()  # Those of `body_file` and `for_each`, as the documents name them.


@dataclass(frozen=True, slots=True)
class LoadedWorkflow:
    """A valid workflow, with its path and its digest."""

    workflow: Workflow
    path: Path
    digest: str
    warnings: list[Problem] = field(default_factory=list)


def load_profile(path: Path, environment: str | None = None, also: Sequence[Path] = ()) -> LoadedProfile:
    """Load a profile with its includes and those of `also`, or raise DocumentError with every problem."""
    files = _Files()
    profile = files.read(path, Profile)
    if profile is None:
        raise DocumentError(in_order(files.errors))
    if further := [str(each.resolve()) for each in also if each.resolve() != path.resolve()]:
        profile = profile.model_copy(update={"include": [*profile.include, *further]})
    profile = files.with_lists(profile, path)
    chosen = _choose(profile, environment, files)
    if chosen:
        defaults = _laid_over(profile.defaults, chosen.defaults)
        profile = profile.model_copy(update={"defaults": defaults, "vars": profile.vars | chosen.vars})
    if profile.resources:
        from e2e_verification.loading.resources.expansion import scenarios_of

        expanded = scenarios_of(profile, files, files.read_graphql)
        profile = profile.model_copy(update={"scenarios": [*profile.scenarios, *expanded]})
    bind_graphql(profile, requests_of(profile), files, files.read_graphql)
    routes, recorded = files.read_surfaces(profile.surfaces) if profile.surfaces else ([], [])
    check_references(profile, files.literals, files)
    if files.errors:
        raise DocumentError(in_order(files.errors))
    allowed = frozenset(chosen.allow_risks) if chosen and chosen.allow_risks is not None else None
    digest = files.digest(environment or "")
    warnings = in_order(files.warnings)
    paths = frozenset(each.resolve() for each in files.paths.union(_files_read_later(profile)))
    literals, data_files = frozenset(files.literals), frozenset(files.data_files)
    return LoadedProfile(profile, path, digest, allowed, warnings, literals, routes, recorded, paths, data_files)


def _files_read_later(profile: Profile) -> Iterator[Path]:
    """Yield the JSON Schemas, uploads and OpenAPI document whose names hold no substitution."""
    named = [(profile.source, profile.openapi)] if profile.openapi else []
    for action in (each for each in requests_of(profile) if isinstance(each, Action)):
        if action.expect.schema_ or action.files or action.do:
            uploads = [*(upload.file for _, upload in action.uploads), *(step.file for step in action.do)]
            named += [(action.source, name) for name in (action.expect.schema_, *uploads) if name]
    return (source.locate(name) for source, name in named if "${" not in name and "\0" not in name)


def load_workflow(path: Path) -> LoadedWorkflow:
    """Load a workflow, or raise DocumentError with every problem."""
    files = _Files()
    return LoadedWorkflow(files.read_whole(path, Workflow), path, files.digest(), files.warnings)


def load_document(path: Path, model: type[M]) -> M:
    """Load any other document as this model, or raise DocumentError with every problem."""
    return _Files().read_whole(path, model)


def validate_part(model: type[M], value: Any, source: Source, key: str) -> M:
    """Validate a step's `args` or an adapter's mapping. `source` and `key` say where it is, if it does not know."""
    result = validate(model, _place_of(value, source, key))
    if result.model is None or result.problems:
        raise DocumentError(in_order(result.problems))
    return result.model


def _place_of(value: Any, source: Source, key: str) -> Source:
    if isinstance(value, MappingNode | ListNode):
        return Source(value.file, value.line, value)
    if not isinstance(value, dict):
        return replace(source, node=value)
    # A copy of what was written, or of some of it, still has the lines of the original.
    last = key.rpartition(".")[2]
    original = source.at(last)
    node = MappingNode(value)
    node.file, node.line = source.file, original.line
    node.lines = {name: original.at(name).line for name in value}
    here = key_path(keys_to(getattr(source.node, "trail", None)))
    node.trail = (None, key_path([here, key]) if key == last else key)
    return Source(node.file, node.line, node)


@dataclass(slots=True)
class _Files(Diagnostics):
    """What has been gathered from the files of one document."""

    literals: set[str] = field(default_factory=set)
    hashes: list[bytes] = field(default_factory=list)
    seen: set[Path] = field(default_factory=set)  # The included ones.
    paths: set[Path] = field(default_factory=set)  # All that were read.
    data_files: set[str] = field(default_factory=set)
    sources: list[Source] = field(default_factory=list)  # Kept alive, since `damaged` knows their parts by id.

    def digest(self, environment: str = "") -> str:
        return hashlib.sha256(b"".join(self.hashes) + environment.encode()).hexdigest()

    def read(self, path: Path, model: type[M]) -> M | None:
        parsed = parse_file(path)
        _refuse_the_other_kind(parsed.source, model)
        self.hashes.append(hashlib.sha256(parsed.content()).digest())
        self.literals |= parsed.literals
        self.sources.append(parsed.source)
        result = validate(model, parsed.source, salvage=issubclass(model, Lists | Workflow))
        self.errors += parsed.problems + result.problems
        self.warnings += parsed.warnings + result.warnings
        self.damaged |= result.damaged
        self.lost |= result.lost
        self.paths.add(path)
        for each in result.data_files:
            self._add_data_file(each)
        return result.model

    def _add_data_file(self, file: DataFile) -> None:
        self.paths.add(file.path)
        self.data_files.add(file.name)
        self.hashes.append(hashlib.sha256(dump_json(file.content).encode(errors="backslashreplace")).digest())
        self.literals.update(texts_in(file.content))

    def read_graphql(self, path: Path) -> str:
        text = read_text(path)
        self.hashes.append(hashlib.sha256(text.encode()).digest())
        self.literals.add(text)
        self.paths.add(path)
        return text

    def read_surfaces(self, surfaces: Surfaces) -> tuple[list["ListedRoute"], list["RecordedRequest"]]:
        from e2e_verification.loading.surfaces.har import read_har
        from e2e_verification.loading.surfaces.routes import read_routes

        def entries(read: Callable[[Path], list[T]], names: list[str]) -> list[T]:
            found: list[T] = []
            for path in filter(os.path.isfile, map(surfaces.source.locate, names)):  # The model reports the others.
                self.paths.add(path)
                try:
                    found += read(path)
                except DocumentError as error:
                    self.errors += error.problems
            self.hashes.append(hashlib.sha256(ascii(found).encode()).digest())
            return found

        return entries(read_routes, surfaces.routes), entries(read_har, surfaces.har)

    def read_whole(self, path: Path, model: type[M]) -> M:
        document = self.read(path, model)
        if document is None or self.errors:
            raise DocumentError(in_order(self.errors))
        return document

    def with_lists(self, profile: Profile, path: Path) -> Profile:
        parts = [profile, *self._included(profile, (path.resolve(),))]
        lists = {name: [item for part in parts for item in getattr(part, name)] for name in _APPENDED}
        roles = [role.name for role in lists["roles"]]
        lists["access"] += [row for part in parts for row in self._table_rows(part, roles)]
        return profile.model_copy(update={name: items for name, items in lists.items() if items})

    def _included(self, part: Lists, chain: tuple[Path, ...]) -> Iterator[Lists]:
        for index, name in enumerate(part.include):
            path = self._find(part.source, name, "include", index)
            if path is None:
                self.lost.update(_APPENDED)
            elif path.resolve() in chain or len(chain) > _MAX_INCLUDE_DEPTH:
                cycle = " includes ".join(file.name for file in (*chain, path))
                too_deep = f"includes go deeper than {_MAX_INCLUDE_DEPTH} files"
                message = f"a cycle: {cycle}" if path.resolve() in chain else too_deep
                self.errors.append(part.source.problem(message, "include", index))
            elif path.resolve() not in self.seen:  # Two files may both need a third; its lists count once.
                self.seen.add(path.resolve())
                if included := self._read_included(path):
                    yield included
                    yield from self._included(included, (*chain, path.resolve()))

    def _read_included(self, path: Path) -> Lists | None:
        try:
            included = self.read(path, Lists)
        except DocumentError as error:
            self.errors += error.problems
            included = None
        if included is None:
            self.lost.update(_APPENDED)
        return included

    def _table_rows(self, part: Lists, roles: list[str]) -> list[AccessRow]:
        path = part.access_table and self._find(part.source, part.access_table, "access_table")
        if not path or "roles" in self.lost:
            return []
        from e2e_verification.loading.access_table import read_access_table

        try:
            table = read_access_table(path, roles)
        except DocumentError as error:
            self.errors += error.problems
            return []
        self.hashes.append(hashlib.sha256(table.content()).digest())
        self.paths.add(path)
        self.literals |= table.literals
        self.errors += table.problems
        results = [validate(AccessRow, Source(row.file, row.line, row)) for row in table.value]
        self.errors += [problem for result in results for problem in result.problems]
        self.warnings += [warning for result in results for warning in result.warnings]
        return [result.model for result in results if result.model]

    def _find(self, source: Source, name: str, *keys: Key) -> Path | None:
        path = source.locate(name)
        if os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises for a name that is too long.
            return path
        self.errors.append(source.problem(no_such_file(name), *keys))
        return None


def _refuse_the_other_kind(source: Source, model: type[M]) -> None:
    written = source.node.keys() if isinstance(source.node, dict) else set()
    of_profile, of_workflow = (written & keys_of(a) - keys_of(b) for a, b in ((Profile, Workflow), (Workflow, Profile)))
    if model is Workflow and of_profile and not of_workflow:
        advice = "run it with `e2e-verify all --config`, or name it under a workflow's `profile`"
        raise fatal_error(source.file, 0, f"is a profile, not a workflow; {advice}")
    if model is Profile and "steps" in of_workflow and not of_profile:
        raise fatal_error(source.file, 0, "is a workflow, not a profile; give it as --workflow")


def _choose(profile: Profile, name: str | None, files: _Files) -> Environment | None:
    if not name:
        return None
    if name not in profile.environments and "environments" not in files.lost:
        choices = f"choose from {', '.join(profile.environments)}" if profile.environments else "there are none"
        message = f"--env names '{name}', which is not here; {choices}{suggest(name, profile.environments)}"
        files.errors.append(profile.source.problem(message, "environments"))
        files.lost.add("vars")
    return profile.environments.get(name)


def _laid_over(shared: Defaults, own: Defaults | None) -> Defaults:
    if own is None:
        return shared
    changes = {name: getattr(own, name) for name in own.model_fields_set}
    if "headers" in changes:
        replaced = {name.lower() for name in own.headers}
        kept = {name: value for name, value in shared.headers.items() if name.lower() not in replaced}
        changes["headers"] = kept | own.headers
    if own.tls and shared.tls:
        changes["tls"] = shared.tls.model_copy(update={key: getattr(own.tls, key) for key in own.tls.model_fields_set})
    return shared.model_copy(update=changes)
