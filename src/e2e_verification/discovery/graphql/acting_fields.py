"""Tells which fields of a query may change something. The guard sees only those at the top."""

import re
from collections.abc import Collection

from graphql import GraphQLInterfaceType, GraphQLObjectType, GraphQLSchema, get_named_type

from e2e_verification.drivers.acting_addresses import is_action

# An address with such a word is a page with a form. A field has no form to show.
_WRITES = re.compile(
    r"(?:create|update|upsert|insert|add|save|edit|modify|increment|decrement|register|assign|grant|upload)"
    r"(?:_|(?=[A-Z]))(?!(?i:at|by|date|time)$)"
)


def acts(name: str) -> bool:
    """Say whether a field's name says that it changes something."""
    return is_action(f"/{name}") or bool(_WRITES.match(name))


def remove_acting_fields(schema: GraphQLSchema, named_by_rules: Collection[str]) -> set[str]:
    """Take the fields that may act out of every type, and return the names of those that were query fields."""
    # Some servers offer their roots again as fields, where no rule would apply to what is in them.
    roots = (schema.query_type, schema.mutation_type, schema.subscription_type)
    removed = set()
    for owner in schema.type_map.values():
        if isinstance(owner, GraphQLObjectType | GraphQLInterfaceType) and not owner.name.startswith("__"):
            for name, field in list(owner.fields.items()):
                if acts(name) or name in named_by_rules or get_named_type(field.type) in roots:
                    del owner.fields[name]
                    removed |= {name} if owner is schema.query_type else set()
    return removed
