"""Pairs the mutations of a GraphQL schema, as `createNote`, `updateNote` and `deleteNote`, with the query of one."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from graphql import (
    GraphQLArgument,
    GraphQLEnumType,
    GraphQLField,
    GraphQLInputField,
    GraphQLInputObjectType,
    GraphQLSchema,
    Undefined,
    get_named_type,
    get_nullable_type,
    is_abstract_type,
    is_leaf_type,
    is_list_type,
    is_non_null_type,
)

from e2e_verification.discovery.crawl.crawler import Crawler
from e2e_verification.discovery.crawl.parameters import is_an_id
from e2e_verification.discovery.crawl.surfaces import Sample
from e2e_verification.discovery.graphql.arguments import call_text, page_argument
from e2e_verification.discovery.graphql.search import QuerySearch, value_in_answer
from e2e_verification.discovery.graphql.selections import Content, FieldPath, content_of, in_answer, selection_text
from e2e_verification.discovery.openapi.spec import Node, mapping
from e2e_verification.discovery.resources.inputs import (
    MOST_NESTED,
    InputField,
    InputPath,
    InputType,
    leaf_fields,
    words_of,
)
from e2e_verification.discovery.resources.kinds import (
    ID,
    NO_DELETE,
    NO_READ,
    SEARCH_NAMES,
    ObjectKind,
    Observed,
    Undraftable,
    paths_in,
)
from e2e_verification.documents.values import Json, as_text

_VERBS = {
    **dict.fromkeys(("create", "add", "insert", "new"), "create"),
    **dict.fromkeys(("update", "edit", "modify", "patch"), "update"),
    **dict.fromkeys(("delete", "remove", "destroy"), "delete"),
}
_FILLERS = re.compile(r"^one_|(?<=.)(?:_one|_by_(?:pk|id))$")
_SCALARS = {"String": InputType.TEXT, "Int": InputType.NUMBER, "Float": InputType.NUMBER, "Boolean": InputType.FLAG}
_OWN_SCALARS = (
    ("upload|file", InputType.FILE, ""),
    ("datetime|timestamp|instant", InputType.TEXT, "date-time"),
    ("date", InputType.TEXT, "date"),
    ("email", InputType.TEXT, "email"),
    ("ur[il]$", InputType.TEXT, "uri"),
    ("money|decimal|numeric|long|int$", InputType.NUMBER, ""),
)
_CONTAINS = re.compile(r"_?i?contains", re.IGNORECASE)
_TOTAL = re.compile(r"total_?(?:items|count)?|count", re.IGNORECASE)
_NEVER_NULL = "`{}` is never null, so unless its error for a deleted one says NOT_FOUND, describe that under `gone`"
_PAGE_SIZE = "100"


@dataclass(frozen=True)
class RootField:
    """A top-level field of a query or a mutation."""

    name: str
    field: GraphQLField

    @cached_property
    def inputs(self) -> tuple[InputField, ...]:
        return tuple(_input(name, each, MOST_NESTED + 1) for name, each in self.field.args.items())

    @property
    def takes_many(self) -> bool:
        return any(each.is_a_list and each.required for each in self.inputs)

    def way_to_id(self, noun: str) -> InputPath:
        """Return where it takes the id of the object that it is about."""
        for nested in leaf_fields(self.inputs):
            *start, last = words_of(nested.field.name) or [""]
            if last == "id" and len(nested.way) <= 2 and f"_{noun}".endswith("".join(f"_{each}" for each in start)):
                return nested.path
        return ()

    def takes_only_the_id(self, noun: str) -> bool:
        """Say whether it picks one object by its id, and needs nothing else."""
        way = self.way_to_id(noun)
        needed = (each.path for each in leaf_fields(self.inputs) if each.is_required)
        return bool(way) and all(path == way for path in needed)

    def call_with_id(self, noun: str) -> str:
        """Write the field with ${id} as its argument."""
        return call_text(self.name, [_argument(self.way_to_id(noun), ID)])

    def with_variables(self, body: Node, selected: Sequence[FieldPath]) -> Node:
        """Return the mutation as a check's keys, with a variable for each argument."""
        declared = ", ".join(f"${name}: {self.field.args[name].type}" for name in body)
        call = call_text(self.name, [(name, f"${name}") for name in body])
        return {"graphql": f"mutation({declared}) {_selecting(call, selected)}", "variables": body}

    @property
    def least(self) -> list[FieldPath]:
        return [()] if is_leaf_type(get_named_type(self.field.type)) else [("__typename",)]


@dataclass(kw_only=True)
class GraphqlKind(ObjectKind):
    """A kind of object with a query and mutations of its own."""

    named_as: str  # What its mutations call it.
    create: RootField
    way_to_object: FieldPath  # In the result of `create`.
    id_path: str
    read: RootField
    update: RootField | None
    delete: RootField
    listing: RootField | None
    watchable: set[InputPath]  # The limited fields that other roles get as null, without an error.
    keys: Node

    def create_request(self, body: Node) -> Node:
        # Of a union, the member's name tells an error from the object.
        member = [("__typename",)] if is_abstract_type(get_named_type(self.create.field.type)) else []
        request = self.create.with_variables(body, [*member, (*self.way_to_object, self.key)])
        return self.keys | request | {"capture": {"id": self.id_path}}

    def read_request(self, texts: Sequence[str], fields: Sequence[InputPath]) -> Node:
        content = content_of(self.read.field.type)
        paths = [(self.key,), *((each,) for each in texts), *filter(self.can_watch, fields)]
        text = _selecting(self.read.call_with_id(self.named_as), [(*content.path, *each) for each in paths])
        return self.keys | {"graphql": text}

    def update_request(self, body: Node) -> Node:
        assert self.update is not None
        return self.keys | self.update.with_variables(body, self.update.least)

    def delete_request(self) -> Node:
        return self.keys | {
            "graphql": f"mutation {_selecting(self.delete.call_with_id(self.named_as), self.delete.least)}"
        }

    def find_request(self, text: str) -> Node | None:
        if self.listing is None:
            return None
        field, content = self.listing.field, content_of(self.listing.field.type)
        paths = (each.path for each in leaf_fields(self.listing.inputs) if each.field.type is InputType.TEXT)
        search = next((path for path in paths if _searches(path, text)), ())
        arguments = [_argument(search, '"${marker}"')] if search else []
        arguments += [(size, _PAGE_SIZE)] if (size := page_argument(field)) else []
        envelope = Content((), get_named_type(field.type), is_a_list=False)
        totals = [(name,) for name in envelope.leaves if content.path and _TOTAL.fullmatch(name)]
        selected = [(*content.path, self.key), (*content.path, text), *totals]
        keys = [self.listing.name, *in_answer(content.path)]
        keys[0 if _gives_a_list(field) else 1] += "[*]"
        items = ".".join(("$.data", *keys))
        return self.keys | {"graphql": _selecting(call_text(self.listing.name, arguments), selected), "items": items}

    def is_made_by(self, request: Mapping[str, Json]) -> bool:
        written = request.get("graphql")
        endpoint = request.get("endpoint") or mapping(written).get("endpoint")
        is_here = self.keys.get("endpoint") in (None, endpoint)
        return is_here and re.search(rf"\b{self.create.name}\b", as_text(written or "")) is not None

    def can_watch(self, path: InputPath) -> bool:
        return path in self.watchable or (
            path not in self.observed.limited and len(path) == 1 and path[0] in self.shown
        )


class GraphqlKinds:
    """Finds the kinds of object at one endpoint."""

    def __init__(self, crawler: Crawler, search: QuerySearch, others: Sequence[QuerySearch]) -> None:
        self._search, self._others = search, others
        self._surfaces = [each for each in crawler.catalogue if each.endpoint == search.endpoint.path]
        self._queries = [RootField(name, field) for name, (field, _) in search.fields.items()]
        schemas = search.whole_schemas()
        mutations = {each: _mutations(each) for each in dict.fromkeys(schemas.values())}
        self._own = {role: mutations[each] for role, each in schemas.items()}
        members = [schemas.get(role.name) for role in crawler.target.profile.roles if role.account]
        self._differ = len({id(each) for each in members if each}) > 1
        self._by_noun: defaultdict[str, dict[str, list[RootField]]] = defaultdict(dict)
        every = (each for own in mutations.values() for each in own.values())
        # One object is better than many, and of the roles' versions of a mutation the fullest.
        named = [(name, each) for each in every if (name := _action_and_noun(each.name))]
        for (action, noun), each in sorted(named, key=lambda it: (it[1].takes_many, -len(paths_in(it[1].inputs)))):
            self._by_noun[noun].setdefault(action, []).append(each)

    def __iter__(self) -> Iterator[ObjectKind | Undraftable]:
        for noun, writes in sorted(self._by_noun.items()):
            if "create" in writes:
                yield self._kind(noun, writes)

    def _kind(self, noun: str, writes: dict[str, list[RootField]]) -> GraphqlKind | Undraftable:
        create = writes["create"][0]
        update = next((each for each in writes.get("update", ()) if each.way_to_id(noun)), None)
        delete = next((each for each in writes.get("delete", ()) if each.takes_only_the_id(noun)), None)
        chosen = {"create": create, "update": update, "delete": delete}
        label = " ".join(filter(None, ("mutation", as_text(self._search.keys.get("endpoint", "")), create.name)))
        if delete is None:
            return Undraftable(label, NO_DELETE)
        found = (
            (way, made, read)
            for way, made in _results_of(create.field)
            for read in self._giving(made, as_list=False)
            if "id" in made.leaves and read.takes_only_the_id(noun)
        )
        way, made, read = next(found, ((), None, None))
        if made is None or read is None:
            return Undraftable(label, NO_READ)
        lists = (each for each in self._giving(made, as_list=True) if not any(map(_is_needed, each.inputs)))
        listing = min(lists, key=lambda each: (words_of(each.name) != noun.split("_"), len(each.name)), default=None)
        observed, watchable = self._observed(made, read, listing)
        many = "[0]" if _gives_a_list(create.field) else ""
        return GraphqlKind(
            noun=re.sub("(?<=.)_item$", "", noun) if words_of(made.type.name)[-1:] != ["item"] else noun,
            label=label,
            key="id",
            creation=create.inputs,
            change=update.inputs if update else (),
            id_in_change=update.way_to_id(noun) if update else (),
            shown=set(made.leaves),
            never_null={name for name in made.leaves if is_non_null_type(made.fields[name].type)},
            observed=observed,
            remarks=[_NEVER_NULL.format(read.name)] if is_non_null_type(read.field.type) else [],
            offered={action: self._offered(each) for action, each in chosen.items() if each and self._differ},
            named_as=noun,
            address=f"/{noun}",
            create=create,
            way_to_object=way,
            id_path=".".join(("$.data", create.name + many, *in_answer(way), "id")),
            read=read,
            update=update,
            delete=delete,
            listing=listing,
            watchable=watchable,
            keys=self._search.keys,
        )

    def _giving(self, made: Content, *, as_list: bool) -> Iterator[RootField]:
        for query in sorted(self._queries, key=lambda each: len(each.name)):
            content = content_of(query.field.type)
            if content.type.name == made.type.name and content.is_a_list is as_list:
                yield query

    def _offered(self, mutation: RootField) -> dict[str, set[InputPath]]:
        return {role: paths_in(own[mutation.name].inputs) for role, own in self._own.items() if mutation.name in own}

    def _tried(self, *fields: str) -> list[Sample]:
        samples = (sample for each in self._surfaces if each.fields == fields for sample in each.tried)
        return [each for each in samples if each.roles("through")]

    def _observed(self, made: Content, read: RootField, listing: RootField | None) -> tuple[Observed, set[InputPath]]:
        observed = Observed(reads=[each.cells for each in self._tried(read.name)])
        by_role = self._search.objects_of(made.type.name)
        observed.objects = [each for own in by_role.values() for each in own]
        observed.elsewhere = {role for each in self._others for role in each.objects_of(made.type.name)}
        for sample in self._tried(listing.name) if listing else ():
            assert listing is not None
            for role in sample.roles("through"):
                value = value_in_answer(sample.cells[role], listing.name)
                observed.lists[role] = content_of(listing.field.type).objects_in(value)
        watchable = set()
        for surface in self._surfaces:
            top, *inner = surface.fields
            for sample in surface.tried if inner and top in (read.name, listing and listing.name) else ():
                # It was tried at one object. A role that is refused that one may get the field of its own.
                having = (role for role, own in by_role.items() if any(_has(each, inner) for each in own))
                observed.limited[tuple(inner)] = {*sample.roles("through"), *having}
                call = re.split(r"(?<!:) (?=\{)", sample.address)[0] + " {"
                same = (each for each in self._tried(top) if each.address.startswith(call))
                readers = {role for each in same for role in each.roles("through")}
                if not any('"errors"' in sample.cells[role].text for role in readers & sample.cells.keys()):
                    watchable.add(tuple(inner))
        return observed, watchable


def _gives_a_list(field: GraphQLField) -> bool:
    return is_list_type(get_nullable_type(field.type))


def _has(value: Json, path: Sequence[str]) -> bool:
    return _has(mapping(value).get(path[0]), path[1:]) if path else value is not None


def _is_needed(argument: InputField) -> bool:
    return argument.required and argument.name not in ("first", "limit")


def _mutations(schema: GraphQLSchema) -> dict[str, RootField]:
    fields = schema.mutation_type.fields if schema.mutation_type else {}
    return {name: RootField(name, field) for name, field in fields.items()}


def _action_and_noun(name: str) -> tuple[str, str] | None:
    """Return what a mutation does, and to what: `createNote`, `noteCreate` and `insert_notes_one` create a `note`."""
    words = words_of(name)
    for verb, rest in ((words[0], words[1:]), (words[-1], words[:-1])) if words[1:] else ():
        if verb in _VERBS and not {"to", "from"} & {*rest[1:]}:  # `addItemToOrder` joins what is there.
            return _VERBS[verb], _FILLERS.sub("", "_".join(rest))
    return None


def _results_of(field: GraphQLField) -> Iterator[tuple[FieldPath, Content]]:
    """Yield what a mutation may have made: its result, or else an object in that payload."""
    result = content_of(field.type)
    if result.is_a_list and not _gives_a_list(field):  # A payload's list of errors is no envelope.
        result = Content((), get_named_type(field.type), is_a_list=False)
    yield result.path, result
    for name, each in result.fields.items() if "id" not in result.fields else ():
        if not (inner := content_of(each.type)).is_a_list:
            yield (*result.path, name, *inner.path), inner


def _input(name: str, given: GraphQLArgument | GraphQLInputField, depth: int) -> InputField:
    named = get_named_type(given.type)
    required = is_non_null_type(given.type) and given.default_value is Undefined
    field = InputField(name, InputType.OTHER, required, is_list_type(get_nullable_type(given.type)))
    if isinstance(named, GraphQLInputObjectType):
        return replace(field, type=InputType.OBJECT, inner=_inputs_in(named, depth - 1) if depth > 1 else ())
    if isinstance(named, GraphQLEnumType):
        return replace(field, type=InputType.CHOICE, choices=tuple(named.values))
    if named.name == "ID" or is_an_id(name):
        return replace(field, type=InputType.ID)
    if named.name in _SCALARS:
        return replace(field, type=_SCALARS[named.name])
    fitting = ((kind, form) for pattern, kind, form in _OWN_SCALARS if re.search(pattern, named.name.lower()))
    kind, form = next(fitting, (InputType.OTHER, ""))
    return replace(field, type=kind, format=form)


@lru_cache(maxsize=4096)
def _inputs_in(named: GraphQLInputObjectType, depth: int) -> tuple[InputField, ...]:
    # A filter's `and` and `or` hold the filter again.
    return tuple(
        _input(key, each, depth) for key, each in named.fields.items() if get_named_type(each.type) is not named
    )


def _searches(path: InputPath, text: str) -> bool:
    """Say whether an argument keeps the objects whose field of that name holds a text."""
    is_a_filter = path[-2:-1] == (text,) and len(path) <= MOST_NESTED + 1 and _CONTAINS.fullmatch(path[-1])
    return bool(is_a_filter) or (len(path) == 1 and path[0] in SEARCH_NAMES)


def _argument(path: InputPath, value: str) -> tuple[str, str]:
    """Return an argument with a value deep inside. One value stands for a list of one."""
    for name in reversed(path[1:]):
        value = f"{{{name}: {value}}}"
    return path[0], value


def _selecting(call: str, paths: Sequence[FieldPath]) -> str:
    return selection_text((call, *path) for path in paths)
