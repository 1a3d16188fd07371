"""The query and mutation fields of the profile's GraphQL schemas that no check touches."""

from collections.abc import Iterator

from e2e_verification.documents.graphql.queries import Operation
from e2e_verification.documents.graphql.schemas import parse_schema
from e2e_verification.documents.models.profile import Profile
from e2e_verification.documents.parse.text_files import read_text
from e2e_verification.loading.graphql import requests_of


def untouched_fields(profile: Profile) -> Iterator[str]:
    """Yield the top-level fields that no check, cleanup, login or `whoami` asks for, where there is a `schema`."""
    touched = {(each.path, field) for each in requests_of(profile) if each.graphql for field in each.graphql.operations}
    for endpoint in profile.graphql:
        if endpoint.schema_ is None:
            continue
        schema = parse_schema(read_text(endpoint.source.locate(endpoint.schema_)))
        for kind, root in (("query", schema.query_type), ("mutation", schema.mutation_type)):
            fields = (Operation(kind, name) for name in (root.fields if root else ()))
            yield from (f"{field} at {endpoint.path}" for field in fields if (endpoint.path, field) not in touched)
