"""The schemas that the roles are shown. Some servers show each role only what it may read."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from graphql import GraphQLEnumType, GraphQLError, GraphQLObjectType, GraphQLSchema

from e2e_verification.discovery.graphql.selections import TypeField
from e2e_verification.documents.graphql.schemas import parse_schema


def schemas_in(answers: Iterable[str]) -> list[GraphQLSchema]:
    """Return the schemas in the answers to an introspection query, the largest first. A broken one is left out."""
    schemas = []
    for text in sorted(set(answers), key=lambda each: (-len(each), each)):
        with suppress(ValueError, TypeError, GraphQLError):
            schema = parse_schema(text)
            for each in schema.type_map.values():
                if isinstance(each, GraphQLEnumType):
                    _ = each.values  # Their names are checked only when they are first read.
            schemas += [schema] if schema.query_type else []
    return schemas


def fields_not_for_all(schemas: Sequence[GraphQLSchema]) -> set[TypeField]:
    """Return the fields that a type has in one of these schemas and lacks in another."""
    versions: dict[str, list[set[str]]] = {}
    for schema in schemas:
        for name, each in schema.type_map.items():
            if isinstance(each, GraphQLObjectType):
                versions.setdefault(name, []).append(set(each.fields))
    return {(name, field) for name, own in versions.items() for field in set.union(*own) - set.intersection(*own)}
