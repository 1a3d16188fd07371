"""Reads a Postman collection into the requests that Postman would send. Its scripts are never run."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PureWindowsPath
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from e2e_verification.discovery.importing.placeholders import pending, pending_variable
from e2e_verification.discovery.importing.readers.postman_models import (
    PostmanAuth,
    PostmanBody,
    PostmanEnvironment,
    PostmanItem,
    PostmanPair,
    PostmanUrl,
    in_use,
)
from e2e_verification.discovery.importing.readers.variables import ForeignVariables
from e2e_verification.discovery.importing.saved import Pairs, SavedFile, SavedRequest, SavedUpload, with_scheme
from e2e_verification.documents.errors import fatal_error, key_path
from e2e_verification.documents.values import Json, dump_json, json_or
from e2e_verification.drivers.http.build import FORM, MULTIPART
from e2e_verification.drivers.variables import basic_token

Part = TypeVar("Part", bound=BaseModel)
_VARIABLE = re.compile(r"\{\{([^{}]{1,200})\}\}")
_DEEPEST_VARIABLE = 10
_UUIDS = ("$guid", "$randomUUID")
_MEDIA_TYPES = {"json": "application/json", "xml": "application/xml", "html": "text/html"}
_STRING_OR_COMMENT = re.compile(
    r"""("(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+')|//[^\n]*+|/\*.*?(?:\*/|\Z)""", re.DOTALL
)
_STATUS_TEST = re.compile(
    r"pm\.response\.to\.have\.status\(\s*(\d{3})\s*\)"
    r"|pm\.expect\(\s*pm\.response\.code\s*\)\.to(?:\.be)?\.(?:eql|equals?|eq|oneOf)\(([\d\s,\[\]]{3,200})\)"
    r"|\]\s*=\s*responseCode\.code\s*===?\s*(\d{3})(?=[ \t]*(?:;|$))|pm\.response\.to\.be\.ok\b",
    re.MULTILINE,
)
# What is left of a script that tests only the status.
_EMPTY_TESTS = re.compile(r"""(?:pm\.test|tests\[|function|"[^"\n]*+"|'[^'\n]*+'|[\s(){},;=>])*+""")
_CONDITION = re.compile(r"\b(?:if|switch)\s*\(")


def read_collection(written: Json, name: str, variables: ForeignVariables, environment: list[PostmanPair]) -> SavedFile:
    """Return the requests of a collection, or raise DocumentError."""
    collection = _validated(PostmanItem, written, name, "collection")
    reader = _CollectionReader(variables, environment)
    requests = list(reader.requests_in([collection]))
    return SavedFile("Postman collection", requests, collection.name, secrets=reader.secrets, lost=reader.lost)


def read_environment(text: str, name: str) -> list[PostmanPair]:
    """Return the variables of an exported environment, or raise DocumentError."""
    return _validated(PostmanEnvironment, json_or(text), name, "environment").values


def _validated(model: type[Part], written: Json, name: str, what: str) -> Part:
    try:
        return model.model_validate(written)
    except ValidationError as failure:
        error = failure.errors(include_input=False)[0]
        place = key_path([*error["loc"]])
        cause = f" ({place[:200]}: {error['msg'].partition(' or instance')[0]})" if place else ""
        raise fatal_error(name, 0, f"is no Postman {what}{cause}; export it again") from None


class _CollectionReader:
    """Goes through the folders, each of which hands down its variables, its login and its scripts."""

    def __init__(self, variables: ForeignVariables, environment: list[PostmanPair]) -> None:
        self._variables = variables
        self._define(environment)
        self._of_environment = dict(variables.values)
        self._uuids = 0  # In the request that is being read.
        self.secrets: list[str] = []
        self.lost: list[str] = []

    def requests_in(self, way: Sequence[PostmanItem]) -> Iterator[SavedRequest]:
        """Yield the requests in the last item of a way that starts at the collection."""
        item, outer = way[-1], self._variables.values
        if item.variable:
            self._variables.values = dict(outer)
            self._define(item.variable)
            self._variables.values |= self._of_environment
        if item.request:
            yield self._request_of(way)
        else:
            owner = f"the folder {item.name}" if len(way) > 1 else "the collection"
            self.lost += [f"{script} of {owner}" for script in _lost_scripts(item, "the")]
        for inner in item.item:
            yield from self.requests_in([*way, inner])
        self._variables.values = outer

    def _define(self, pairs: list[PostmanPair]) -> None:
        for each in in_use(pairs):
            self._variables.define(each.key or each.id, each.value, secret=each.type == "secret")

    def _filled(self, text: str, within: tuple[str, ...] = ()) -> str:
        def value_of(found: re.Match[str]) -> str:
            name = found[1].strip()
            if name in _UUIDS:  # Postman makes a new one for each use.
                self._uuids += 1
                return pending(f"uuid.{self._uuids}" if self._uuids > 1 else "uuid")
            if name == "$isoTimestamp":
                return pending("now")
            if name in within or len(within) > _DEEPEST_VARIABLE:
                return found[0]
            return self._filled(self._variables.value_of(name), (*within, name))

        return _VARIABLE.sub(value_of, text)

    def _pairs(self, pairs: list[PostmanPair]) -> Pairs:
        return [(self._filled(each.key), self._filled(each.value)) for each in in_use(pairs)]

    def _request_of(self, way: Sequence[PostmanItem]) -> SavedRequest:
        item = way[-1]
        written = item.request
        assert written is not None
        self._uuids = 0
        title = " / ".join(each.name for each in way[1:] if each.name)
        request = SavedRequest(written.method.strip().upper(), "", self._pairs(written.header), title=title)
        self._set_url(request, written.url)
        settings = [each.protocol_profile_behavior for each in reversed(way)]
        follows = (each.follow_redirects for each in settings if each.follow_redirects is not None)
        has_body = request.method not in ("GET", "HEAD") or any(each.disable_body_pruning for each in settings)
        if has_body and not written.body.disabled:
            self._set_body(request, written.body)
        logins = (written.auth, *(each.auth for each in reversed(way)))
        if auth := next((each for each in logins if each.type != "inherit"), None):
            self._set_login(request, auth)
        saved = [int(each.code) for each in item.response if re.fullmatch(r"2\d\d", each.code)]
        request.statuses = next(filter(None, map(_tested_statuses, reversed(way))), sorted(set(saved)))
        request.follows_redirects = next(follows, True) and not any(300 <= each < 400 for each in request.statuses)
        request.lost += _lost_scripts(item, "its")
        return request

    def _set_url(self, request: SavedRequest, url: PostmanUrl) -> None:
        address, _, query = url.raw.partition("#")[0].partition("?")
        if url.host:
            host = url.host if isinstance(url.host, str) else ".".join(url.host)
            scheme, port = url.protocol and f"{url.protocol}://", url.port and f":{url.port}"
            address = f"{scheme}{host}{port}{url.path and '/'}{url.path.removeprefix('/')}"
        if url.query is not None:
            pairs = ((name, value.replace("&", "%26").replace("#", "%23")) for name, value in self._pairs(url.query))
            query = "&".join(f"{name}={value}" for name, value in pairs)
        else:
            query = self._filled(query)
        # Collections that were made from OpenAPI have a type, such as `<integer>`, where a value belongs.
        values = {each.key or each.id: each.value for each in url.variable if not re.fullmatch("<.*>", each.value)}

        def path_value(found: re.Match[str]) -> str:
            name, value = found[1], self._filled(values.get(found[1], ""))
            if not value or self._variables.is_secret(name, value):
                self.secrets.append(value)
                return self._filled(f"{{{{{name}}}}}")
            request.object_names.append(value)
            return value

        address = re.sub(r"(?<=/):([A-Za-z_][\w-]*)", path_value, self._filled(address))
        request.url = with_scheme(re.sub(r"(?<=[^:/])//+", "/", address, count=1)) + (f"?{query}" if query else "")

    def _set_body(self, request: SavedRequest, body: PostmanBody) -> None:
        if body.mode == "raw" and body.raw:
            request.default_header("Content-Type", _MEDIA_TYPES.get(body.language, "text/plain"))
            is_json = "json" in request.header("content-type")
            request.body = self._filled(_without_comments(body.raw) if is_json else body.raw)
        elif body.mode == "urlencoded":
            request.default_header("Content-Type", FORM)
            if isinstance(body.urlencoded, str):
                request.body = self._filled(body.urlencoded)
            else:
                request.fields = self._pairs(body.urlencoded)
        elif body.mode == "formdata":
            request.headers = [each for each in request.headers if each[0].lower() != "content-type"]
            request.default_header("Content-Type", MULTIPART)
            request.fields = self._pairs([each for each in body.formdata if each.type != "file"])
            request.uploads = [
                SavedUpload(each.key, PureWindowsPath(source).name, each.content_type)
                for each in in_use(body.formdata)
                if each.type == "file"
                for source in ([each.src] if isinstance(each.src, str) else each.src or [""])
            ]
        elif body.mode == "graphql":
            request.default_header("Content-Type", "application/json")
            query, values = dump_json(self._filled(body.graphql.query)), self._filled(body.graphql.variables)
            request.body = f'{{"query": {query}, "variables": {values.strip() or "{}"}}}'
        elif body.mode == "file":
            request.lost.append("its body, which is a file")

    def _set_login(self, request: SavedRequest, auth: PostmanAuth) -> None:
        said = dict(self._pairs(auth.settings))
        self.secrets += [
            value for key, value in said.items() if key == "value" or self._variables.is_secret(key, value)
        ]
        if auth.type == "noauth":
            request.is_anonymous = not request.header("authorization")
        elif auth.type == "basic":
            token = basic_token(said.get("username", ""), said.get("password", ""))
            request.default_header("Authorization", f"Basic {token}")
        elif auth.type in ("bearer", "oauth2", "jwt"):
            request.default_header("Authorization", f"Bearer {said.get('token') or said.get('accessToken', '')}")
        elif auth.type == "apikey" and said.get("key"):
            value = pending_variable(said["key"])
            if said.get("in") == "query":
                request.url += f"{'&' if '?' in request.url else '?'}{said['key']}={value}"
            else:
                request.default_header(said["key"], value)
                request.credential_headers.append(said["key"].lower())
        else:
            request.lost.append(f"its login of the type {auth.type}")


def _without_comments(code: str) -> str:
    return _STRING_OR_COMMENT.sub(lambda found: found[1] or "", code)


def _script(item: PostmanItem, listen: str) -> str:
    events = (each for each in item.event if each.listen == listen and not each.disabled)
    return _without_comments("\n".join(line for each in events for line in each.lines)).strip()


def _tested_statuses(item: PostmanItem) -> list[int]:
    """Return the statuses that an item's tests accept, if they say so plainly and agree."""
    script = _script(item, "test")
    tests = {"".join(found.groups("")) or "200" for found in _STATUS_TEST.finditer(script)}
    first = _STATUS_TEST.search(script)
    if len(tests) != 1 or (first and _CONDITION.search(script, 0, first.start())):
        return []
    return [int(each) for each in re.findall(r"\b[1-5]\d\d\b", tests.pop())]


def _lost_scripts(item: PostmanItem, article: str) -> list[str]:
    lost = [f"{article} pre-request script"] if _script(item, "prerequest") else []
    tests, is_carried = _script(item, "test"), bool(_tested_statuses(item))
    if not _EMPTY_TESTS.fullmatch(_STATUS_TEST.sub("", tests) if is_carried else tests):
        lost.append(f"{article} test script{', but for the status' if is_carried else ''}")
    return lost
