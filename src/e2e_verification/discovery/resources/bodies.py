"""Reads the schemas of an OpenAPI operation: the fields that it takes, and where its answer has the object."""

from collections.abc import Iterator

from e2e_verification.discovery.crawl.parameters import is_an_id
from e2e_verification.discovery.openapi.spec import ApiOperation, Node, Spec, mapping, sequence
from e2e_verification.discovery.resources.inputs import MOST_NESTED, InputField, InputType
from e2e_verification.documents.values import Json, as_text

_CANARY_LENGTH = 24
_MOST_FIELDS, _MOST_PARTS, _WIDEST_ENVELOPE = 100, 4, 10
_TYPES = {"string": InputType.TEXT, "integer": InputType.NUMBER, "number": InputType.NUMBER, "boolean": InputType.FLAG}


def body_of(spec: Spec, operation: ApiOperation) -> tuple[str, tuple[InputField, ...]]:
    """Return the key under which a check sends an operation's body, `body` or `form`, and its fields."""
    parameters = [spec.resolve(each) for each in sequence(operation.node.get("parameters"))]
    if in_form := [each for each in parameters if each.get("in") == "formData"]:
        named = ((as_text(each.get("name")), each) for each in in_form)
        return "form", tuple(_field(spec, name, each, each.get("required") is True, 1) for name, each in named)
    content = mapping(spec.resolve(operation.node.get("requestBody")).get("content"))
    media = min(content, key=lambda name: ("json" not in name, "patch" in name, "urlencoded" not in name), default="")
    holder = mapping(content.get(media)) or next((each for each in parameters if each.get("in") == "body"), {})
    fields = _fields(spec, _whole(spec, holder.get("schema")), MOST_NESTED)
    return "form" if "form" in media else "body", tuple(fields)


def sample_answer(spec: Spec, operation: ApiOperation) -> Json:
    """Return a successful answer as the description has it, with None for each plain value."""
    return _sample(spec, spec.answer_schema(operation), MOST_NESTED + 1)


def answers_with_location(spec: Spec, operation: ApiOperation) -> bool:
    """Say whether a successful answer is described with a Location header."""
    return any(name.lower() == "location" for name in mapping(spec.success_of(operation).get("headers")))


def _sample(spec: Spec, schema: Json, depth: int) -> Json:
    node = _whole(spec, schema) if depth else {}
    if "items" in node:
        return [_sample(spec, node["items"], depth - 1)]
    if "id" in mapping(node.get("properties")):  # It is the object, and may lead on to every other.
        depth = min(depth, 2)
    fields = ((name, spec.resolve(each)) for name, each in [*mapping(node.get("properties")).items()][:_MOST_FIELDS])
    return {name: _sample(spec, each, depth - 1) for name, each in fields if not each.get("writeOnly")} or None


def _whole(spec: Spec, schema: Json, depth: int = _MOST_PARTS) -> Node:
    """Return a schema with all of its `allOf`, and with one of its alternatives: a single value before a list."""
    node = spec.resolve(schema)
    if not depth:
        return node
    options = [_whole(spec, each, depth - 1) for key in ("oneOf", "anyOf") for each in sequence(node.get(key))]
    chosen = sorted((each for each in options if each.get("type") != "null"), key=lambda each: "items" in each)[:1]
    parts = [*(_whole(spec, each, depth - 1) for each in sequence(node.get("allOf"))), *chosen, node]
    return {key: value for part in parts for key, value in part.items()} | {
        "properties": {name: each for part in parts for name, each in mapping(part.get("properties")).items()},
        "required": [name for part in parts for name in sequence(part.get("required"))],
    }


def _fields(spec: Spec, node: Node, depth: int) -> Iterator[InputField]:
    properties = [*mapping(node.get("properties")).items()][: _MOST_FIELDS if depth > 0 else 0]
    depth -= len(properties) > _WIDEST_ENVELOPE  # It is the object, and may lead on to every other.
    for name, schema in properties:
        if not (inner := _whole(spec, schema)).get("readOnly"):
            yield _field(spec, name, inner, name in sequence(node.get("required")), depth)


def _field(spec: Spec, name: str, node: Node, required: bool, depth: int) -> InputField:
    is_a_list = "items" in node
    node = _whole(spec, node["items"]) if is_a_list else node
    inner = tuple(_fields(spec, node, depth - 1))
    choices = tuple(each for each in sequence(node.get("enum")) or [node.get("const")] if each is not None)
    given = [node.get("default"), node.get("example"), *sequence(node.get("examples")), node.get("minimum") or None]
    longest, shortest = node.get("maxLength"), node.get("minLength")
    is_bounded = (isinstance(longest, int) and longest < _CANARY_LENGTH) or (
        isinstance(shortest, int) and shortest > _CANARY_LENGTH
    )
    form = as_text(node.get("format") or ("pattern" if node.get("pattern") or is_bounded else ""))
    written = next((each for each in sequence(node.get("type")) or [node.get("type")] if each != "null"), None)
    if inner or written == "object":
        kind = InputType.OBJECT
    elif written == "file" or form == "binary":
        kind = InputType.FILE
    elif choices:
        kind = InputType.CHOICE
    else:
        kind = InputType.ID if is_an_id(name) else _TYPES.get(as_text(written), InputType.OTHER)
    suggested = tuple(each for each in given if each is not None)
    return InputField(name, kind, required, is_a_list, inner, suggested, choices, form)
