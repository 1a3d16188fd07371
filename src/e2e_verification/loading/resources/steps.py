"""The steps that one resource stands for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from string import ascii_lowercase
from typing import Any

from e2e_verification.documents.errors import MappingNode
from e2e_verification.documents.models.checks import CANARY, AccessRow, Check, FieldsUnchanged, Gone, ResourcePart
from e2e_verification.documents.models.expectations import Expect
from e2e_verification.documents.models.leaks.resources import Resource, ResourceField, ResourceWrite
from e2e_verification.documents.values import Json, leaves_of, names_in, values_named
from e2e_verification.loading.resources.written import canaries_in, changed, mapping_at, renamed, with_field
from e2e_verification.loading.traversal import Diagnostics

_SoughtText = tuple[str, str, list[str]]  # Its name, the text, and who may see it.
_CREATE, _MOST_CANARIES = "create", 99
_OF_A_ROW = ("id", "allow", "denied", "proof", "unchanged")
_NO_CANARY = "writes no ${canary.NAME}, so nothing could show who sees the object, or that it is ours to delete"


@dataclass
class ResourceStep:
    """A step as a document would write it, and what only an expansion can say about it."""

    written: MappingNode
    part: ResourcePart
    compared: dict[str, Any] = field(default_factory=dict)  # The keys that make its `unchanged` one of fields.
    gone: Gone | None = None  # Of a `create`, unless the resource says what `verify` is to expect.
    written_texts: Sequence[int] = ()  # Of a leak scan: those of its texts that no allowed role need be seen to get.

    def complete(self, check: Check) -> Check:
        """Return the validated step with what no document can write."""
        update: dict[str, Any] = {"part_of": self.part, "access": [*map(self._complete_row, check.access)]}
        if self.gone and check.cleanup and check.cleanup.verify:
            verify = check.cleanup.verify.model_copy(update={"expect": self.gone})
            update["cleanup"] = check.cleanup.model_copy(update={"verify": verify})
        if check.leak_scan:
            update["leak_scan"] = [
                each.model_copy(update={"was_written": index in self.written_texts})
                for index, each in enumerate(check.leak_scan)
            ]
        return check.model_copy(update=update)

    def _complete_row(self, row: AccessRow) -> AccessRow:
        unchanged = row.unchanged
        if unchanged and self.compared:
            unchanged = FieldsUnchanged.model_construct(unchanged.model_fields_set, **vars(unchanged) | self.compared)
        return row.model_copy(update={"part_of": self.part, "unchanged": unchanged})


@dataclass
class Steps:
    """Writes the steps of one resource: all of them, or only its creation if it is another's parent."""

    resource: Resource
    written: MappingNode
    level: int  # How many parents it has.
    is_a_parent: bool
    roles: Sequence[str]
    diagnostics: Diagnostics

    def __post_init__(self) -> None:
        resource, written = self.resource, self.written
        writes = [written.get(key) for key in ("create", "update", "fields", "actions", "revoke")]
        self._created = canaries_in(written.get(_CREATE))
        self._canaries = canaries_in(writes)
        self._filled_in = {} if self.is_a_parent else dict(self._fields_to_fill_in())
        for step in self._filled_in.values():
            self._canaries += [each for each in canaries_in(step) if each not in self._canaries]
        self._created += [CANARY + name for name in self._filled_in]
        if self.is_a_parent:  # Its errors are reported with its own scenario.
            return
        if resource.create and not (self._created or "marker" in names_in(written[_CREATE])):
            self.diagnostics.error(resource, _NO_CANARY, _CREATE)
        if len(self._canaries) > _MOST_CANARIES:
            self.diagnostics.error(resource, f"has more than the limit of {_MOST_CANARIES} canaries")
        for key in written:
            for name in set(canaries_in(written[key])) - {*self._canaries}:
                self.diagnostics.error(resource, f"no write of this resource gives it ${{{name}}}", key)
        for name, each in resource.fields.items():
            if each.read is not None and not self._canaries_of(name):
                advice = f'write it in `create` as {name.rpartition(".")[2]}: "${{canary.{name}}}"'
                advice = advice if _takes_text(each) else "only a text can be looked for, so remove this key"
                self.diagnostics.error(resource, f"has no canary to look for; {advice}", "fields", name, "read")

    def _fields_to_fill_in(self) -> Iterator[tuple[str, MappingNode]]:
        """Yield a write for each field with `read` that has no canary, since its owner may not be able to write it."""
        resource, update = self.resource, self.resource.update
        if update is None or resource.create is None:
            return
        # The rest of `update` must leave the object as it is, or the real one would have nothing to change.
        before = {leaf.name: canaries_in(leaf.value) for leaf in leaves_of(resource.create.fields_sent)}
        earlier = {
            name: f"${{{next(iter(before.get(leaf.name, ())), f'{name}-before')}}}"
            for leaf in leaves_of(update.fields_sent)
            for name in canaries_in(leaf.value)
            if name not in self._created
        }
        if not earlier:  # It has no canary of its own, so its other values are all that it changes.
            return
        for name, limits in resource.fields.items():
            able = [role for role in limits.read or () if role in update.allow and role in (limits.write or [role])]
            if able and limits.write != [] and _takes_text(limits) and not self._canaries_of(name):
                request = with_field(renamed(self.written["update"], earlier.get), name, f"${{{CANARY}{name}}}")
                if request is not None:
                    keys = {"id": f"fill-{name}", "role": able[0], "cleanup": {"covered_by": _CREATE}}
                    yield name, changed(request, *_OF_A_ROW, "until", **keys)

    @property
    def existing_ids(self) -> dict[str, Json]:
        prefix = f"{self.resource.id}." if self.is_a_parent else ""
        return {prefix + name: value for name, value in (self.resource.existing or {}).items()}

    def all(self) -> Iterator[ResourceStep]:
        """Yield the steps, with each canary written out."""
        for step in self._creation() if self.is_a_parent else self._lifecycle():
            step.written = renamed(step.written, self._stand_in)
            step.compared = renamed(step.compared, self._stand_in)
            step.part = step.part._replace(tried=renamed(step.part.tried, self._stand_in))
            yield step

    def _lifecycle(self) -> Iterator[ResourceStep]:
        resource, written, readers = self.resource, self.written, self.resource.read.allow
        yield from self._creation()
        for name, step in self._filled_in.items():
            yield ResourceStep(step, ResourcePart(resource.id, f"fill {name}"))
        yield from self._reads("", readers)
        if resource.update:
            yield from self._write(
                "update", resource.update, written["update"], compared=_what_it_sends(resource.update)
            )
        for name, each in resource.fields.items():
            yield from self._field_write(name, each)
        for action, node in zip(resource.actions, written.get("actions", ()), strict=True):
            yield from self._write(action.id, action, node)
        if resource.revoke:
            step = changed(written["revoke"], "loses", id="revoke", cleanup={"covered_by": _CREATE})
            yield ResourceStep(step, ResourcePart(resource.id, "revoke"))
            yield from self._reads("-after-revoke", [name for name in readers if name not in resource.revoke.loses])
        yield from self._deletion()

    @property
    def _prefix(self) -> str:
        """What all of its canaries begin with, and none of a parent's."""
        return f"${{marker}}-{ascii_lowercase[self.level]}"

    @property
    def _usual_gone(self) -> Gone | None:
        """What `read` gives for a deleted object, unless `gone` says so."""
        is_said = self.resource.gone and self.resource.gone.written()
        return None if is_said else Gone.model_construct(denied=self.resource.read.denied)

    def _stand_in(self, name: str) -> str | None:
        if name in self._canaries:  # All have one length, so that none is a part of another.
            return f"{self._prefix}{self._canaries.index(name) + 1:02}"
        return f"${{{self.resource.id}.{name}}}" if self.is_a_parent and name in self.resource.captures else None

    def _canaries_of(self, name: str) -> list[str]:
        """Return the canaries that stand for a field: the one of its name, and those that are written to it."""
        writes = (self.resource.create, self.resource.update)
        in_field = canaries_in([value for each in writes if each for value in values_named(each.fields_sent, name)])
        return [each for each in self._canaries if each == CANARY + name or each in in_field]

    def _creation(self) -> Iterator[ResourceStep]:
        resource, written, deleter = self.resource, self.written, self.resource.deleting_role
        if resource.create is None:
            return
        find = self._with_own_captures(written["find"]) if resource.find else None
        remove = changed(written["delete"], *_OF_A_ROW, "risk", "until", role=deleter)
        verify = self._read_as(deleter, expect=written.get("gone"), until=written["delete"].get("until"))
        cleanup = mapping_at(written["delete"], {"find": find, "remove": remove, "verify": verify})
        name = f"{_CREATE}-{resource.id}" if self.is_a_parent else _CREATE
        step = changed(self._with_own_captures(written[_CREATE]), id=name, role=resource.owner, cleanup=cleanup)
        audiences = [self._readers_of(each, resource.read.allow) for each in canaries_in(written[_CREATE])]
        is_shown = not resource.read.proof and (not audiences or any(deleter in each for each in audiences))
        part = ResourcePart("" if self.is_a_parent else resource.id, _CREATE, shows_the_marker=is_shown)
        yield ResourceStep(step, part, gone=self._usual_gone)

    def _with_own_captures(self, request: MappingNode) -> MappingNode:
        if not (self.is_a_parent and "capture" in request):
            return request
        return changed(request, capture={f"{self.resource.id}.{name}": it for name, it in request["capture"].items()})

    def _read_as(self, role: str | None, **keys: Any) -> MappingNode:
        return changed(self.written["read"], *_OF_A_ROW, "expect", "expected_status", role=role, **keys)

    def _readers_of(self, canary: str, readers: Sequence[str]) -> list[str]:
        """Return who may see a canary, now that only `readers` may read the object."""
        lost = set(self.resource.read.allow).difference(readers)
        fields = (each.read for name, each in self.resource.fields.items() if canary in self._canaries_of(name))
        return [name for name in next((each for each in fields if each is not None), readers) if name not in lost]

    def _reader_of_most(self) -> str | None:
        """Return the role that sees most of the object. It makes the reads that show whether a write took effect."""
        readers = sorted(self.resource.read.allow, key=lambda name: name != self.resource.owner)
        fields = self.resource.fields.values()
        return max(readers, key=lambda name: sum(name in (each.read or ()) for each in fields), default=None)

    def _proof(self, readers: Sequence[str]) -> str | None:
        """Return what any of its canaries holds, if all readers, and only they, see one in the answer to `read`."""
        resource = self.resource
        if resource.read.proof or resource.existing is not None:
            return resource.read.proof
        sent = set(names_in(changed(self.written["read"], "expect")))
        audiences = [set(self._readers_of(each, readers)) for each in self._created]
        if "marker" in sent or sent & {*self._canaries}:
            return None
        if not audiences:
            return "${marker}" if self.level == 0 else None
        return self._prefix if set[str]().union(*audiences) == set(readers) else None

    def _reads(self, suffix: str, readers: Sequence[str]) -> Iterator[ResourceStep]:
        resource, read = self.resource, self.written["read"]
        row = changed(read, "until", allow=[*readers], proof=self._proof(readers))
        yield self._access(f"read{suffix}", row, ResourcePart(resource.id, f"read{suffix}"))
        canaries = self._canaries if suffix else self._created
        texts = [(each.removeprefix(CANARY), f"${{{each}}}", self._readers_of(each, readers)) for each in canaries]
        if not texts and (text := "${marker}" if resource.create else resource.read.proof):
            texts = [("text", text, [*readers])]
        if suffix:
            texts = [*self._only_for_losers(texts)]
        kind = resource.title or resource.id
        sought = [
            mapping_at(
                read,
                {
                    "id": f"{resource.id}/{name}{suffix}",
                    "title": f"the {name} of {kind}" + (", after `revoke`" if suffix else ""),
                    "text": text,
                    "allow": allow,
                    "except": self.written.get("except"),
                },
            )
            for name, text, allow in texts
        ]
        if sought:
            step = mapping_at(read, {"id": f"leak-scan{suffix}", "leak_scan": sought, "continue": True})
            # By the time of a revocation, an update has replaced some of them. The row above has the control.
            unseen = [index for index, (*_, allow) in enumerate(texts) if suffix or (resource.create and not allow)]
            yield ResourceStep(step, ResourcePart(resource.id, f"leak-scan{suffix}"), written_texts=unseen)

    def _only_for_losers(self, texts: list[_SoughtText]) -> Iterator[_SoughtText]:
        """Yield each text as allowed to all but those who have lost it. The first scan has dealt with the others."""
        resource = self.resource
        for name, text, kept in texts:
            if lost := {*self._readers_of(CANARY + name, resource.read.allow)}.difference(kept):
                yield name, text, [*kept, *(role for role in self.roles if role not in (*kept, *lost))]

    def _access(self, name: str, row: MappingNode, part: ResourcePart) -> ResourceStep:
        row = changed(row, id=name, draft=self.resource.draft or None)
        return ResourceStep(mapping_at(row, {"id": name, "access": [row], "continue": True}), part)

    def _write(
        self,
        name: str,
        write: ResourceWrite,
        written: MappingNode,
        *,
        compared: dict[str, Any] | None = None,
        part: ResourcePart | None = None,
        **keys: Any,
    ) -> Iterator[ResourceStep]:
        allow = keys.get("allow", write.allow)
        if {*allow, *keys.get("skip", ())} >= {*self.roles}:  # Nobody is refused.
            return
        keys.setdefault("confirm", min(allow, key=lambda role: role != self.resource.owner, default=None))
        reader = keys.pop("reader", None) or self._reader_of_most()
        own = (self.written["fields"][part.field] if part and part.field else written).get("unchanged")
        unchanged = own or self._read_as(reader, until=written.get("until"))
        row = changed(written, "until", unchanged=unchanged, cleanup={"covered_by": _CREATE}, **keys)
        step = self._access(name, row, part or ResourcePart(self.resource.id, name, goes_on_after_a_leak=True))
        step.compared = {} if own else compared or {}
        yield step

    def _field_write(self, name: str, limits: ResourceField) -> Iterator[ResourceStep]:
        resource, update = self.resource, self.resource.update
        if limits.write is None or update is None:
            return
        request = with_field(self.written["update"], name, limits.try_)
        if request is None:
            advice = "give `update` a canary in a mapping, which the field can stand beside"
            self.diagnostics.error(resource, f"cannot be added to `update`; {advice}", "fields", name)
            return
        yield from self._write(
            f"field-{name}",
            update,
            request,
            compared={"fields": [name], "values": [limits.try_]},
            part=ResourcePart(resource.id, f"write {name}", name, limits.try_, goes_on_after_a_leak=True),
            allow=limits.write,
            skip=[role for role in self.roles if role not in update.allow],
            reader=next((role for role in limits.read or limits.write if role in resource.read.allow), None),
        )

    def _deletion(self) -> Iterator[ResourceStep]:
        resource, deleter = self.resource, self.resource.deleting_role
        if resource.delete is None:
            return
        gone = self._usual_gone or Expect.model_validate(renamed(self.written["gone"], self._stand_in))
        # A POST does not say by itself that it deletes.
        risk = {"risk": "destructive"} if resource.delete.method == "POST" and not resource.delete.risk else {}
        yield from self._write(
            "delete",
            resource.delete,
            self.written["delete"],
            # The canaries show a deletion even where `gone` is wrong.
            compared={"gone": gone, "texts": [self._prefix]},
            part=ResourcePart(resource.id, "delete"),
            confirm=deleter,
            reader=deleter,
            **risk,
        )


def _what_it_sends(update: ResourceWrite) -> dict[str, Any]:
    """Return what of the object an update changes. Nothing, if its body has no fields: then all is compared."""
    leaves = [leaf for leaf in leaves_of(update.fields_sent) if leaf.name]
    texts = [f"${{{name}}}" for name in canaries_in([update.fields_sent, update.query, update.text])]
    fields = {"fields": [leaf.name for leaf in leaves], "values": [leaf.value for leaf in leaves]}
    return {**fields, "texts": texts} if leaves or texts else {}


def _takes_text(limits: ResourceField) -> bool:
    """Return whether a field may take a canary, as far as its `try` tells."""
    return isinstance(limits.try_, str | None)
