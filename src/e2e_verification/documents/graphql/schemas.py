"""A GraphQL schema, as its definition language or as the answer to an introspection query."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING

from e2e_verification.documents.graphql.queries import STAND_IN, parse_query

if TYPE_CHECKING:
    from graphql import GraphQLSchema


def parse_schema(text: str) -> "GraphQLSchema":
    """Parse a schema in either form, or raise ValueError."""
    from graphql import GraphQLError, build_client_schema, build_schema

    try:
        if not text.lstrip().startswith("{"):
            return build_schema(text, assume_valid=True)  # Servers leave their own directives undeclared.
        answer = json.loads(text)
        return build_client_schema(answer.get("data", answer), assume_valid=True)
    except GraphQLError as error:
        raise ValueError(error.message + (f" (line {error.locations[0].line})" if error.locations else "")) from None
    except (TypeError, KeyError, AttributeError, RecursionError) as error:
        raise ValueError(str(error)[:200]) from None


def misfits(query: str, schema: "GraphQLSchema") -> Iterator[str]:
    """Yield each way in which a query, with stand-ins for its substitutions, does not fit the schema."""
    from graphql import validate

    try:
        errors = validate(schema, parse_query(query))
    except (TypeError, AttributeError):  # The library trusts the schema, since it was built without validation.
        yield "the schema itself is not valid; save it from the server again"
        return
    for error in errors:
        if STAND_IN not in error.message:
            yield error.message + (f" (line {error.locations[0].line} of the query)" if error.locations else "")
