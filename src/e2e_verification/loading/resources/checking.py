"""Finds a resource's mistakes that its scenario would show too late, or in words that the document does not use."""

from collections.abc import Iterator, Sequence

from e2e_verification.documents.errors import Key, MappingNode, suggest
from e2e_verification.documents.models.actions import Action
from e2e_verification.documents.models.base import Fault
from e2e_verification.documents.models.leaks.resources import Resource
from e2e_verification.documents.models.profile import Profile
from e2e_verification.documents.values import names_in
from e2e_verification.loading.resources.written import canaries_in, changed

_ONLY_READS = "only reads; give it a `method`, or a `risk` if a read does write here"
_WRITES = "must be a read; if this one only reads, say `risk: read-only`"
_ANOTHER_OBJECT = "does not name what `create` made, as with ${{{name}}}, so it would change something that is not ours"


def unknown_roles(resource: Resource, roles: Sequence[str]) -> Iterator[Fault]:
    """Yield each unknown role at a key that the scenario does not have."""
    named: list[tuple[str | None, tuple[Key, ...]]] = [(resource.owner, ("owner",))]
    named += [(role, ("fields", name, "read")) for name, each in resource.fields.items() for role in each.read or ()]
    for role, keys in named:
        if role and role not in roles:
            yield Fault(f"unknown role '{role}'{suggest(role, roles)}", *keys)


def wrong_risks(resource: Resource, profile: Profile) -> Iterator[Fault]:
    """Yield each write that would only read, and a `read` that would write."""
    if profile.risks:  # A rule may know better than the method.
        return
    for write, keys in _writes_of(resource):
        if not (write.risk or write.default_risk.mutates or (write.graphql and write.graphql.file)):
            yield Fault(_ONLY_READS, *keys)
    read = resource.read
    if read.risk is None and read.graphql is None and read.default_risk.mutates:
        yield Fault(_WRITES, "read")


def stray_writes(chain: Sequence[Resource], written: MappingNode) -> Iterator[Fault]:
    """Yield each write of the last resource that goes to an object which the scenario did not make."""
    *parents, resource = chain
    own = [*resource.captures, *canaries_in(written.get("create")), "marker"]
    read_by = [name for name in own if name in {*names_in(changed(written["read"], "proof", "expect"))}]
    if not read_by:  # A setting has one address.
        return
    above = [f"{each.id}.{name}" for each in parents for name in each.captures]
    for _, keys in _writes_of(resource):
        request = written["actions"][keys[1]] if keys[1:] else written[str(keys[0])]
        names = {*names_in(changed(request, "unchanged", "expect"))}
        # A change to a parent that was made for the purpose goes with it.
        if keys[0] != "create" and names.isdisjoint(own if keys[0] in ("update", "delete") else own + above):
            yield Fault(_ANOTHER_OBJECT.format(name=read_by[0]), *keys)


def _writes_of(resource: Resource) -> Iterator[tuple[Action, tuple[Key, ...]]]:
    for key in ("create", "update", "delete", "revoke"):
        if write := getattr(resource, key):
            yield write, (key,)
    yield from ((action, ("actions", index)) for index, action in enumerate(resource.actions))
