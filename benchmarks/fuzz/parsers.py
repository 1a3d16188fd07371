"""Each parser as a function of bytes, with the errors that it may give."""

import asyncio
import base64
import html
import json
import zipfile
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote, quote_plus

import httpx
from support.judging import downloaded, expectation, lookup_in
from support.sample_run import sample_run

from benchmarks.fuzz import samples
from e2e_verification.app.authoring.import_file import ImportRequest, import_requests
from e2e_verification.app.options import Options
from e2e_verification.documents import values
from e2e_verification.documents.errors import InvalidInput
from e2e_verification.documents.expressions import parse_expression
from e2e_verification.documents.graphql import queries, requests, schemas
from e2e_verification.documents.jsonpath import path_fault
from e2e_verification.documents.parse.entries import read_entries
from e2e_verification.documents.parse.text_files import read_env_file
from e2e_verification.documents.parse.tree import parse_file
from e2e_verification.documents.values import Unresolved
from e2e_verification.documents.xpath import xpath_fault
from e2e_verification.drivers.http import charsets, cookies, form_fields
from e2e_verification.drivers.http.links import next_link
from e2e_verification.drivers.http.streams import EventStream
from e2e_verification.evidence.journal.replay import History
from e2e_verification.evidence.reader import read_run
from e2e_verification.evidence.records import Invocation
from e2e_verification.evidence.redaction.names import MASK
from e2e_verification.evidence.redaction.redactor import Redactor
from e2e_verification.expect.assertions.evaluator import judge_assertion
from e2e_verification.expect.files import export  # noqa: F401  Imported here, or it would not be instrumented.
from e2e_verification.expect.jsonpath import select
from e2e_verification.expect.judge import judge
from e2e_verification.expect.observation import CannotJudge, Observation
from e2e_verification.expect.xml.document import XmlDocument
from e2e_verification.loading.documents import load_profile
from e2e_verification.loading.surfaces.har import read_har
from e2e_verification.loading.surfaces.routes import read_routes
from e2e_verification.reports.formats.text import summary

_LOOKUP = lookup_in({"id": 7, "name": "Tea", "list": [1, {"a": None}]})
_ANSWER = Observation(json.dumps(samples.JSON), 200, {"content-type": "application/json"})
_WORKBOOK, _SHEET = samples.workbook_parts(), "xl/worksheets/sheet1.xml"
_expectation = cache(expectation)


@dataclass(frozen=True)
class FuzzedParser:
    read: Callable[[bytes], object]
    errors: tuple[type[Exception], ...]
    seeds: Sequence[object]  # Bytes, texts or JSON values.


PARSERS: dict[str, FuzzedParser] = {}


def fuzzed(*seeds: object, errors: tuple[type[Exception], ...] = (InvalidInput,)) -> Callable:
    def register(read: Callable[[bytes], object]) -> None:
        PARSERS[read.__name__.replace("_", "-")] = FuzzedParser(read, errors, seeds)

    return register


def _text(data: bytes) -> str:
    return data.decode(errors="replace")


def _file(name: str, data: bytes) -> Path:
    Path(name).write_bytes(data)
    return Path(name)


@fuzzed(samples.YAML, samples.JSON, samples.YAML.encode("utf-16"))
def documents(data: bytes) -> None:
    parse_file(_file("document.yaml", data)).content()


@fuzzed(samples.PROFILE)
def profiles(data: bytes) -> None:
    load_profile(_file("profile.yaml", data))


@fuzzed(samples.CSV, "id,name\n1,a\n", "export A='b c' # d\nE=\"f\\n\"\n")
def tables(data: bytes) -> None:
    with suppress(InvalidInput):
        read_env_file(_file("values.env", data))
    read_entries(_file("table.csv", data), ["id", "name"])


@fuzzed(samples.JSON, "/a/${id}?b=${name}&c=$${x}${list}", errors=(Unresolved,))
def substitutions(data: bytes) -> None:
    value = values.json_or(_text(data), _text(data))
    values.dump_json(value)
    list(values.names_in(value))
    values.render_url(values.fill(_text(data), {"id": 7}), _LOOKUP)
    values.render(value, _LOOKUP)


@fuzzed(
    "sum(i.price * 2 for i in json.items if i.id in [1, ${id}]) / 3 >= 1 and not '${name}' in text",
    "len(json.items[0].name[1:]) == round(abs(-2.5), 1) % 2 or headers['a'] != null",
    "date(json.items[0].at) - days(1) < date('2026-02-01') if status else max(sorted([1, 2])) + number('1')",
    errors=(Unresolved,),
)
def assertions(data: bytes) -> None:
    try:
        parse_expression(_text(data))
    except ValueError:
        return
    judge_assertion(_text(data), _ANSWER, _LOOKUP)


@fuzzed(
    "$.items[0]['name']",
    "$..[?@.id == ${id} && match(@.name, 'T.*') || length(@.tags) > 1e1][1:2:1].*",
    errors=(CannotJudge, Unresolved),
)
def jsonpaths(data: bytes) -> None:
    if not path_fault(_text(data)):
        select(_text(data), _ANSWER.json, _LOOKUP)


@fuzzed("/s:a/b[@n = ${id} or contains(., '${name}')]/text()", "count(//*) div 2", errors=(CannotJudge, Unresolved))
def xpaths(data: bytes) -> None:
    if not xpath_fault(_text(data)):
        XmlDocument(Observation(samples.XML)).select(_text(data), _LOOKUP)


@fuzzed(samples.QUERY, samples.MUTATION, errors=(Unresolved,))
def graphql_queries(data: bytes) -> None:
    try:
        queries.operations_of(query := queries.with_stand_ins(_text(data)))
    except ValueError:
        return
    queries.arguments_of(query, None, {"i": 1})
    list(schemas.misfits(query, cache(schemas.parse_schema)(samples.SCHEMA)))
    queries.render_query(_text(data), _LOOKUP)


@fuzzed(
    [{"query": samples.QUERY, "operationName": "Q", "extensions": {"persistedQuery": {"sha256Hash": "a"}}}],
    "query=mutation%7Ba%7D&operationName=",
    '--b\r\nContent-Disposition: form-data; name="operations"\r\n\r\n{"query": "mutation {a}"}\r\n--b--\r\n',
    errors=(),
)
def graphql_requests(data: bytes) -> None:
    for query_string, body in ((data, b""), (b"", data)):
        requests.may_hold_mutation(query_string, body)
        requests.operations_in(query_string, body)


@fuzzed(
    samples.SCHEMA,
    {"data": {"__schema": {"queryType": {"name": "Q"}, "types": [{"kind": "OBJECT", "name": "Q", "fields": []}]}}},
    errors=(),
)
def graphql_schemas(data: bytes) -> None:
    try:
        schema = schemas.parse_schema(_text(data))
    except ValueError:
        return
    list(schemas.misfits(samples.QUERY, schema))


def _import(data: bytes) -> None:
    with TemporaryDirectory(dir=".") as folder:
        import_requests(
            Options(Invocation()), ImportRequest(str(_file("saved", data)), output=Path(folder, "draft.yaml"))
        )


@fuzzed(samples.CURL, "curl http://127.0.0.1:9/a -d a=1")
def curl(data: bytes) -> None:
    _import(data)


@fuzzed(samples.HAR)
def har(data: bytes) -> None:
    with suppress(InvalidInput):
        read_har(_file("recording.har", data))
    _import(data)


@fuzzed(samples.POSTMAN)
def postman(data: bytes) -> None:
    _import(data)


@fuzzed(samples.ROUTES, *samples.ROUTES.splitlines())
def routes(data: bytes) -> None:
    read_routes(_file("routes.txt", data))


@fuzzed('event: a\r\nid: 1\r\ndata: {"a": 1}\r\n\r\n: b\ndata\n\n', '{"a": 1}\n[2]\n', errors=())
def streams(data: bytes) -> None:
    async def events_of(size: int) -> list:
        async def pieces() -> AsyncIterator[bytes]:
            for start in range(0, len(data), size):
                yield data[start : start + size]

        await (stream := EventStream(None)).read(pieces(), None)
        return stream.events

    async def compare() -> None:
        assert await events_of(3) == await events_of(len(data) + 1), "the events depend on how the bytes arrive"

    asyncio.run(compare())


@fuzzed(
    'text/html; charset="utf-16"\n\ufeff<meta charset=latin1>',
    'text/xml\n<?xml version="1.0" encoding="shift_jis"?>',
    '</a?b=1>; title="x,y"; rel="prev next", <b>; rel=next\n',
    "a=b; Domain=.shop.test; Path=/; Max-Age=9; Expires=Wed, 21 Oct 2099 07:28:00 GMT; Secure\n",
    errors=(),
)
def headers(data: bytes) -> None:
    header, _, body = data.partition(b"\n")
    charsets.decode(body, header.decode("latin-1"))
    next_link({"link": header.decode("latin-1")})
    jar, url = cookies.new_jar(), httpx.URL("https://www.shop.test/a")
    cookies.store_cookies(jar, url, httpx.Headers([(b"set-cookie", header)]))
    cookies.merged_cookies([cookies.stored_cookies(jar, url), "a=c"])


@fuzzed(samples.FORM, errors=(form_fields.FormNotFound,))
def forms(data: bytes) -> None:
    form_fields.hidden_fields(page := form_fields.parse_page(_text(data)))
    form_fields.submission_of(page, "form", ["x"])


@fuzzed(samples.JSON, '{"id": 1}\n{"id": 2}\n', samples.XML, errors=())
def answers(data: bytes) -> None:
    wanted = """
      json: {"$..id": {unique: true}, "$.items[*].price": {each: {gt: 1}}, $.next: {contains: a}}
      xml: {//b/@n: {gt: 1}}
      text: {not: {contains: "<b>Coffee</b>"}}
      assert: ["sum(i.price for i in json.items) > 1", "date(json.items[0].at) < date('2027-01-01')"]
    """
    judge(_expectation(wanted), Observation(_text(data), 200, ndjson=data.endswith(b"\n")), _LOOKUP)


def _judge_file(content: bytes) -> None:
    seen = downloaded(Path("export"), content)
    for wanted in ("columns: {contains: id}, cells: {price: {gt: 1}}", "formulas: 0", "members: {contains: a}"):
        judge(_expectation(f"file: {{{wanted}}}"), seen, _LOOKUP)


@fuzzed(samples.CSV, samples.JSON["items"], samples.zipped({"a": b"b" * 99}, zipfile.ZIP_DEFLATED), errors=())
def exports(data: bytes) -> None:
    _judge_file(data)


@fuzzed(_WORKBOOK[_SHEET], errors=())
def workbooks(data: bytes) -> None:
    _judge_file(samples.zipped(_WORKBOOK | {_SHEET: data}))


def _stored_run() -> dict[str, object]:
    with TemporaryDirectory() as folder:
        sample_run(path := Path(folder, "run"))
        run = json.loads((path / "run.json").read_text("utf-8"))
        rows = (path / "steps" / "writes" / "checks.jsonl").read_text("utf-8").splitlines()
    return {"run": run | {"steps": {"s": run["steps"]["writes"]}}, "rows": [json.loads(row) for row in rows[:2]]}


def _lines(rows: object) -> bytes:
    return "".join(f"{json.dumps(row)}\n" for row in (rows if isinstance(rows, list) else [rows])).encode()


def _loaded(data: bytes) -> object:
    with suppress(ValueError, RecursionError):
        return json.loads(data)
    return None


@fuzzed(_stored_run())
def stored_runs(data: bytes) -> None:
    parts = parts if isinstance(parts := _loaded(data), dict) else {}
    Path("run/steps/s").mkdir(parents=True, exist_ok=True)
    _file("run/run.json", _lines([parts["run"]]) if "run" in parts else data)
    _file("run/steps/s/checks.jsonl", _lines(parts.get("rows", [])))
    summary(read_run(Path("run")), colour=False, files=[], brief=False)


@fuzzed(samples.JOURNAL, _lines(samples.JOURNAL))
def journals(data: bytes) -> None:
    _file("journal.jsonl", _lines(events) if (events := _loaded(data)) else data)
    history = History.read(Path())
    assert not (history.settled and (history.residue() or history.doubts())), "it is settled, yet something is left"


@fuzzed("sample-pass word/é\n<a href='/?token=@&b=1'>", 'a"b\\c&d%41+e\n{"password": "@", "b": "Bearer @"}', errors=())
def redactor(data: bytes) -> None:
    """The first line is a secret. The rest is a text, in which each @ becomes the secret in one of its encodings."""
    secret, _, text = _text(data).partition("\n")
    masking = Redactor()
    if len(secret) > 200 or not masking.add_secret(secret):
        return
    encodings = (str, quote, quote_plus, html.escape, lambda each: json.dumps(each)[1:-1])
    for form in (*(encode(secret) for encode in encodings), base64.b64encode(secret.encode()).decode()):
        masked = masking.scrub(text.replace("@", form, 3))
        assert all(form not in piece for piece in masked.split(MASK)), f"the secret survives in {masked!r}"
