"""Gives each `graphql` request its text and its endpoint, and checks the text against the endpoint's schema."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from e2e_verification.documents.errors import DocumentError, suggest
from e2e_verification.documents.graphql.queries import operation_names, operations_of, with_stand_ins
from e2e_verification.documents.graphql.schemas import misfits, parse_schema
from e2e_verification.documents.models.actions import Action
from e2e_verification.documents.models.logins import ApiLogin
from e2e_verification.documents.models.profile import GraphqlEndpoint, Profile
from e2e_verification.documents.models.request.graphql import GraphqlQuery
from e2e_verification.documents.parse.text_files import read_text
from e2e_verification.loading.traversal import Diagnostics, every_check

if TYPE_CHECKING:
    from graphql import GraphQLSchema


def requests_of(profile: Profile) -> Iterator[Action | ApiLogin]:
    """Yield everything in a profile that may have `graphql`."""
    for placed in every_check(profile):
        yield from (placed.check, *placed.check.further_actions.values())
    yield from (role.whoami for role in profile.roles if role.whoami)
    yield from (entry.seen_at for entry in profile.private if entry.seen_at)
    for _, login in profile.logins:
        yield from filter(None, (login.whoami, login.logout))
        if isinstance(login, ApiLogin):
            yield login
            yield from login.before


def bind_graphql(
    profile: Profile,
    requests: Iterable[Action | ApiLogin],
    diagnostics: Diagnostics,
    read: Callable[[Path], str] = read_text,
) -> None:
    """Complete each of these requests that has `graphql`, and report those that could not be sent."""
    binder = _Binder(profile, diagnostics, read)
    for request in requests:
        if request.graphql and diagnostics.intact(request):
            binder.bind(request, request.graphql)


class _Binder:
    """Knows a profile's endpoints and their schemas."""

    def __init__(self, profile: Profile, diagnostics: Diagnostics, read: Callable[[Path], str]) -> None:
        self._endpoints = {each.path: each for each in profile.graphql}
        self._diagnostics, self._read = diagnostics, read
        self._schemas = {each.path: self._schema_of(each) for each in profile.graphql}

    def _schema_of(self, endpoint: GraphqlEndpoint) -> "GraphQLSchema | None":
        if endpoint.schema_ is None or not self._diagnostics.intact(endpoint):
            return None
        try:
            return parse_schema(self._read(endpoint.source.locate(endpoint.schema_)))
        except DocumentError as error:
            self._diagnostics.errors += error.problems
        except ValueError as error:
            wording = f"{endpoint.schema_} is neither SDL nor the answer to an introspection query: {error}"
            self._diagnostics.error(endpoint, wording, "schema")
        return None

    def bind(self, request: Action | ApiLogin, query: GraphqlQuery) -> None:
        endpoint = self._endpoint_of(request, request.endpoint or query.endpoint)
        try:
            text = self._read(request.source.locate(query.file)) if query.file else query.query or ""
        except DocumentError as error:
            self._diagnostics.error(request, f"{query.file} {error.problems[0].message}", "graphql", "file")
            return
        request.bind_graphql(text, *((endpoint.path, endpoint.base) if endpoint else ("", "api")))
        for fault in _faults_of(with_stand_ins(text), query, self._schemas.get(endpoint.path) if endpoint else None):
            self._diagnostics.error(request, f"{query.file} {fault}" if query.file else fault, "graphql")

    def _endpoint_of(self, request: Action | ApiLogin, path: str | None) -> GraphqlEndpoint | None:
        endpoints, listed = self._endpoints, ", ".join(self._endpoints)
        if path in endpoints or (path is None and len(endpoints) == 1):
            return endpoints[path or next(iter(endpoints))]
        if not endpoints:
            message = f"has no endpoint to go to; give the profile `graphql: [{{path: {path or '/graphql'}}}]`"
        elif path is None:
            message = f"needs `endpoint`, since the profile has several: {listed}"
        else:
            message = f"'{path}' is not under the profile's `graphql`{suggest(path, endpoints) or ': ' + listed}"
        if self._diagnostics.complete("graphql"):
            self._diagnostics.error(request, message, "endpoint" if request.endpoint else "graphql")
        return None


def _faults_of(text: str, query: GraphqlQuery, schema: "GraphQLSchema | None") -> Iterator[str]:
    try:
        operations = operations_of(text, query.operation_name)
    except ValueError as error:
        yield f"is no GraphQL: {error}"
        return
    names = operation_names(text)
    if query.operation_name not in names and (query.operation_name or len(names) > 1):
        yield f"needs an `operation_name` that is one of its operations: {', '.join(filter(None, names))}"
    elif any(each.kind == "subscription" for each in operations):
        yield "is a subscription, which has no single answer to check"
    elif schema:
        yield from (f"does not fit the endpoint's `schema`: {each}" for each in misfits(text, schema))
