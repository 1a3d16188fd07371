"""Writes a saved request as a probe that is a draft."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import quote, urlencode

import httpx

from e2e_verification.discovery.draft.names import unused_name
from e2e_verification.discovery.graphql.request_text import on_one_line
from e2e_verification.discovery.importing.bases import BasedPath, Bases
from e2e_verification.discovery.importing.bodies import Payload, SavedQuery, by_name
from e2e_verification.discovery.importing.credentials import CredentialFilter
from e2e_verification.discovery.importing.headers import split_headers
from e2e_verification.discovery.importing.placeholders import as_shown, as_written, pending, with_names
from e2e_verification.discovery.importing.saved import Pairs
from e2e_verification.discovery.importing.selection import KeptRequest
from e2e_verification.discovery.templates import folded, with_distinct_names
from e2e_verification.documents.models.profile import Role
from e2e_verification.documents.risk import Risk
from e2e_verification.documents.values import Json, as_text
from e2e_verification.drivers.acting_addresses import is_action
from e2e_verification.drivers.classing import Outgoing, RequestClass
from e2e_verification.drivers.guard import effective_method
from e2e_verification.drivers.http.build import FORM, MULTIPART, json_bytes
from e2e_verification.drivers.target import Target
from e2e_verification.evidence.redaction.credentials import CSRF_NAME
from e2e_verification.loading.surfaces.routes import routes_in

_LONGEST_ID, _LONGEST_TITLE = 60, 200
_MAY_ACT = "Its address suggests that it changes something. If it only reads, remove `risk`."


@dataclass
class DraftedProbe:
    """One entry of `api_probes`, and what there is to say about it."""

    keys: dict[str, Json]
    mutates: bool
    route: str  # Its line for `surfaces`, if it is a GET that only reads.
    credentials: Pairs  # The headers that the role must bring in their place.
    remarks: list[str] = field(default_factory=list)
    lost: list[str] = field(default_factory=list)
    fault: str = ""  # Why it is not valid, and so is written as a comment.


@dataclass
class ProbeDrafter:
    """Drafts the probes of one file."""

    target: Target
    bases: Bases
    credentials: CredentialFilter
    role: Role
    anonymous: str  # The role of the requests that are meant to have no credentials.
    endpoints: Mapping[BasedPath, str]  # Those for GraphQL, each with its name for `endpoint`.
    id_prefix: str = ""
    taken_ids: set[str] = field(default_factory=set)

    def draft(self, chosen: KeptRequest) -> DraftedProbe | None:
        """Return the probe for a request, or None if a rule of the profile drops such requests."""
        request, payload = chosen.request, chosen.payload
        classed = self._class_of(chosen)
        if classed and classed.is_dropped:
            return None
        path = self.credentials.text(chosen.place.path)
        headers, secret_headers = split_headers(request, self.credentials)
        mutates = classed.risk.mutates if classed else Risk.of_method(request.method).mutates
        if payload.graphql and not (classed and classed.rule):
            mutates = any(each.may_write for each in payload.graphql.operations)
        may_act = not (mutates or payload.graphql or (classed and classed.rule)) and _may_act(path, payload)
        keys: dict[str, Json] = {
            "id": self._new_id(chosen, path),
            "title": self.credentials.shown(request.title)[:_LONGEST_TITLE],
            "role": self.anonymous if request.is_anonymous else self.role.name,
            **self._request_keys(chosen, path, headers, mutates=mutates),
        }
        keys |= {"risk": Risk.WRITE.value} if may_act else {}
        probe = DraftedProbe(
            keys,
            mutates or may_act,
            self._route(chosen, path) if request.method == "GET" and not (mutates or may_act) else "",
            secret_headers,
            [_MAY_ACT] if may_act else [],
            [self.credentials.shown(each) for each in (*request.lost, payload.lost) if each],
        )
        probe.lost += [f"the content of the upload {self.credentials.shown(each.field)}" for each in payload.uploads]
        self._expect(probe, chosen)
        written = {key: _as_written(value) for key, value in keys.items() if value or key == "body"}
        probe.keys = {**written, "draft": True}
        return probe

    def _class_of(self, chosen: KeptRequest) -> RequestClass | None:
        """Return the class that the profile's guard would give the request, if its address is known."""
        request, payload = chosen.request, chosen.payload
        sent = _graphql_body(payload.graphql) if payload.graphql else payload.json
        with suppress(httpx.InvalidURL, ValueError):
            url = httpx.URL(self.bases.url_of(chosen.place))
            method = effective_method(request.method, httpx.Headers(request.headers, "utf-8"))
            return self.target.guard.class_of(Outgoing(method, url, json_bytes(sent) if sent else b""))
        return None

    def _new_id(self, chosen: KeptRequest, path: str) -> str:
        request, query = chosen.request, chosen.payload.graphql
        subject = f"{request.method} {folded(as_shown(path))}"
        if query:
            subject = self.credentials.shown(query.operation_name or " ".join(map(str, query.operations)))
        words = re.findall(r"[^\W_]+", (self.credentials.shown(request.title.rpartition(" / ")[2]) or subject).lower())
        name = unused_name(self.id_prefix + ("-".join(words)[:_LONGEST_ID].rstrip("-") or "request"), self.taken_ids)
        self.taken_ids.add(name)
        return name

    def _request_keys(
        self, chosen: KeptRequest, path: str, headers: dict[str, str], *, mutates: bool
    ) -> dict[str, Json]:
        request, payload, base = chosen.request, chosen.payload, chosen.place.base
        raw_query = self.credentials.text(f"?{payload.raw_query}") if payload.raw_query else ""
        keys: dict[str, Json] = {
            "method": "" if request.method == "GET" else request.method,
            "path": path + raw_query,
            "base": "web" if base == "web" else "",
            "session": "browser" if self._needs_browser_login(chosen) else "",
            "query": self.credentials.fields(payload.query, in_query=True),
        }
        content_type = headers.pop("Content-Type", "")
        body = self._body_keys(payload)
        if payload.graphql and chosen.place in self.endpoints:
            keys |= {"method": "GET" if request.method == "GET" else "", "path": "", "base": ""}
            body = self._graphql_keys(payload.graphql, self.endpoints[chosen.place])
        elif payload.graphql:  # The guard knows a query for a read only at an endpoint that the profile declares.
            keys["method"] = "POST"
            body = {"body": self.credentials.value(_graphql_body(payload.graphql))}
            body["risk"] = "" if mutates else Risk.READ_ONLY.value
        elif own_type := _own_content_type(content_type, body):
            headers["Content-Type"] = own_type
        follows = request.follows_redirects and not mutates
        return {**keys, "headers": dict(headers), **body, "follow_redirects": follows}

    def _needs_browser_login(self, chosen: KeptRequest) -> bool:
        profile, role = self.target.profile, self.role
        if chosen.request.is_anonymous or not (role.account and (role.browser_login or profile.browser_login)):
            return False
        return chosen.place.base == "web" or not (role.api_login or profile.api_login)

    def _body_keys(self, payload: Payload) -> dict[str, Json]:
        if payload.json is not None:
            return {"body": self.credentials.value(payload.json)}
        if payload.text:
            return {"text": self.credentials.text(payload.text)}
        files: list[tuple[str, Json]] = []
        for each in payload.uploads:
            upload = {"name": each.name or each.field, "content_type": each.content_type}
            named: dict[str, Json] = {key: self.credentials.text(value) for key, value in upload.items() if value}
            files.append((self.credentials.text(each.field), {**named, "text": ""}))
        keys: dict[str, Json] = {"form": self.credentials.fields(payload.form), "files": by_name(files)}
        return {key: value for key, value in keys.items() if value}

    def _graphql_keys(self, query: SavedQuery, endpoint: str) -> dict[str, Json]:
        text = self.credentials.text(on_one_line(query.text))
        is_named = query.operation_name and len(re.findall(r"\b(?:query|mutation|subscription)\s+\w", text)) > 1
        return {
            "graphql": {"query": text, "operation_name": query.operation_name} if is_named else text,
            "endpoint": endpoint if max(len(self.endpoints), len(self.target.profile.graphql)) > 1 else "",
            "variables": self.credentials.fields(query.variables),
        }

    def _expect(self, probe: DraftedProbe, chosen: KeptRequest) -> None:
        statuses = chosen.request.statuses
        if probe.mutates and any(status >= 400 for status in statuses):
            # A write that expects a refusal is sent without a cleanup, and that is for a person to decide.
            probe.lost.append(f"its status {statuses[0]}; expect that only if this role must be refused")
        elif statuses and not (chosen.payload.graphql and statuses == [200]):  # With no `expect`, errors fail it.
            probe.keys["expect"] = {"status": [*statuses] if len(statuses) > 1 else statuses[0]}
        if chosen.request.answer_type.startswith("text/event-stream"):
            probe.keys["stream"] = {"seconds": 1}

    def _route(self, chosen: KeptRequest, path: str) -> str:
        if chosen.payload.graphql:
            return ""
        # In a list of routes, most punctuation would be read as a pattern.
        escaped = with_names(path, pending, lambda text: quote(text, safe="/%", errors="replace"))
        template = with_distinct_names(folded(as_shown(escaped), chosen.request.object_names))
        query = self.credentials.fields(chosen.payload.query, in_query=True)
        names = [name for name, value in query.items() if value == chosen.payload.query.get(name)]
        open_query = "&".join(f"{name}=" for name in sorted(names) if re.fullmatch(r"[A-Za-z][\w-]*", as_shown(name)))
        route = self.bases.prefix(chosen.place.base) + template + (f"?{open_query}" if open_query else "")
        with suppress(ValueError):
            return route if routes_in(route) else ""
        return ""


def _may_act(path: str, payload: Payload) -> bool:
    # A token for the next page or for the API says nothing about the request, unlike one against forgery.
    names = [name for name in payload.query if CSRF_NAME.search(name) or "token" not in name.lower()]
    query = urlencode({name: as_shown(as_text(payload.query[name])) for name in names}, errors="replace")
    return is_action(f"{as_shown(path)}?{query}&{payload.raw_query}")


def _graphql_body(query: SavedQuery) -> dict[str, Json]:
    body: dict[str, Json] = {
        "query": on_one_line(query.text),
        "variables": query.variables,
        "operationName": query.operation_name,
    }
    return {key: value for key, value in body.items() if value}


def _own_content_type(content_type: str, body: Mapping[str, Json]) -> str:
    """Return the Content-Type that a probe with this body must name, or nothing if it gets it by itself."""
    media_type = content_type.partition(";")[0].strip().lower()
    if not body or "files" in body:
        return ""
    if "form" in body:
        return {FORM: "", MULTIPART: MULTIPART}.get(media_type, content_type)
    return "" if "body" in body and media_type == "application/json" else content_type


def _as_written(value: Json) -> Json:
    if isinstance(value, dict):
        return {as_written(key): _as_written(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_as_written(item) for item in value]
    return as_written(value) if isinstance(value, str) else value
