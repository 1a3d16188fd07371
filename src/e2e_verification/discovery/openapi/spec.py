"""The operations of an OpenAPI 3.0, OpenAPI 3.1 or Swagger 2 document. `$ref`s may lead to local files."""

import posixpath
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from e2e_verification.discovery.templates import PARAMETER
from e2e_verification.documents.errors import DocumentError, fatal_error
from e2e_verification.documents.models.profile import Profile
from e2e_verification.documents.parse.text_files import read_text
from e2e_verification.documents.parse.tree import parse_file, parse_text
from e2e_verification.documents.values import Json, as_text, parse_json
from e2e_verification.drivers.urls import is_absolute

Node = dict[str, Json]

_METHODS = ("get", "head", "post", "put", "patch", "delete", "options")
_LONGEST_CHAIN = 20


def mapping(value: Json) -> Node:
    """Return a value if it is a mapping, and an empty one otherwise."""
    return value if isinstance(value, dict) else {}


def sequence(value: Json) -> list[Json]:
    """Return a value if it is a list, and an empty one otherwise."""
    return value if isinstance(value, list) else []


@dataclass(frozen=True, slots=True)
class Parameter:
    """One parameter of an OpenAPI operation."""

    name: str
    place: str  # `path`, `query`, ...
    required: bool
    numeric: bool
    examples: list[str]
    pattern: str = ""  # A regular expression for what it takes, if a route gives one.
    is_typed: bool = True  # If not, as in most routes, `numeric` being false says nothing.


@dataclass(frozen=True, slots=True)
class ApiOperation:
    """One operation of an OpenAPI description."""

    method: str
    path: str
    server: str  # The path of the server's URL, without a closing slash.
    operation_id: str
    parameters: list[Parameter]
    public: bool  # The document says that it needs no credentials.
    node: Node = field(repr=False)
    own_server: bool = False  # Its `servers` differ from the document's.
    other_host: bool = False

    def is_under(self, base_path: str) -> bool:
        """Return whether a base leads to it, which one with a server of its own may not."""
        inside = (self.server + self.path).startswith(base_path.rstrip("/") + "/")
        return not self.own_server or (inside and not self.other_host)

    def under(self, base_path: str) -> str:
        """Return the path to append to a base. A base outside the document's server stands in for that server."""
        whole, base = self.server + self.path, base_path.rstrip("/")
        return whole.removeprefix(base) if whole.startswith(base + "/") else self.path


@dataclass
class Spec:
    """An OpenAPI 3 or Swagger 2 description."""

    root: Node
    text: str
    file: Path | None = None  # A description that was fetched may name no local file.
    _others: dict[Path, Json] = field(default_factory=dict)
    by_role: dict[str, "Spec"] = field(default_factory=dict)  # Of one that was fetched: what each role was given.

    def resolve(self, value: Json) -> Node:
        """Follow local references to the node that they name."""
        node = mapping(value)
        for _ in range(_LONGEST_CHAIN):
            reference = node.get("$ref")
            if not isinstance(reference, str):
                return node
            node = self._pointed_at(reference)
        return {}

    def _pointed_at(self, reference: str) -> Node:
        name, _, pointer = reference.partition("#")
        found: Json = self._document(unquote(name)) if name else self.root if pointer.startswith("/") else None
        for step in unquote(pointer).split("/")[1:]:
            keyed = {str(at): each for at, each in enumerate(found)} if isinstance(found, list) else mapping(found)
            found = keyed.get(step.replace("~1", "/").replace("~0", "~"))
        return mapping(found)

    def _document(self, name: str) -> Json:
        if self.file is None or ":" in name or name.startswith(("/", "\\")):
            return None
        path = self.file.parent / posixpath.normpath(name)
        if path not in self._others:
            self._others[path] = None
            with suppress(DocumentError, OSError):
                if path.is_file():
                    self._others[path] = _rebased(parse_file(path).value, name)
        return self._others[path]

    @cached_property
    def server(self) -> str:
        return self._server_of(self.root)[1] or as_text(self.root.get("basePath") or "").rstrip("/")

    def _server_of(self, node: Node) -> tuple[str, str]:
        """Return the host and the path of a node's first server."""
        server = mapping(next(iter(sequence(node.get("servers"))), None))
        variables = mapping(server.get("variables"))
        url = PARAMETER.sub(
            lambda found: as_text(mapping(variables.get(found[1])).get("default", "")), as_text(server.get("url") or "")
        )
        with suppress(ValueError):
            return urlsplit(url).netloc, ("/" + urlsplit(url).path.strip("./")).rstrip("/")
        return "", ""

    @property
    def _paths(self) -> Node:
        return {path: item for path, item in mapping(self.root.get("paths")).items() if path.startswith("/")}

    @property
    def lost_paths(self) -> list[str]:
        """Paths that are described, wholly or for one method, behind a `$ref` that leads nowhere."""
        return [
            path
            for path, item in self._paths.items()
            if any(map(self._is_lost, [item, *map(self.resolve(item).get, _METHODS)]))
        ]

    def _is_lost(self, value: Json) -> bool:
        return "$ref" in mapping(value) and not self.resolve(value)

    @property
    def spans_files(self) -> bool:
        """Whether its operations refer to other local files, so that a copy of it alone would lose them."""
        return bool(self.operations and self._others)

    @cached_property
    def operations(self) -> list[ApiOperation]:
        items = {path: self.resolve(item) for path, item in self._paths.items()}
        return [
            self._operation(method, path, item)
            for path, item in items.items()
            for method in item
            if method in _METHODS and isinstance(item[method], dict) and not self._is_lost(item[method])
        ]

    def _operation(self, method: str, path: str, item: Node) -> ApiOperation:
        node = self.resolve(item[method]) | mapping(item[method])
        usual_host = self._server_of(self.root)[0]
        owner = next((each for each in (node, item) if each.get("servers")), None)
        host, server = self._server_of(owner) if owner else ("", self.server)
        other_host = host not in ("", usual_host)
        written = [self.resolve(each) for owner in (item, node) for each in sequence(owner.get("parameters"))]
        parameters = {(each.name, each.place): each for each in map(self._parameter, written)}
        security = node.get("security", self.root.get("security"))
        return ApiOperation(
            method.upper(),
            path,
            server,
            as_text(node.get("operationId") or ""),
            list(parameters.values()),
            security == [] or {} in sequence(security),
            node,
            other_host or server != self.server,
            other_host,
        )

    def _parameter(self, node: Node) -> Parameter:
        schema = self.resolve(node.get("schema")) or node
        named = [self.resolve(each).get("value") for each in mapping(node.get("examples")).values()]
        values = [node.get("example"), node.get("x-example"), *named, schema.get("example")]
        values += [*sequence(schema.get("examples")), schema.get("default"), *sequence(schema.get("enum"))]
        examples = [
            as_text(value) for value in values if value not in (None, "") and not isinstance(value, list | dict)
        ]
        choices = [schema, *(self.resolve(each) for key in ("anyOf", "oneOf") for each in sequence(schema.get(key)))]
        kinds = [kind for each in choices for kind in sequence(each.get("type")) or [each.get("type")]]
        return Parameter(
            as_text(node.get("name") or ""),
            as_text(node.get("in") or ""),
            node.get("required") is True,
            any(kind in ("integer", "number") for kind in kinds),
            list(dict.fromkeys(examples)),
        )

    @property
    def security_schemes(self) -> list[Node]:
        written = self.root.get("securityDefinitions") or mapping(self.root.get("components")).get("securitySchemes")
        return [self.resolve(each) for each in mapping(written).values()]

    def request_fields(self, operation: ApiOperation) -> tuple[list[str], bool]:
        """Return the fields of a request's body, and whether they are sent as a form."""
        if in_form := [each.name for each in operation.parameters if each.place == "formData"]:
            return in_form, True
        content = mapping(self.resolve(operation.node.get("requestBody")).get("content"))
        media = next((name for name in content if "json" in name), next(iter(content), ""))
        written = (self.resolve(each) for each in sequence(operation.node.get("parameters")))
        holder = mapping(content.get(media)) or next((each for each in written if each.get("in") == "body"), {})
        return list(self._fields(holder.get("schema"), depth=1)), "form" in media

    def success_of(self, operation: ApiOperation) -> Node:
        """Return an operation's first successful response."""
        answers = mapping(operation.node.get("responses"))
        return self.resolve(next((each for status, each in answers.items() if status.startswith("2")), None))

    def answer_schema(self, operation: ApiOperation) -> Json:
        """Return the schema of that response's body."""
        answer = self.success_of(operation)
        return mapping(next(iter(mapping(answer.get("content")).values()), answer)).get("schema")

    def answer_fields(self, operation: ApiOperation) -> list[str]:
        """Return the dotted names of the fields in a successful response."""
        return list(self._fields(self.answer_schema(operation), depth=3))

    def _fields(self, schema: Json, depth: int) -> Iterator[str]:
        if not depth:
            return
        node = self.resolve(schema)
        for part in (node, *map(self.resolve, sequence(node.get("allOf")))):
            for name, inner in list(mapping(part.get("properties")).items())[:50]:
                yield name
                yield from (f"{name}.{each}" for each in self._fields(inner, depth - 1))


def _rebased(value: Json, name: str) -> Json:
    """Return the content of the file `name`, with its references written as the main document would write them."""
    if isinstance(value, list):
        return [_rebased(item, name) for item in value]
    if not isinstance(value, dict):
        return value
    node = {key: _rebased(item, name) for key, item in value.items()}
    if isinstance(reference := node.get("$ref"), str):
        prefix = name if reference.startswith("#") else posixpath.join(posixpath.dirname(name), "")
        node["$ref"] = quote(prefix) + reference
    return node


def parse_spec(text: str, name: str, file: Path | None = None) -> Spec:
    """Parse an OpenAPI description from JSON or YAML text."""
    root: Json = None
    with suppress(ValueError):  # The quick way. The parser of documents reads YAML, and says where a fault is.
        root = parse_json(text)
    if text.lstrip().startswith("<"):
        raise fatal_error(name, 1, "is a web page, not an OpenAPI document; name the JSON or YAML that the page shows")
    node = mapping(parse_text(text, name).value if root is None else root)
    version = as_text(node.get("openapi") or node.get("swagger") or "")
    if not version.startswith(("2", "3")):
        raise fatal_error(name, 1, "is no OpenAPI 3 or Swagger 2 document: it needs `openapi: 3.x` or `swagger: '2.0'`")
    if not isinstance(node.get("paths"), dict):
        raise fatal_error(name, 1, "has no `paths`, so it describes no operation")
    return Spec(node, text, file)


def read_spec(path: Path) -> Spec:
    """Read an OpenAPI description from a file."""
    return parse_spec(read_text(path), str(path), path)


def spec_of(profile: Profile) -> Spec | None:
    """Return the description that the profile's `openapi` names, or None."""
    if profile.openapi is None:
        return None
    if is_absolute(profile.openapi):
        advice = "must be a file, since `plan` uses no network; save the document beside the profile and name that"
        raise DocumentError([profile.source.problem(advice, "openapi")])
    try:
        return read_spec(profile.source.locate(profile.openapi))
    except DocumentError as error:
        raise DocumentError([profile.source.problem(str(each), "openapi") for each in error.problems]) from None
