"""Gives each of a profile's resources its scenario, after its parents."""

from collections.abc import Callable, Iterator
from pathlib import Path

from e2e_verification.documents.data_files import DataFiles
from e2e_verification.documents.errors import DocumentError, MappingNode, Source, suggest
from e2e_verification.documents.models.checks import Scenario
from e2e_verification.documents.models.leaks.resources import Resource
from e2e_verification.documents.models.profile import Profile
from e2e_verification.documents.validation import Validated, validate
from e2e_verification.loading.resources.checking import stray_writes, unknown_roles, wrong_risks
from e2e_verification.loading.resources.steps import Steps
from e2e_verification.loading.resources.written import changed, mapping_at
from e2e_verification.loading.traversal import Diagnostics

RESOURCE_TAG = "resource"
_MOST_PARENTS = 10


def scenarios_of(profile: Profile, diagnostics: Diagnostics, read: Callable[[Path], str]) -> Iterator[Scenario]:
    """Yield the scenario of each resource that has no error. `read` gives the text of a GraphQL file."""
    by_id = {resource.id: resource for resource in profile.resources}
    roles = [role.name for role in profile.roles]
    for resource in profile.resources:
        known = len(diagnostics.errors)
        chain = _with_parents(resource, by_id, diagnostics)
        if not chain or not all(diagnostics.intact(each) and not any(each.faults()) for each in chain):
            continue
        family = [
            Steps(each, _with_queries(each, diagnostics, read), level, each is not resource, roles, diagnostics)
            for level, each in enumerate(chain)
        ]
        faults = [*wrong_risks(resource, profile), *stray_writes(chain, family[-1].written)]
        for fault in (*faults, *(unknown_roles(resource, roles) if diagnostics.complete("roles") else ())):
            diagnostics.error(resource, fault.message, *fault.keys)
        if len(diagnostics.errors) == known and (scenario := _scenario(resource, family, diagnostics)):
            yield scenario


def _with_parents(resource: Resource, by_id: dict[str, Resource], diagnostics: Diagnostics) -> list[Resource]:
    """Return the resource's parents, the outermost first, and then itself. Nothing if one is missing."""
    chain = [resource]
    while name := chain[0].parent:
        if name not in by_id:
            if chain[0] is resource and diagnostics.complete("resources"):
                diagnostics.error(resource, f"no resource is called '{name}'{suggest(name, by_id)}", "parent")
            return []
        if any(each.id == name for each in chain) or len(chain) > _MOST_PARENTS:
            diagnostics.error(
                resource, f"its parents go round in a circle, or more than {_MOST_PARENTS} deep", "parent"
            )
            return []
        chain.insert(0, by_id[name])
    return chain


def _with_queries(resource: Resource, diagnostics: Diagnostics, read: Callable[[Path], str]) -> MappingNode:
    """Return what the resource wrote, with each GraphQL file and JSON body in its place, which may use canaries."""

    def complete(part: object) -> object:
        if isinstance(part, list):
            return [complete(each) for each in part]
        if isinstance(part, MappingNode) and "body_file" in part:
            read_in = DataFiles().with_body(part, resource.source)  # The model has reported any problem.
            return changed(part, "body_file", body=read_in["body"]) if "body" in read_in else part
        graphql = part.get("graphql") if isinstance(part, MappingNode) else None
        if not (isinstance(part, MappingNode) and isinstance(graphql, MappingNode) and "file" in graphql):
            return part
        try:
            return changed(part, graphql=changed(graphql, "file", query=read(resource.source.locate(graphql["file"]))))
        except DocumentError as error:
            place = Source(graphql.file, graphql.line, graphql)
            diagnostics.errors.append(place.problem(f"{graphql['file']} {error.problems[0].message}", "file"))
            return part

    written: MappingNode = resource.source.node
    return mapping_at(written, {key: complete(part) for key, part in written.items()})


def _scenario(resource: Resource, family: list[Steps], diagnostics: Diagnostics) -> Scenario | None:
    steps = [step for each in family for step in each.all()]
    ids = {name: value for each in family for name, value in each.existing_ids.items()}
    written = mapping_at(
        resource.source.node,
        {
            "id": resource.id,
            "title": resource.title,
            "role": resource.owner or next(iter(resource.read.allow), None),
            "tags": [RESOURCE_TAG, *resource.tags],
            "for_each": [ids] if ids else None,
            "steps": [step.written for step in steps],
        },
    )
    result: Validated[Scenario] = validate(Scenario, Source(written.file, written.line, written))
    diagnostics.errors += result.problems
    if result.model is None or result.problems:
        return None
    checks = [step.complete(check) for step, check in zip(steps, result.model.steps, strict=True)]
    return result.model.model_copy(update={"steps": checks})
