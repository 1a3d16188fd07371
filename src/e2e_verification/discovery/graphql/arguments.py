"""Values for a query field's arguments: the profile's `vars`, else the objects that the roles were given."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import islice

from graphql import (
    GraphQLEnumType,
    GraphQLField,
    GraphQLInputObjectType,
    GraphQLInputType,
    get_named_type,
    is_required_argument,
    is_required_input_field,
)

from e2e_verification.discovery.crawl.parameters import MOST_ITEMS, ParameterValues
from e2e_verification.discovery.crawl.surfaces import Offer, varied
from e2e_verification.discovery.graphql.selections import Content, content_of
from e2e_verification.documents.values import Json, as_text, dump_json, literal

_PAGE_SIZE = "20"
_MOST_NESTED_INPUTS = 3
_GUESSES = {"ID": "1", "Int": "1", "Float": "1", "Boolean": "false"}
_ID_OF_TYPE = re.compile(r"(.+?)(?:Ids?|IDs?|_ids?)")
_NUMBER = re.compile(r"0|[1-9][0-9]{0,8}")

Node = dict[str, Json]


def wanted_arguments(field: GraphQLField) -> list[str]:
    """Return the arguments that a field needs. One that takes `id` or `slug` declares neither as required."""
    required = [name for name, argument in field.args.items() if is_required_argument(argument)]
    return required or (["id"] if "id" in field.args and not content_of(field.type).is_a_list else [])


class ArgumentFiller:
    """Remembers which objects of each type each role was given, and finds arguments among them."""

    def __init__(self, variables: Collection[str]) -> None:
        self._variables = {_plain(name): name for name in variables}
        self._objects: defaultdict[str, dict[str, list[Node]]] = defaultdict(dict)  # By type, then by role.

    def learn(self, role: str, content: Content, value: Json) -> None:
        """Remember the objects in what a field gave to a role, and those inside them."""
        objects = content.objects_in(value)[:MOST_ITEMS]
        if objects or content.is_a_list:
            self._objects[_plain(content.type.name)].setdefault(role, []).extend(objects)
        for name, field in content.fields.items():
            if inner := [each[name] for each in objects if isinstance(each.get(name), dict | list)]:
                self.learn(role, content_of(field.type), inner)

    def knows(self, field: GraphQLField) -> bool:
        """Say whether a field can be asked without a guess at an id."""
        return all(self._variable(name, field) or self._listed(name, field) for name in wanted_arguments(field))

    def bindings(self, field: GraphQLField) -> list[ParameterValues]:
        """Return the sets of arguments with which a field can be tried, as a query spells them."""
        bindings = [ParameterValues({})]
        for name in wanted_arguments(field):
            given = self._variable(name, field)
            listed = [] if given else self._listed(name, field)
            if listed and not bindings[0].shown_to:  # The first object decides whose the sample is.
                for each in listed:
                    each.values = bindings[0].values | each.values
                bindings = listed
            elif value := given or (listed[0].values[name] if listed else _guess(field.args[name].type)):
                for each in bindings:
                    each.values[name] = value
            else:
                return []
        if "first" in field.args:  # A connection that declares it optional may still insist on it.
            for each in bindings:
                each.values["first"] = _PAGE_SIZE
        return bindings

    def _variable(self, name: str, field: GraphQLField) -> str:
        names = (_plain(content_of(field.type).type.name + name), _plain(name))
        return next((f"${{{self._variables[each]}}}" for each in names if each in self._variables), "")

    def _listed(self, name: str, field: GraphQLField) -> list[ParameterValues]:
        of_type = _ID_OF_TYPE.fullmatch(name)
        type_name, key = (of_type[1], "id") if of_type else (content_of(field.type).type.name, name)
        by_role = {
            role: dict.fromkeys(filter(None, (_spelled(each.get(key), field.args[name].type) for each in objects)))
            for role, objects in self._objects[_plain(type_name)].items()
        }
        longest = max(map(len, by_role.values()), default=0)
        whole = {role for role, values in by_role.items() if len(values) < longest}
        bindings: dict[str, ParameterValues] = {}
        for role, values in by_role.items():
            for value in islice(values, MOST_ITEMS):
                binding = bindings.setdefault(value, ParameterValues({name: value}))
                binding.absorb(Offer(shown_to={role}, passed_over=set(by_role), withheld_from=whole))
        return varied(bindings.values())


def call_text(name: str, arguments: Iterable[tuple[str, str]]) -> str:
    """Write a field with its arguments: `order(id: 7)`."""
    listed = ", ".join(f"{key}: {value}" for key, value in arguments)
    return f"{name}({listed})" if listed else name


def _spelled(value: Json, wanted: GraphQLInputType) -> str:
    if value is None or isinstance(value, dict | list):
        return ""
    named, text = get_named_type(wanted), as_text(value)
    if isinstance(named, GraphQLEnumType):
        return text if text in named.values else ""
    if named.name in ("ID", "Int") and _NUMBER.fullmatch(text):
        return text
    return literal(dump_json(text if named.name in ("ID", "String") else value)) if text.isprintable() else ""


def _guess(wanted: GraphQLInputType, depth: int = _MOST_NESTED_INPUTS) -> str:
    named = get_named_type(wanted)  # One value stands for a list of one.
    if isinstance(named, GraphQLEnumType):
        return next(iter(named.values), "")
    if not (isinstance(named, GraphQLInputObjectType) and depth):
        return _GUESSES.get(named.name, "")
    values = {
        name: _guess(each.type, depth - 1) for name, each in named.fields.items() if is_required_input_field(each)
    }
    return "{" + ", ".join(f"{name}: {value}" for name, value in values.items()) + "}" if all(values.values()) else ""


def _plain(name: str) -> str:
    return name.replace("_", "").lower()
