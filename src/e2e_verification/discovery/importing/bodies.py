"""Takes a request's query and body apart, into the keys that a probe has for them."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from email import message_from_bytes, policy
from urllib.parse import unquote_plus

from e2e_verification.discovery.graphql.request_text import REQUEST_KEYS
from e2e_verification.discovery.importing.placeholders import as_written
from e2e_verification.discovery.importing.saved import Pairs, SavedRequest, SavedUpload
from e2e_verification.documents.graphql.queries import Operation, operations_of, with_stand_ins
from e2e_verification.documents.values import Json, is_deeper, json_or
from e2e_verification.drivers.http.build import FORM, MULTIPART

LONGEST_BODY, _DEEPEST_BODY = 100_000, 40


@dataclass(frozen=True)
class SavedQuery:
    """A GraphQL query or mutation. One that is persisted, and so named by a hash, has no text."""

    text: str = ""
    variables: dict[str, Json] = field(default_factory=dict)
    operation_name: str = ""
    operations: tuple[Operation, ...] = ()


@dataclass(frozen=True)
class Payload:
    """What a request carries. Of `json`, `form` with `uploads`, `text` and `graphql`, at most one is set."""

    query: dict[str, Json] = field(default_factory=dict)
    raw_query: str = ""  # The parts of the query that are no `name=value` in UTF-8.
    json: Json = None
    form: dict[str, Json] = field(default_factory=dict)
    uploads: list[SavedUpload] = field(default_factory=list)
    text: str = ""
    graphql: SavedQuery | None = None
    lost: str = ""

    @property
    def values(self) -> list[Json]:
        """All that it has under names."""
        return [self.query, self.json, self.form, self.graphql.variables if self.graphql else None]


def payloads_of(request: SavedRequest) -> list[Payload]:
    """Return what a request carries: once, or for a GraphQL batch once for each entry."""
    pairs, raw_query = _decoded(request.parts.query)
    payload = _with_body(Payload(by_name(pairs), raw_query), request)
    if request.method == "GET":
        sent = {name: value for name, value in payload.query.items() if name in REQUEST_KEYS}
        if query := _query_in(sent):
            rest = {name: value for name, value in payload.query.items() if name not in sent}
            return [replace(payload, query=rest, graphql=query)]
    elif request.method == "POST":
        is_bare = request.header("content-type").startswith("application/graphql") and payload.text
        body: Json = {"query": payload.text} if is_bare else payload.json
        batch = body if isinstance(body, list) else [body]
        if batch and all(queries := [_query_in(each) for each in batch]):
            return [replace(payload, json=None, text="", graphql=query) for query in queries]
    return [payload]


def _with_body(payload: Payload, request: SavedRequest) -> Payload:
    body, media_type = request.body, request.header("content-type").partition(";")[0].strip().lower()
    fields, uploads = request.fields, request.uploads
    if media_type == MULTIPART and body:
        fields, uploads, body = [], [], ""
        for part in _parts_of(request):
            uploads.append(part) if isinstance(part, SavedUpload) else fields.append(part)
        if not (fields or uploads):
            return replace(payload, lost="its body, whose parts cannot be told apart")
    if len(body) + sum(len(value) for _, value in fields) > LONGEST_BODY:
        return replace(payload, lost=f"its body, which is longer than the limit of {LONGEST_BODY:,} characters")
    if not "".join(body.split()).isprintable() and any(each < "\t" or each == "\ufffd" for each in body):
        return replace(payload, lost="its body, which is not text")
    if isinstance(value := json_or(body), dict | list):
        if is_deeper(value, _DEEPEST_BODY):
            return replace(payload, lost=f"its body, which has more than the limit of {_DEEPEST_BODY} levels")
        return replace(payload, json=value)
    if media_type == FORM and body and not body.lstrip().startswith(("{", "[", "<")):
        fields, rest = _decoded(body)
        fields, body = ([], body) if rest else (fields, "")
    return replace(payload, form=by_name(fields), uploads=uploads, text=body)


def _parts_of(request: SavedRequest) -> Iterator[tuple[str, str] | SavedUpload]:
    # The header's boundary may be missing, or be that of another request; the body starts with its own.
    boundary = request.body.lstrip().partition("\n")[0].strip().removeprefix("--")
    whole = f'Content-Type: {MULTIPART}; boundary="{boundary}"\r\n\r\n{request.body.lstrip()}'
    for part in message_from_bytes(whole.encode(errors="replace"), policy=policy.HTTP).iter_parts():
        name, content = part.get_param("name", header="content-disposition"), part.get_payload(decode=True)
        if isinstance(name, str) and (file_name := part.get_filename()) is not None:
            yield SavedUpload(name, file_name, part.get_content_type())
        elif isinstance(name, str) and isinstance(content, bytes):
            yield name, content.decode(errors="replace")


def _decoded(encoded: str) -> tuple[Pairs, str]:
    """Return the pairs of a query or a form, and the parts that are none."""
    pairs, rest = [], []
    for part in filter(None, encoded.split("&")):
        try:
            name, value = (unquote_plus(each, errors="strict") for each in part.split("=", 1))
            pairs.append((name, value))
        except ValueError:
            rest.append(part)
    return pairs, "&".join(rest)


def by_name(pairs: Iterable[tuple[str, Json]]) -> dict[str, Json]:
    """Return pairs as a mapping, with a list for a name that is repeated."""
    lists: dict[str, list[Json]] = {}
    for name, value in pairs:
        lists.setdefault(name, []).append(value)
    return {name: values if len(values) > 1 else values[0] for name, values in lists.items()}


def _query_in(sent: Json) -> SavedQuery | None:
    if not isinstance(sent, dict) or not REQUEST_KEYS.issuperset(sent):
        return None
    text, name, given = sent.get("query"), str(sent.get("operationName") or ""), sent.get("variables") or {}
    variables = json_or(given) if isinstance(given, str) else given
    if not text and "persistedQuery" in str(sent.get("extensions")):
        return SavedQuery(operation_name=name)
    if (
        isinstance(text, str)
        and "{" in text
        and isinstance(variables, dict)
        and not is_deeper(variables, _DEEPEST_BODY)
    ):
        with suppress(ValueError):
            return SavedQuery(text, variables, name, operations_of(with_stand_ins(as_written(text)), name or None))
    return None
