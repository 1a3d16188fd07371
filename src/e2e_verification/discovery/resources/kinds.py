"""A kind of object that an API can create, read and delete, with what the crawl saw of it."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from e2e_verification.discovery.crawl.surfaces import Cell
from e2e_verification.discovery.openapi.spec import Node
from e2e_verification.discovery.resources.inputs import InputField, InputPath, leaf_fields
from e2e_verification.documents.values import Json

ID = "${id}"
NO_DELETE = "nothing deletes one by its id"
NO_READ = "nothing reads one by its id"
SEARCH_NAMES = ("search", "q", "query", "keyword", "term")


class Undraftable(NamedTuple):
    """A write that makes something, for which no resource is drafted."""

    label: str
    reason: str


@dataclass
class Observed:
    """What the roles got of one kind of object."""

    lists: dict[str, list[Node]] = field(default_factory=dict)  # By role.
    reads: list[dict[str, Cell]] = field(default_factory=list)  # For each object that was tried, by role.
    objects: list[Node] = field(default_factory=list)  # As whole as any role got them.
    limited: dict[InputPath, set[str]] = field(default_factory=dict)  # Fields that only these of its readers get.
    elsewhere: set[str] = field(default_factory=set)  # The roles that get such objects from another endpoint.


@dataclass(kw_only=True)
class ObjectKind(ABC):
    """The operations on one kind of object."""

    noun: str  # In the singular, as `tax_category`.
    name: str = ""  # The id of its resource.
    address: str  # Of its creation, as words that may read like an order.
    label: str  # Its creation: `POST /notes`, or `mutation createNote`.
    key: str  # The field with its id.
    creation: Sequence[InputField]
    change: Sequence[InputField] = ()  # Of its update, if it has one.
    id_in_change: InputPath = ()
    is_replaced: bool = False  # Its update takes the whole object.
    shown: Collection[str] = ()  # The names of the fields that its read gives; none, if nothing says.
    never_null: Collection[str] = ()
    observed: Observed = field(default_factory=Observed)
    # By `create`, `update` and `delete`: the roles whose own description has it, with the fields that it has there.
    # Empty where all roles are given one description.
    offered: dict[str, dict[str, set[InputPath]]] = field(default_factory=dict)
    parent: "ObjectKind | None" = None
    doubts: list[str] = field(default_factory=list)  # What a person must settle before it can run.
    remarks: list[str] = field(default_factory=list)  # What a person may have to.

    @abstractmethod
    def create_request(self, body: Node) -> Node:
        """Return the resource's `create`, with its capture."""

    @abstractmethod
    def read_request(self, texts: Sequence[str], fields: Sequence[InputPath]) -> Node:
        """Return a read that shows these texts, and those of the limited fields that `can_watch`."""

    @abstractmethod
    def update_request(self, body: Node) -> Node:
        """Return the resource's `update`."""

    @abstractmethod
    def delete_request(self) -> Node:
        """Return the resource's `delete`."""

    @abstractmethod
    def find_request(self, text: str) -> Node | None:
        """Return a list that shows this field, with its `items`, narrowed to the marker if it can be."""

    @abstractmethod
    def is_made_by(self, request: Mapping[str, Json]) -> bool:
        """Say whether a written `create` is this kind's."""

    def can_watch(self, path: InputPath) -> bool:
        """Say whether the read can show a field without failing for the roles that do not get it."""
        return not self.shown or path[-1] in self.shown


def paths_in(fields: Sequence[InputField]) -> set[InputPath]:
    """Return the path of each field."""
    return {each.path for each in leaf_fields(fields)}
