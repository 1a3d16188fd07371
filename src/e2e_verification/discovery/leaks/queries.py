"""Asks a GraphQL endpoint for an object: by its ids, by a search, and through every page of each list."""

import asyncio
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from graphql import (
    GraphQLField,
    GraphQLInputObjectType,
    GraphQLInputType,
    GraphQLInterfaceType,
    GraphQLSchema,
    GraphQLUnionType,
    get_named_type,
    is_required_input_field,
)

from e2e_verification.discovery.crawl.crawler import Crawler
from e2e_verification.discovery.crawl.links import SEARCH_PARAMETER
from e2e_verification.discovery.crawl.parameters import is_an_id, json_of
from e2e_verification.discovery.crawl.surfaces import Cell, Sample
from e2e_verification.discovery.graphql.arguments import call_text, spelled
from e2e_verification.discovery.graphql.search import QueryCall, QuerySearch, value_in_answer
from e2e_verification.discovery.graphql.selections import Content, FieldPath, content_of
from e2e_verification.discovery.leaks.objects import SoughtObject, search_term
from e2e_verification.documents.graphql.queries import with_stand_ins
from e2e_verification.documents.graphql.schemas import misfits
from e2e_verification.documents.models.profile import GraphqlEndpoint
from e2e_verification.documents.values import Json, dump_json, leaves_of, literal

_MOST_TYPES = 30  # Of those that one field may give.
_PAGE_SIZE = 100
_SIZE = re.compile("first|limit|take|per_?page|page_?size", re.IGNORECASE)
_OFFSET = re.compile("offset|skip|page", re.IGNORECASE)


class QueryScan(QuerySearch):
    """Goes on from the queries that `discover` makes, and selects more in each."""

    def __init__(self, crawler: Crawler, endpoint: GraphqlEndpoint, objects: Sequence[SoughtObject]) -> None:
        super().__init__(crawler, endpoint)
        self.unfinished_lists: dict[str, None] = {}
        self._objects = objects
        self._asked: set[str] = set()

    def _widest(self, content: Content) -> list[FieldPath]:
        return list(content.most(into_lists=True))

    async def _ask(self, text: str, roles: list[str]) -> dict[str, Cell]:
        cells = await super()._ask(text, roles)
        for cell in cells.values() if "__schema" not in text else ():
            for sought in self._objects:
                sought.learn_from_json(json_of(cell))
        return cells

    async def ask_for(self, sought: SoughtObject) -> None:
        """Put an object's ids and the first half of its texts into each argument that could take them."""
        terms = {search_term(each.text) for each in sought.texts if each.text}
        roles = sought.roles_to_try(self._crawler.target.roles)
        calls = [
            call
            for name, (field, schema) in self.fields.items()
            for argument in _arguments(field, sought.ids, sorted(terms))
            for call in self._calls(name, field, schema, dict([argument]), roles)
        ]
        await self._try([each.sample for each in calls], roles)
        await asyncio.gather(*(self._look_inside(each) for each in calls if each.content.fields))

    def _calls(
        self, name: str, field: GraphQLField, schema: GraphQLSchema, arguments: dict[str, str], roles: list[str]
    ) -> Iterator[QueryCall]:
        usual = next((each.values for each in self._filler.bindings(field)), {})
        call = call_text(name, (usual | arguments).items())
        for content in _contents(field, schema):
            asked = QueryCall(self._surface_of(name, ()), Sample(""), name, call, content)
            text = asked.text(content.least(self._not_for_all))
            if f"{roles}{text}" not in self._asked and not any(misfits(with_stand_ins(text), schema)):
                self._asked.add(f"{roles}{text}")
                asked.surface.samples[text] = sample = Sample(text, keys=self.keys)
                yield replace(asked, sample=sample)

    async def read_lists(self, most_pages: int) -> None:
        """Read each list that takes a page's size and its place, as each role that gets it."""
        lists = [
            (name, field, schema, role)
            for name, (field, schema) in self.fields.items()
            if content_of(field.type).is_a_list and content_of(field.type).fields and name in self._surfaces
            for role in {role for sample in self._surfaces[name].tried for role in sample.roles("through")}
        ]
        await asyncio.gather(*(self._read_list(*each, most_pages) for each in lists))

    async def _read_list(self, name: str, field: GraphQLField, schema: GraphQLSchema, role: str, most: int) -> None:
        content, cursor, read, before = content_of(field.type), "", 0, None
        for number in range(1, most + 1):
            arguments = _page_arguments(field, number, read, cursor)
            call = next(self._calls(name, field, schema, arguments, [role]), None) if arguments else None
            if call is None:
                return
            paths = content.least(self._not_for_all) + ([("pageInfo", "endCursor")] if "after" in field.args else [])
            call.sample.cells = await self._ask(call.text(paths), [role])
            value = value_in_answer(call.sample.cells[role], name) if call.sample.cells else None
            items = content.objects_in(value)
            if not items or (items == before and "id" in content.leaves):
                return
            await self._look_inside(call)
            read, before = read + len(items), items
            cursor = next((str(each.value) for each in leaves_of(value) if each.name == "endCursor" and each.value), "")
            if len(items) < _PAGE_SIZE and len(items) % 5:  # A server may have a lower limit, but a round one.
                return
        self.unfinished_lists[f"{self.endpoint.path} {name}"] = None


def _contents(field: GraphQLField, schema: GraphQLSchema) -> list[Content]:
    """Return what a field gives: for a union or an interface, one content for each type."""
    named, own = get_named_type(field.type), content_of(field.type)
    if not isinstance(named, GraphQLUnionType | GraphQLInterfaceType):
        return [own]
    types = schema.get_possible_types(named)[:_MOST_TYPES]
    return [Content((f"... on {each.name}",), each, own.is_a_list) for each in types]


def _arguments(field: GraphQLField, ids: Sequence[str], terms: Sequence[str]) -> Iterator[tuple[str, str]]:
    for name, argument in field.args.items():
        yield from ((name, value) for value in _values(name, argument.type, ids, terms))
        named = get_named_type(argument.type)
        inner = named.fields if isinstance(named, GraphQLInputObjectType) else {}
        for key, each in inner.items():
            if not any(is_required_input_field(other) for other in inner.values() if other is not each):
                yield from ((name, f"{{{key}: {value}}}") for value in _values(key, each.type, ids, terms))


def _values(name: str, wanted: GraphQLInputType, ids: Sequence[str], terms: Sequence[str]) -> Iterator[str]:
    kind = get_named_type(wanted).name
    if kind == "String" and SEARCH_PARAMETER.fullmatch(name):
        yield from (literal(dump_json(each)) for each in terms)
    elif kind == "ID" or (kind in ("Int", "String") and (is_an_id(name) or name in ("slug", "number", "code", "key"))):
        yield from filter(None, (spelled(each, wanted) for each in ids if kind != "Int" or each.isdecimal()))


def _page_arguments(field: GraphQLField, number: int, read: int, cursor: str) -> dict[str, str]:
    """Return the arguments for one page, at the top or in an input object. Nothing, if there is no way to it."""

    def among(names: Sequence[str]) -> dict[str, Json]:
        size, offset = (next(filter(kind.fullmatch, names), None) for kind in (_SIZE, _OFFSET))
        arguments: dict[str, Json] = {size: _PAGE_SIZE} if size else {}
        if offset:
            return arguments | {offset: number if offset.lower() == "page" else read}
        return arguments if number == 1 else arguments | {"after": cursor} if cursor and "after" in names else {}

    if arguments := among([*field.args]):
        return {name: literal(dump_json(value)) for name, value in arguments.items()}
    for name, argument in field.args.items():
        named = get_named_type(argument.type)
        if isinstance(named, GraphQLInputObjectType) and (inner := among([*named.fields])):
            return {name: "{" + ", ".join(f"{key}: {literal(dump_json(it))}" for key, it in inner.items()) + "}"}
    return {}
