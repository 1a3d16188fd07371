"""Tries every query field of a GraphQL endpoint as every role, and then the fields inside that differ between roles."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from graphql import GraphQLField, GraphQLSchema, get_introspection_query

from e2e_verification.discovery.crawl.crawler import Crawler
from e2e_verification.discovery.crawl.parameters import json_of
from e2e_verification.discovery.crawl.surfaces import Cell, Offer, Sample, Surface, SurfaceKind
from e2e_verification.discovery.graphql.acting_fields import acts, remove_acting_fields
from e2e_verification.discovery.graphql.arguments import ArgumentFiller, call_text, wanted_arguments
from e2e_verification.discovery.graphql.introspection import fields_not_for_all, schemas_in
from e2e_verification.discovery.graphql.nulls import null_for_some
from e2e_verification.discovery.graphql.page_queries import PageQuery, queries_in
from e2e_verification.discovery.graphql.selections import (
    ERROR_HOLDERS,
    Content,
    FieldPath,
    TypeField,
    content_of,
    in_answer,
    selection_text,
)
from e2e_verification.documents.graphql.queries import with_stand_ins
from e2e_verification.documents.graphql.schemas import misfits, parse_schema
from e2e_verification.documents.models.profile import GraphqlEndpoint
from e2e_verification.documents.parse.text_files import read_text
from e2e_verification.documents.risk import Risk
from e2e_verification.documents.values import Json
from e2e_verification.expect.graphql import GraphqlAnswer, read_answer

# For one object. An error in a field that may not be null hides the others, which are then asked for again.
_MOST_WIDE_QUERIES = 4
_BATCH = 50  # Objects between two looks at the clock.
_NO_OBJECT = Cell("unknown", detail="its list is empty, so nothing shows whether it may read this field")
_NO_SCHEMA = (
    "no role gets a usable schema from {path}, so only the queries that pages send there were tried; "
    "give that endpoint a `schema` file"
)


@dataclass(frozen=True)
class QueryCall:
    """One query field with one set of arguments."""

    surface: Surface
    sample: Sample
    name: str
    call: str  # The name with the arguments.
    content: Content

    def text(self, paths: Sequence[FieldPath]) -> str:
        """Return the query that selects these paths of the field."""
        return selection_text((self.call, *path) for path in paths)


@dataclass(frozen=True)
class _InnerField:
    """A field of an object that some roles seem to get and others not."""

    asked: QueryCall
    path: FieldPath  # From the object.
    selected: list[FieldPath]  # The same, as far as a leaf.


class QuerySearch:
    """Adds the queries of one endpoint to a crawl's surfaces, with what each role gets. It sends no mutation."""

    def __init__(self, crawler: Crawler, endpoint: GraphqlEndpoint) -> None:
        self._crawler, self._endpoint = crawler, endpoint
        profile = crawler.target.profile
        self._filler = ArgumentFiller(profile.vars, crawler.target.redactor.is_secret_name)
        self._named_by_rules = {
            name for rule in profile.risks if rule.risk is not Risk.READ_ONLY for name in rule.operation
        }
        self._keys: dict[str, Json] = {"endpoint": endpoint.path} if len(profile.graphql) > 1 else {}
        self._keys |= {"session": "browser"} if crawler.logins.api_by_browser else {}
        self.fields: dict[str, tuple[GraphQLField, GraphQLSchema]] = {}  # The query fields that are safe to ask for.
        self._surfaces: dict[str, Surface] = {}  # By query field.
        self.unanswered: dict[str, None] = {}  # Why queries that belong to no sample got no answer.
        self._inner: dict[TypeField, _InnerField] = {}
        self._not_for_all: set[TypeField] = set()  # The schema that some role is shown lacks them.
        self._schema_texts: dict[str, str] = {}  # By role.

    @property
    def endpoint(self) -> GraphqlEndpoint:
        return self._endpoint

    @property
    def keys(self) -> dict[str, Json]:
        """What a check at this endpoint needs beside its query."""
        return self._keys

    async def try_schema(self) -> None:
        """Try the fields of the endpoint's schema: those without arguments first, since they give the others' ids."""
        schemas = await self._schemas()
        for schema in schemas:
            for name in remove_acting_fields(schema, self._named_by_rules):
                self._leave_alone(name)
            for name, field in schema.query_type.fields.items() if schema.query_type else ():
                self.fields.setdefault(name, (field, schema))
        self._not_for_all, waiting = fields_not_for_all(schemas), dict(self.fields)
        while waiting:
            names = [name for name, (field, _) in waiting.items() if self._filler.knows(field)] or list(waiting)
            asked = [each for name in names for each in self._samples_of(name, *waiting.pop(name))]
            await self._try([each.sample for each in asked])
            objects = [each for each in asked if each.content.fields]
            for start in range(0, len(objects), _BATCH):
                await asyncio.gather(*map(self._look_inside, objects[start : start + _BATCH]))
        await self._try_inner_fields()

    def whole_schemas(self) -> dict[str, GraphQLSchema]:
        """Return each role's schema with its mutations, which the search itself takes out. Equal ones are one."""
        parsed = {text: schemas_in([text]) for text in set(self._schema_texts.values())}
        return {role: parsed[text][0] for role, text in self._schema_texts.items() if parsed[text]}

    def objects_of(self, type_name: str) -> dict[str, list[dict[str, Json]]]:
        """Return the objects of a type that each role was given."""
        return self._filler.objects_of(type_name)

    async def try_page_queries(self) -> None:
        """Try what the pages have asked for, where the schema has given no query that anybody gets through with."""
        scope, found = self._crawler.url_scope, dict[str, PageQuery]()
        for request in self._crawler.page_requests:
            for query in queries_in(request) if scope.endpoint_at(request.url) is self._endpoint else ():
                known = self._surfaces.get(query.name)
                is_new = not (known and any(each.roles("through") for each in known.tried))
                if acts(query.name) or query.name in self._named_by_rules:
                    self._leave_alone(query.name)
                elif (
                    is_new
                    and not query.name.startswith("__")
                    and scope.may_be_written(f"{query.text}{query.variables}")
                ):
                    found.setdefault(query.name, query)
        samples = []
        for query in found.values():
            sample = Sample(query.text, keys=self._keys | ({"variables": query.variables} if query.variables else {}))
            self._surface_of(query.name, query.arguments).samples[query.text] = sample
            samples.append(sample)
        await self._try(samples)

    def _leave_alone(self, name: str) -> None:
        self._crawler.catalogue.left_alone.add(f"{SurfaceKind.QUERY} {self._endpoint.path} {name}")

    async def _schemas(self) -> list[GraphQLSchema]:
        """Return the profile's schema, or else each that a role is shown, the largest first."""
        if self._endpoint.schema_:
            text = read_text(self._endpoint.source.locate(self._endpoint.schema_))
            self._schema_texts = dict.fromkeys(self._crawler.target.roles, text)
            return [parse_schema(text)]
        cells = await self._ask(get_introspection_query(descriptions=False), list(self._crawler.target.roles))
        self._schema_texts = {role: cell.text for role, cell in cells.items() if cell.outcome == "through"}
        schemas = schemas_in(self._schema_texts.values())
        if not schemas:
            self._crawler.note(_NO_SCHEMA.format(path=self._endpoint.path))
        return schemas

    def _surface_of(self, name: str, arguments: Sequence[str]) -> Surface:
        if name not in self._surfaces:
            parameters = "(" + ", ".join(f"{{{each}}}" for each in arguments) + ")" if arguments else ""
            template = f"{self._endpoint.path} {name}{parameters}"
            self._surfaces[name] = self._declare(template, (name,))
        return self._surfaces[name]

    def _declare(self, template: str, fields: FieldPath) -> Surface:
        surface = self._crawler.catalogue.declare(SurfaceKind.QUERY, template)
        surface.endpoint, surface.fields = self._endpoint.path, fields
        return surface

    def _samples_of(self, name: str, field: GraphQLField, schema: GraphQLSchema) -> Iterator[QueryCall]:
        surface, content = self._surface_of(name, wanted_arguments(field)), content_of(field.type)
        for binding in self._filler.bindings(field):
            call = call_text(name, binding.values.items())
            text = selection_text((call, *path) for path in content.least(self._not_for_all))
            fits = not any(misfits(with_stand_ins(text), schema))
            if (
                fits
                and self._crawler.url_scope.may_be_written(text)
                and (sample := self._offer(surface, text, binding))
            ):
                yield QueryCall(surface, sample, name, call, content)

    def _offer(self, surface: Surface, text: str, offer: Offer) -> Sample | None:
        if sample := surface.offer(text, offer):
            sample.keys = self._keys
        return sample

    async def _try(self, samples: Sequence[Sample], roles: Sequence[str] = ()) -> None:
        prober, roles = self._crawler.prober, roles or list(self._crawler.target.roles)
        rows = [prober.row_of({"graphql": each.address, **each.keys, "allow": [*roles]}) for each in samples]
        for sample, cells in zip(samples, await prober.look("GraphQL", rows, self._crawler.in_time), strict=False):
            sample.cells = cells

    async def _ask(self, text: str, roles: list[str]) -> dict[str, Cell]:
        prober = self._crawler.prober
        row = prober.row_of({"graphql": text, **self._keys, "allow": [*roles]})
        cells = await prober.glance(row) if self._crawler.in_time() else {}
        self.unanswered |= {cell.no_answer: None for cell in cells.values() if cell.no_answer}
        return cells

    async def _look_inside(self, asked: QueryCall) -> None:
        """Ask those who get a field for all that is in it, to learn ids and to see what some of them lack."""
        content, roles = asked.content, asked.sample.roles("through")
        paths, depth = self._widest(content), len(in_answer(content.path))
        for role in roles:
            self._filler.learn(role, content, value_in_answer(asked.sample.cells[role], asked.name))
        for name in content.fields if roles else ():
            if not self._is_for_all(content, name):
                self._note_inner_field(asked, (name,))
        for _ in range(_MOST_WIDE_QUERIES if roles else 0):
            cells = await self._ask(asked.text(paths), roles)
            answers = {role: _answer_of(cell) for role, cell in cells.items()}
            values = {role: _value_of(answer, asked.name) for role, answer in answers.items()}
            for role, value in values.items():
                self._filler.learn(role, content, value)
            failed = [{path[1 + depth :] for path in _failed_paths(each)} - {()} for each in answers.values()]
            anywhere = set[FieldPath]().union(*failed)
            objects = [content.objects_in(value) for value in values.values()]
            for_some = {each for each in anywhere if not all(each in own for own in failed)}
            for path in sorted(for_some | null_for_some(objects)):
                self._note_inner_field(asked, path)
            if not any(each.errors for each in answers.values()):
                return
            rest = [path for path in paths if not any(_starts(in_answer(path)[depth:], each) for each in anywhere)]
            if not anywhere:  # The query may be too large or too deep for this server.
                rest = [(*content.path, leaf) for leaf in content.leaves if self._is_for_all(content, leaf)]
            if not rest or rest == paths:
                return
            paths = rest

    def _widest(self, content: Content) -> list[FieldPath]:
        return list(content.most())

    def _is_for_all(self, content: Content, name: str) -> bool:
        return (content.type.name, name) not in self._not_for_all

    def _note_inner_field(self, asked: QueryCall, path: FieldPath) -> None:
        content, selected, owner = asked.content, tuple[str, ...](), ("", "")
        for name in path:
            if name not in content.fields:  # It is a part of an envelope.
                break
            selected += (*content.path, name)
            owner, content = (content.type.name, name), content_of(content.fields[name].type)
            if content.is_a_list:
                break
        least = [(*selected, *each) for each in content.least(self._not_for_all)]
        found = _InnerField(asked, in_answer(selected)[len(in_answer(asked.content.path)) :], least)
        if owner[1] in ERROR_HOLDERS:  # It is the refused roles who get this one.
            return
        if selected:  # A field has one resolver however it is reached, so it gets one row, by the plainest way.
            self._inner[owner] = min(self._inner.get(owner, found), found, key=_plainness)

    async def _try_inner_fields(self) -> None:
        tried = []
        for each in self._inner.values():
            asked = each.asked
            surface = self._declare(".".join((asked.surface.template, *each.path)), (asked.name, *each.path))
            if sample := self._offer(surface, asked.text(each.selected), Offer()):
                tried.append((surface, sample, asked))
        await self._try([sample for _, sample, _ in tried])
        for surface, sample, asked in tried:
            compared = {*asked.sample.roles("through")}
            for role in sample.roles("through") if asked.content.is_a_list else ():
                if not asked.content.objects_in(value_in_answer(sample.cells[role], asked.name)):
                    sample.cells[role], compared = _NO_OBJECT, compared - {role}
            if not sample.roles("through") or compared <= {*sample.roles("through")}:
                self._crawler.catalogue.forget(surface)


def _plainness(field: _InnerField) -> tuple[bool, int, int, str, str]:
    asked = field.asked
    return asked.content.is_a_list, len(field.selected[0]), len(asked.name), asked.name, asked.call


def value_in_answer(cell: Cell, name: str) -> Json:
    """Return what an answer gives for a top-level field."""
    return _value_of(_answer_of(cell), name)


def _answer_of(cell: Cell) -> GraphqlAnswer:
    return read_answer(json_of(cell)) or GraphqlAnswer(None, [None], was_executed=False)


def _value_of(answer: GraphqlAnswer, name: str) -> Json:
    return answer.data.get(name) if isinstance(answer.data, dict) else None


def _failed_paths(answer: GraphqlAnswer) -> Iterator[FieldPath]:
    for error in answer.errors:
        if isinstance(error, dict) and isinstance(path := error.get("path"), list):
            yield tuple(name for name in path if isinstance(name, str))


def _starts(path: FieldPath, start: FieldPath) -> bool:
    return path[: len(start)] == start
