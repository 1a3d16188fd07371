"""Values for a query field's arguments: the profile's `vars`, else the objects that the roles were given."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from itertools import islice

from graphql import (
    GraphQLEnumType,
    GraphQLField,
    GraphQLInputObjectType,
    GraphQLInputType,
    GraphQLInt,
    get_named_type,
    is_required_argument,
    is_required_input_field,
)

from e2e_verification.discovery.crawl.parameters import MOST_ITEMS, ParameterValues, plain_name
from e2e_verification.discovery.crawl.surfaces import Offer, varied
from e2e_verification.discovery.graphql.acting_fields import acts
from e2e_verification.discovery.graphql.selections import Content, content_of
from e2e_verification.discovery.openapi.spec import Node
from e2e_verification.documents.values import Json, as_text, dump_json, literal

_PAGE_SIZE = "20"
_PAGE_ARGUMENTS = ("first", "limit")
_MOST_NESTED_INPUTS, _MOST_NESTED_OBJECTS = 3, 6
_GUESSES = {"ID": "1", "Int": "1", "Float": "1", "Boolean": "false"}
_ID_OF_TYPE = re.compile(r"(.+?)(?:Ids?|IDs?|_ids?)")
_ID = re.compile(r"(?:^|_)(?:id|pk|uuid)s?$|[a-z](?:Id|ID|Uuid)s?$")
_OTHER_IDENTIFIER = re.compile(r"slug|code|key|handle|sku|number|path|name|login|username|.+(?:_no|No|[sS]lug)")
_ONLY_PRETENDS = re.compile(r"dry|preview|simulat|test|read_?only", re.IGNORECASE)  # With `false`, it is for real.
_NUMBER = re.compile(r"0|[1-9][0-9]{0,8}")


def wanted_arguments(field: GraphQLField) -> list[str]:
    """Return the arguments that a field needs. One that takes `id` or `slug` declares neither as required."""
    required = [name for name, argument in field.args.items() if is_required_argument(argument)]
    required = [name for name in required if name != page_argument(field)]
    return required or (["id"] if "id" in field.args and not content_of(field.type).is_a_list else [])


class ArgumentFiller:
    """Remembers which objects of each type each role was given, and finds arguments among them."""

    def __init__(self, variables: Collection[str], is_secret_name: Callable[[str], bool]) -> None:
        self._is_secret_name = is_secret_name
        self._variables = {plain_name(name): name for name in variables}
        self._objects: defaultdict[str, dict[str, list[Node]]] = defaultdict(dict)  # By type, then by role.

    def learn(self, role: str, content: Content, value: Json, depth: int = _MOST_NESTED_OBJECTS) -> None:
        """Remember the objects in what a field gave to a role, and those inside them."""
        objects = content.objects_in(value)[:MOST_ITEMS]
        if objects or content.is_a_list:
            self._objects[plain_name(content.type.name)].setdefault(role, []).extend(objects)
        for name, field in content.fields.items() if depth else ():
            if inner := [each[name] for each in objects if isinstance(each.get(name), dict | list)]:
                self.learn(role, content_of(field.type), inner, depth - 1)

    def objects_of(self, type_name: str) -> dict[str, list[Node]]:
        """Return the objects of a type that each role was given."""
        return self._objects.get(plain_name(type_name), {})

    def knows(self, field: GraphQLField) -> bool:
        """Say whether a field can be asked without a guess at an id."""
        ids = (name for name in wanted_arguments(field) if _may_name_an_object(name, field))
        return all(self._variable(name, field) or self._listed(name, field) for name in ids)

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
            elif value := given or (listed[0].values[name] if listed else _guess(name, field.args[name].type)):
                for each in bindings:
                    each.values[name] = value
            else:
                return []
        if size := page_argument(field):  # A connection that declares it optional may still insist on it.
            for each in bindings:
                each.values[size] = _PAGE_SIZE
        return bindings

    def _variable(self, name: str, field: GraphQLField) -> str:
        names = (plain_name(content_of(field.type).type.name + name), plain_name(name))
        return next((f"${{{self._variables[each]}}}" for each in names if each in self._variables), "")

    def _listed(self, name: str, field: GraphQLField) -> list[ParameterValues]:
        content, wanted, spelling = content_of(field.type), field.args[name].type, "%s"
        type_name, key = content.type.name, name
        if by_id := _id_inside(name, field):
            key, wanted, spelling = "id", by_id, "{id: %s}"
        elif (of_type := _ID_OF_TYPE.fullmatch(name)) and (content.is_a_list or name not in content.fields):
            type_name, key = of_type[1], "id"
        # The value goes into a file that is committed, so it must be no more than the name of an object.
        if not (_ID.search(key) or (_OTHER_IDENTIFIER.fullmatch(key) and not self._is_secret_name(type_name))):
            return []
        by_role = {
            role: dict.fromkeys(spelling % value for each in objects if (value := spelled(each.get(key), wanted)))
            for role, objects in self._objects[plain_name(type_name)].items()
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


def page_argument(field: GraphQLField) -> str:
    """Return the argument that says how many objects a field gives; empty if it has none."""
    sizes = (name for name in _PAGE_ARGUMENTS if name in field.args)
    return next((name for name in sizes if get_named_type(field.args[name].type) is GraphQLInt), "")


def _id_inside(name: str, field: GraphQLField) -> GraphQLInputType | None:
    """Return the type of the id in an argument that picks one object, as `where: {id: 7}` does."""
    named = get_named_type(field.args[name].type)
    if not isinstance(named, GraphQLInputObjectType) or "id" not in named.fields or content_of(field.type).is_a_list:
        return None
    is_enough = not any(is_required_input_field(each) for key, each in named.fields.items() if key != "id")
    return named.fields["id"].type if is_enough else None


def _may_name_an_object(name: str, field: GraphQLField) -> bool:
    return bool(_ID.search(name) or _OTHER_IDENTIFIER.fullmatch(name) or _id_inside(name, field))


def spelled(value: Json, wanted: GraphQLInputType) -> str:
    """Return the name of an object as a query writes it for this type; empty if it is none, or does not fit."""
    if value is None or isinstance(value, dict | list):
        return ""
    named, text = get_named_type(wanted), as_text(value)
    if isinstance(named, GraphQLEnumType):
        return text if text in named.values else ""
    if named.name in ("ID", "Int") and _NUMBER.fullmatch(text):
        return text
    if not text.isprintable() or " " in text:  # Several words may be a person's name.
        return ""
    return literal(dump_json(text if named.name in ("ID", "String") else value))


def _guess(name: str, wanted: GraphQLInputType, depth: int = _MOST_NESTED_INPUTS) -> str:
    named = get_named_type(wanted)  # One value stands for a list of one.
    if isinstance(named, GraphQLEnumType):
        return next((each for each in named.values if not acts(f"{each.lower()}_")), "")
    if not (isinstance(named, GraphQLInputObjectType) and depth):
        return "" if named.name == "Boolean" and _ONLY_PRETENDS.match(name) else _GUESSES.get(named.name, "")
    values = []
    for key, each in named.fields.items():
        if is_required_input_field(each):
            if not (value := _guess(key, each.type, depth - 1)):
                return ""
            values.append(f"{key}: {value}")
    return "{" + ", ".join(values) + "}"
