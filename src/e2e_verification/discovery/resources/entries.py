"""Writes one kind of object as an entry of `resources`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from e2e_verification.discovery.draft.names import json_path
from e2e_verification.discovery.draft.refusals import denied_rule
from e2e_verification.discovery.openapi.spec import Node
from e2e_verification.discovery.resources.audience import Audience
from e2e_verification.discovery.resources.inputs import InputPath, NestedField, leaf_fields
from e2e_verification.discovery.resources.kinds import ObjectKind
from e2e_verification.discovery.resources.values import BodyWriter, canary
from e2e_verification.documents.models.checks import Denied
from e2e_verification.documents.values import literal
from e2e_verification.loading.resources.written import way_to_a_canary

_SETTLE_SECONDS = 5
_MOST_FIELDS = 5


@dataclass
class DraftedResource:
    """A resource as a document writes it, with what a person should know about it."""

    kind: ObjectKind
    audience: Audience
    written: Node
    remarks: dict[str, str]  # By key.
    doubts: list[str]

    @property
    def rank(self) -> tuple[bool, ...]:
        """Sorts first what is likely to run, and where a fault would matter: private objects and limited fields."""
        observed = self.kind.observed
        is_public = any(all(cell.outcome == "through" for cell in cells.values()) for cells in observed.reads)
        return (
            bool(self.doubts),
            not observed.reads,
            not self.audience.is_private,
            "fields" not in self.written,
            self.kind.parent is not None,
            is_public or bool(observed.elsewhere),
            "update" not in self.written,
        )


def resource_of(kind: ObjectKind, audience: Audience, writer: BodyWriter, denied: Denied) -> DraftedResource | None:
    """Return the draft of a kind of object; None if it has no text that could hold a canary."""
    [owner], readers = audience.owner.roles, audience.read.roles
    own = kind.offered.get("create", {}).get(owner)

    def is_limited(nested: NestedField) -> bool:
        is_hidden = any(nested.path[-len(path) :] == path for path in kind.observed.limited)
        return is_hidden or (own is not None and nested.path not in own)

    texts = writer.texts(avoid=is_limited)
    if not texts:
        return None
    creation = writer.creation(texts, hidden=not kind.observed.elsewhere <= {*readers})
    change = writer.change(texts)
    fields = dict(_fields(kind, audience, writer, change)) if change else {}
    cells = [cell for each in kind.observed.reads for cell in each.values()]
    refusal: Node = {"denied": denied_rule(cells, denied)} if any(cell.shared for cell in cells) else {}
    names = [each.field.name for each in texts]
    written: Node = {"id": kind.name, "owner": owner}
    written |= {"parent": kind.parent.name} if kind.parent else {}
    written["create"] = kind.create_request(creation)
    written["read"] = kind.read_request(names, [*fields]) | _allowing(readers) | refusal
    if change:
        written["update"] = kind.update_request(change) | _allowing(audience.update.roles) | refusal
    written["delete"] = kind.delete_request() | _allowing(audience.delete.roles) | refusal
    if fields:
        written["fields"] = {literal(".".join(path)): limits for path, limits in fields.items()}
    if find := _find(kind, owner, texts):
        written["find"] = find
    remarks = {key: getattr(audience, key).remark for key in ("owner", "read", "update", "delete")}
    remarks["fields"] = "`write` is a guess"
    return DraftedResource(kind, audience, written | {"draft": True}, remarks, [*kind.doubts, *writer.doubts])


def _allowing(roles: Sequence[str]) -> Node:
    return {"allow": [*roles]}


def _find(kind: ObjectKind, owner: str, texts: Sequence[NestedField]) -> Node | None:
    listed = kind.observed.lists
    name = texts[0].field.name
    request = kind.find_request(name) if owner in listed or not listed else None
    if request is None:
        return None
    found: Node = {"match": {json_path([name]): canary(name)}, "capture": {"id": json_path([kind.key])}}
    return request | found | {"settle_seconds": _SETTLE_SECONDS}


def _fields(kind: ObjectKind, audience: Audience, writer: BodyWriter, change: Node) -> Iterator[tuple[InputPath, Node]]:
    """Yield the fields that `update` takes, and that some of the object's readers do not get or are not offered."""
    holder, offered, count = tuple(way_to_a_canary(change) or ()), kind.offered.get("update", {}), 0
    for nested in leaf_fields(kind.change):
        path, tried = nested.path[len(holder) :], writer.other_value(nested.field)
        if nested.path[: len(holder)] != holder or nested.lists > 0 or tried is None or count == _MOST_FIELDS:
            continue
        readers = [role for role in audience.read.roles if role in kind.observed.limited.get(path, [role])]
        takers = [role for role in audience.update.roles if role not in offered or nested.path in offered[role]]
        writers = [role for role in takers if role in readers]
        is_hidden = readers != audience.read.roles
        if not writers or not (is_hidden or writers != audience.update.roles):
            continue
        limits: Node = {"read": [*readers]} if is_hidden and writer.is_free_text(nested.field) else {}
        limits |= {"write": [*writers], "try": tried} if kind.can_watch(path) else {}
        if limits:
            count += 1
            yield path, limits
