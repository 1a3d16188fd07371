"""Drafts a resource for each kind of object that allows it, ranks them, and adds those that are new to the file."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from e2e_verification.discovery.crawl.crawler import Crawler
from e2e_verification.discovery.draft.names import unused_name
from e2e_verification.discovery.draft.resource_summary import ResourcesView
from e2e_verification.discovery.draft.trial import problems_of_entries
from e2e_verification.discovery.draft.yaml_file import DraftFile, ListEntry, YamlFile
from e2e_verification.discovery.openapi.spec import Node, Spec, mapping
from e2e_verification.discovery.resources.audience import audience_of
from e2e_verification.discovery.resources.caution import why_not_to_try
from e2e_verification.discovery.resources.entries import DraftedResource, resource_of
from e2e_verification.discovery.resources.inputs import InputField, InputType, leaf_fields, words_of
from e2e_verification.discovery.resources.kinds import ObjectKind, Undraftable
from e2e_verification.discovery.resources.rest import RestKinds
from e2e_verification.discovery.resources.values import BodyWriter, values_by_name
from e2e_verification.documents.errors import DocumentError
from e2e_verification.documents.values import as_text
from e2e_verification.loading.documents import load_profile

if TYPE_CHECKING:
    from e2e_verification.discovery.graphql.search import QuerySearch

MOST_IN_USE, MOST_DRAFTED = 5, 20
_HEADING = (
    "Kinds of object. A run makes one of each, tries to read, change and delete it as every role, and removes it.",
    "Nothing here was sent, so check each `create` and `allow`, then remove `draft: true`.",
    "Those that are comments are less likely to matter or to run. Take off the `# ` to use one.",
)
_NO_TEXT = "it has no free text to mark it by"
_NO_READER = "no role with an account was seen to read one that it may create"
_NO_PARENT = "it lies in an object that is left out"
_TOO_MANY = f"only the {MOST_DRAFTED} most telling are drafted"


def kinds_in(crawler: Crawler, spec: Spec | None, searches: Sequence["QuerySearch"]) -> list[ObjectKind | Undraftable]:
    """Return what the OpenAPI description and the GraphQL schemas can create."""
    found = [*RestKinds(crawler, spec)] if spec else []
    for search in searches:
        from e2e_verification.discovery.resources.mutations import GraphqlKinds

        found += GraphqlKinds(crawler, search, [each for each in searches if each is not search])
    return found


def draft_resources(
    crawler: Crawler, found: Sequence[ObjectKind | Undraftable], file: DraftFile, environment: str | None
) -> ResourcesView:
    """Add a resource to the file for each kind of object that has none, and say what was done."""
    if not isinstance(file, YamlFile):
        if any(isinstance(each, ObjectKind) for each in found):
            crawler.note("a table has no place for resources; to draft those, give --output a .yaml file")
        return ResourcesView()
    drafter = _Drafter(crawler, found, file)
    ranked = sorted(drafter.drafts(), key=lambda each: (each.rank, each.kind.name))
    # Those that are there already keep their places, so that a second run does not add the next ones.
    for each in ranked[MOST_DRAFTED:]:
        drafter.leave_out(each.kind, _TOO_MANY)
    new = [each for each in ranked[:MOST_DRAFTED] if each.kind.label not in drafter.known]
    best = {each.kind.name for each in ranked[:MOST_IN_USE] if each.kind.observed.reads and not each.doubts}
    try:
        commented_out = [
            each for each in ranked if each.kind.label in drafter.known and each.kind.name not in drafter.in_use
        ]
        faults = _faults_of([*new, *commented_out], crawler.target.loaded.path, environment, file)
        for each in [each for each in new if each.kind.name in faults]:
            drafter.leave_out(each.kind, f"its draft would not load: {faults[each.kind.name]}")
            new.remove(each)
        usable = drafter.in_use | (best & {each.kind.name for each in new})
        in_use = [each for each in new if all(kind.name in usable for kind in _with_parents(each.kind))]
        rest = [each for each in new if each not in in_use]
        entries = [
            *(_entry(each, is_commented_out=False) for each in in_use),
            *(_entry(each, is_commented_out=True) for each in rest),
        ]
        file.add_entries("resources", entries, _HEADING)
    except DocumentError as error:
        crawler.note(f"no resource was added: {error}")
        in_use, rest = [], []
    scrub = crawler.target.redactor.scrub
    return ResourcesView(
        added=[each.kind.name for each in in_use],
        as_comments=[each.kind.name for each in rest],
        known=len(drafter.known),
        left_out={scrub(reason): sorted(map(scrub, labels)) for reason, labels in sorted(drafter.left_out.items())},
    )


def _faults_of(
    drafts: Sequence[DraftedResource], profile: Path, environment: str | None, file: YamlFile
) -> dict[str, str]:
    """Return the first error of each resource that would not load with the profile, by its id."""
    beside = [file.path] if file.path.is_file() else []
    problems = problems_of_entries(
        "resources:",
        [ListEntry(each.written) for each in drafts],
        lambda trial: load_profile(profile, environment, also=[*beside, trial]),
    )
    return {drafts[index].kind.name: problem.message for index, problem in problems.items()}


def _entry(draft: DraftedResource, *, is_commented_out: bool) -> ListEntry:
    remarks = [f"Before you use {draft.kind.name}: {each}." for each in (*draft.doubts, *draft.kind.remarks)]
    return ListEntry(
        draft.written, remarks, is_block=True, key_remarks=draft.remarks, is_commented_out=is_commented_out
    )


def _with_parents(kind: ObjectKind | None) -> Iterator[ObjectKind]:
    while kind:
        yield kind
        kind = kind.parent


class _Drafter:
    """Names the kinds, finds their parents, and drafts each after its parent."""

    def __init__(self, crawler: Crawler, found: Sequence[ObjectKind | Undraftable], file: YamlFile) -> None:
        self._crawler, self._target = crawler, crawler.target
        self.left_out: defaultdict[str, list[str]] = defaultdict(list)
        self.known: set[str] = set()  # The labels of the kinds that have a resource, or a comment in its place.
        written: list[Node] = [each.source.node for each in self._target.profile.resources]
        written += _entries_in(file)
        self.in_use = {as_text(each.get("id")) for each in written}
        self._kinds = [each for each in found if isinstance(each, ObjectKind)]
        self._name_kinds(written, file.commented_out_ids())
        for each in found:
            if reason := each.reason if isinstance(each, Undraftable) else why_not_to_try(each, self._target):
                self.leave_out(each, reason)
                self._kinds = [kind for kind in self._kinds if kind is not each]

    def leave_out(self, kind: ObjectKind | Undraftable, reason: str) -> None:
        if kind.label not in self.known:
            self.left_out[reason].append(kind.label)

    def _name_kinds(self, written: Sequence[Node], commented_out: set[str]) -> None:
        taken = self.in_use | {each.id for each in self._target.profile.scenarios_and_fixtures}
        for kind in self._kinds:
            own = next((each for each in written if kind.is_made_by(mapping(each.get("create")))), None)
            kind.name = as_text(own.get("id")) if own else unused_name(kind.noun, taken, "_")
            taken.add(kind.name)
            if own or kind.name in commented_out:
                self.known.add(kind.label)

    def drafts(self) -> Iterable[DraftedResource]:
        samples = (sample for surface in self._crawler.catalogue for sample in surface.tried)
        passes = Counter(role for sample in samples for role in sample.roles("through"))
        reach = {role.name: passes[role.name] for role in self._target.profile.roles if role.account}
        anywhere = values_by_name(each for kind in self._kinds for each in kind.observed.objects)
        for kind in self._kinds:
            kind.parent = kind.parent or self._referred_to(kind)
        drafts: dict[str, DraftedResource] = {}
        for kind in sorted(self._kinds, key=lambda each: len([*_with_parents(each)])):
            parent = drafts.get(kind.parent.name) if kind.parent else None
            audience = audience_of(kind, reach, parent.audience if parent else None)
            writer = BodyWriter(kind, anywhere, partial(self._reference, kind), self._crawler.url_scope.may_be_written)
            if kind.parent and not parent:
                self.leave_out(kind, _NO_PARENT)
            elif audience is None:
                self.leave_out(kind, _NO_READER)
            elif draft := resource_of(kind, audience, writer, self._target.profile.denied):
                drafts[kind.name] = draft
            else:
                self.leave_out(kind, _NO_TEXT)
        return drafts.values()

    def _referred_to(self, kind: ObjectKind) -> ObjectKind | None:
        """Return the first kind whose id a `create` needs, unless the profile's `vars` have one."""
        needed = [each.field for each in leaf_fields(kind.creation) if each.is_required]
        others = [each for each in self._kinds if all(kind is not above for above in _with_parents(each))]
        fitting = (each for field in needed if not self._variable(field) for each in others if _names(field, each))
        return next(fitting, None)

    def _reference(self, kind: ObjectKind, field: InputField) -> str:
        above = (f"${{{each.name}.id}}" for each in _with_parents(kind.parent) if _names(field, each))
        return next(above, "") or self._variable(field)

    def _variable(self, field: InputField) -> str:
        names = (name for name in self._target.profile.vars if words_of(name) == words_of(field.name))
        return next((f"${{{name}}}" for name in names if field.type is InputType.ID), "")


def _names(field: InputField, kind: ObjectKind) -> bool:
    """Say whether a field takes the id of such an object, as `project_id` and `project` do."""
    is_plain = field.type in (InputType.ID, InputType.NUMBER) or field.format == "uuid"
    return is_plain and not field.is_a_list and "_".join(words_of(field.name)) in (f"{kind.noun}_id", kind.noun)


def _entries_in(file: YamlFile) -> list[Node]:
    try:
        return file.entries("resources")
    except DocumentError:  # Adding to it fails in the same way, and is reported then.
        return []
