"""A resource: a kind of object, with who may read, change and delete one."""

from collections.abc import Iterator

from pydantic import Field

from e2e_verification.documents.models.action_kinds import MeantLeak
from e2e_verification.documents.models.actions import Action
from e2e_verification.documents.models.base import Fault, Located, Value
from e2e_verification.documents.models.checks import Denied, Find, Unchanged
from e2e_verification.documents.models.expectations import Expect
from e2e_verification.documents.models.fields import Flag, Text, Texts

_ONLY_WITH_CREATE = ("update", "delete", "actions", "revoke", "find", "gone", "fields", "parent")
_STEP_IDS = ("create", "read", "leak-scan", "update", "revoke", "delete")


class ResourceRequest(Action):
    """A request about the object: `path`, `from_form` or `graphql`."""

    def faults(self) -> Iterator[Fault]:
        if self.path is None:
            yield Fault("needs `path` or `graphql`")
            return
        if self.body_file and self.text is not None:
            yield Fault("in a resource, this must be a JSON file; write another body under `text`", "body_file")
        yield from super().faults()


class ResourceAccess(ResourceRequest):
    """A request that is tried as every role."""

    allow: Texts
    """The roles that may make it. Every other role must be refused."""
    denied: Denied | None = None
    """What a refusal of it looks like, in place of the profile's `denied`."""

    def faults(self) -> Iterator[Fault]:
        yield from super().faults()
        for key in sorted(self.written() & {"role", "capture"}):
            yield Fault("does not apply to a request that is tried as every role", key)


class ResourceRead(ResourceAccess):
    """The read of one object."""

    proof: Text | None = None
    """Text that shows that a role got the object; by default any of its canaries."""


class ResourceWrite(ResourceAccess):
    """A write to one object."""

    unchanged: Unchanged | None = None
    """The read that shows whether it took effect; by default `read`."""


class ResourceAction(ResourceWrite):
    """A further write to the object, such as an approval."""

    id: Text
    """The name in reports."""


class Revoke(ResourceRequest):
    """A write after which some roles must no longer get the object."""

    loses: Texts = Field(min_length=1)
    """The roles that must no longer get the object."""


class ResourceField(Located):
    """Who may read or write one field, where that is not all who may read or update the object."""

    read: Texts | None = None
    """The roles that may see it. If `create` gives it no canary, one of them adds it with `update`."""
    write: Texts | None = None
    """The roles that may change it."""
    try_: Value = Field(default=None, alias="try")
    """The value that the others try to give it. It must differ from the one that the field has."""
    unchanged: Unchanged | None = None
    """The read that shows its value, where `read` does not show it by this name."""

    def faults(self) -> Iterator[Fault]:
        if self.read is None and self.write is None:
            yield Fault("needs `read` or `write`")
        if self.write is not None and "try_" not in self.model_fields_set:
            yield Fault("needs `try`, a value that the other roles try to give the field", "write")
        if self.write is None and "try_" in self.model_fields_set:
            yield Fault("needs `write`, the roles that may change the field ([] for none)", "try")
        if self.write is None and self.unchanged:
            yield Fault("needs `write`, the roles that may change the field ([] for none)", "unchanged")


class Resource(Located):
    """A kind of object. The run makes one, tries all that can be done to it as every role, and removes it."""

    id: Text
    """The name in reports, `--only` and `known`."""
    title: str = ""
    """What kind of thing it is, in words."""
    tags: Texts = []
    """Labels that a workflow step can select by, beside `resource`."""
    owner: Text | None = None
    """The role that creates it."""
    parent: Text | None = None
    """A resource that is made first and removed last. Its captures are ${PARENT.NAME}."""
    create: ResourceRequest | None = None
    """The write that makes one. Each ${canary.NAME} in it is a text that exists nowhere else."""
    existing: dict[str, Value] | None = None
    """In place of `create`: the ids of an object that is there. Only its reads are tried."""
    read: ResourceRead
    """The request that reads it, and who may."""
    update: ResourceWrite | None = None
    """A request that changes it, and who may. Let it write a new ${canary.NAME} if you can."""
    delete: ResourceWrite | None = None
    """The request that deletes it, and who may. It is also the cleanup."""
    fields: dict[str, ResourceField] = {}
    """By name: fields that fewer roles may read or write. A dot leads into a nested object."""
    actions: list[ResourceAction] = []
    """Further writes."""
    revoke: Revoke | None = None
    """A write after which some roles must no longer get it."""
    find: Find | None = None
    """Locates it by a canary, when the answer to `create` was lost."""
    gone: Expect | None = None
    """What `read` gives the deleting role once it is deleted; by default a refusal."""
    except_: list[MeantLeak] = Field(default=[], alias="except")
    """Where others may see its canaries too."""
    draft: Flag = False
    """Nobody has reviewed this generated entry yet, so its checks give REVIEW in place of PASS."""

    @property
    def captures(self) -> list[str]:
        """The names that `create` and `find` give values."""
        return [name for part in (self.create, self.find) if part for name in part.capture]

    @property
    def deleting_role(self) -> str | None:
        """The role whose `delete` is the cleanup. It must get the object until then, to show that it has gone."""
        lost = self.revoke.loses if self.revoke else ()
        able = [name for name in (self.delete.allow if self.delete else ()) if name in self.read.allow]
        return next((name for name in able if name not in lost), None)

    def faults(self) -> Iterator[Fault]:
        if (self.create is None) == (self.existing is None):
            yield Fault("needs exactly one of create and existing")
        elif self.create:
            yield from self._lifecycle_faults(self.create)
            yield from self._field_faults()
        else:
            for key in sorted(self.written().intersection(_ONLY_WITH_CREATE)):
                yield Fault("needs `create`; of an object that is there, only the reads are tried", key)
        for index, action in enumerate(self.actions):
            if action.id in (*_STEP_IDS, *(each.id for each in self.actions[:index])):
                yield Fault("is the name of another step of this resource; choose another", "actions", index, "id")

    def _lifecycle_faults(self, create: Action) -> Iterator[Fault]:
        if self.owner is None:
            yield Fault("needs `owner`, the role that creates it")
        if create.role:
            yield Fault("does not apply here; the resource's `owner` creates it", "create", "role")
        if self.delete is None:
            yield Fault("needs `delete`, which is also its cleanup")
        elif self.deleting_role is None:
            yield Fault("needs a role that may also `read` it to the end, to show that it is gone", "delete", "allow")
        for name in self.revoke.loses if self.revoke else ():
            if name not in self.read.allow:
                yield Fault(f"'{name}' is not in `read.allow`, so it has nothing to lose", "revoke", "loses")

    def _field_faults(self) -> Iterator[Fault]:
        for name, field in self.fields.items():
            if field.write is not None and self.update is None:
                yield Fault("needs the resource's `update`, to which the field is added", "fields", name, "write")
            for role in field.write or ():
                if self.update and role not in self.update.allow:
                    yield Fault(f"'{role}' is not in `update.allow`", "fields", name, "write")
