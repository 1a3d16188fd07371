"""Chooses the requests that deserve a probe, and counts the others by the reason."""

import re
from collections import Counter
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from e2e_verification.discovery.crawl.url_scope import ASSET
from e2e_verification.discovery.importing.bases import BasedPath, Bases, site_of
from e2e_verification.discovery.importing.bodies import Payload
from e2e_verification.discovery.importing.placeholders import PENDING
from e2e_verification.discovery.importing.saved import SavedFile, SavedRequest
from e2e_verification.discovery.templates import folded
from e2e_verification.documents.values import dump_json, leaves_of
from e2e_verification.drivers.classing import names_a_refresh
from e2e_verification.drivers.endpoints import BaseKind

_STATIC_PURPOSES = frozenset(
    {"image", "script", "stylesheet", "style", "font", "media", "audio", "video", "manifest", "texttrack"}
)
_HTTP_SITE = re.compile(rf"https?://(?:[\w.-]+|\[[\da-f:.]+\])(?::(?:\d{{1,5}}|{PENDING.pattern}))?")
_STATIC_TYPE = re.compile(r"(?:image|font|audio|video)/|text/css|\w+/(?:x-)?(?:javascript|font|wasm)")
_LOGIN_OR_LOGOUT = re.compile(r"(?:log|sign)[_-]?(?:in|on|out|off)(?:[_-]?check)?(?:\.\w+)?$|^authenticate$", re.I)
_TAKES_A_PASSWORD = re.compile(r"(?:log|sign)[_-]?[io]n|(?:auth\w*|sessions?|tokens?|jwt)$", re.IGNORECASE)
_PASSWORD = re.compile(r"pass|pwd|secret|otp", re.IGNORECASE)
_OF_A_LOGIN = frozenset({"grant_type", "SAMLResponse", "SAMLRequest", "code_challenge", "id_token"})


class Omission(StrEnum):
    """Why a request gets no probe. Each value completes `3 requests ...`."""

    STATIC = "for scripts, styles, pictures or fonts"
    PREFLIGHT = "that the browser sent to ask for permission (CORS)"
    NOT_HTTP = "without an HTTP address"
    FOREIGN = "to other origins"
    OUTSIDE = "outside the bases"
    LOGIN = "to log in or out"
    PERSISTED = "with a persisted GraphQL query, whose text the file lacks"
    DROPPED = "that a rule of the profile drops"
    REPEATED = "like one that is drafted"


@dataclass(frozen=True)
class KeptRequest:
    """A request that gets a probe."""

    request: SavedRequest
    payload: Payload
    place: BasedPath


@dataclass
class ImportSelection:
    """What is kept of a file's requests, and what is not."""

    bases: Bases
    kept: list[KeptRequest] = field(default_factory=list)
    omitted: Counter[Omission] = field(default_factory=Counter)
    addresses: dict[Omission, Counter[str]] = field(default_factory=dict)  # Where a person may want to see them.

    def omit(self, reason: Omission, address: str) -> None:
        """Count a request as left out, and note where it went."""
        self.omitted[reason] += 1
        self.addresses.setdefault(reason, Counter())[address] += 1


def select(
    saved: SavedFile,
    payloads: Sequence[Sequence[Payload]],
    given_bases: Mapping[BaseKind, str],
    login_paths: Collection[str],
) -> ImportSelection:
    """Sort the requests of a file, each of which has its entry in `payloads`."""
    noise = [_noise_in(request) for request in saved.requests]
    telling = [request for request, reason in zip(saved.requests, noise, strict=True) if not reason]
    selection = ImportSelection(Bases.of(telling, given_bases), omitted=Counter(filter(None, noise)))
    kept: dict[Hashable, KeptRequest] = {}
    for request, reason, carried in zip(saved.requests, noise, payloads, strict=True):
        if reason:
            continue
        place = selection.bases.place_of(request)
        for payload in carried:
            if not selection.bases.has_site(request):
                selection.omit(Omission.FOREIGN, site_of(request.url))
            elif place is None:
                selection.omit(Omission.OUTSIDE, request.parts.path)
            elif _is_login(request, payload, login_paths):
                selection.omit(Omission.LOGIN, request.parts.path)
            elif payload.graphql and not payload.graphql.text:
                selection.omitted[Omission.PERSISTED] += 1
            else:
                chosen = KeptRequest(request, payload, place)
                key = _likeness(chosen) if request.is_recorded else _identity(chosen)
                selection.omitted[Omission.REPEATED] += key in kept
                # What was refused before the login, and given after it, is drafted as given.
                if key not in kept or (_succeeded(request) and not _succeeded(kept[key].request)):
                    kept[key] = chosen
    selection.kept = list(kept.values())
    return selection


def _noise_in(request: SavedRequest) -> Omission | None:
    if not _HTTP_SITE.fullmatch(site_of(request.url)) or not request.parts.netloc or request.header("upgrade"):
        return Omission.NOT_HTTP
    if request.method == "OPTIONS" and request.header("access-control-request-method"):
        return Omission.PREFLIGHT
    is_static = (
        not _STATIC_PURPOSES.isdisjoint({request.purpose, request.header("sec-fetch-dest")})
        or _STATIC_TYPE.match(request.answer_type)
        or (request.is_from_a_browser and ASSET.search(request.parts.path))
    )
    return Omission.STATIC if is_static and request.method == "GET" else None


def _is_login(request: SavedRequest, payload: Payload, login_paths: Collection[str]) -> bool:
    path = request.parts.path.rstrip("/")
    names = {leaf.name for leaf in leaves_of(payload.values)}
    if payload.graphql:
        subjects = [each.field for each in payload.graphql.operations if each.mutates]
        has_password = bool(_PASSWORD.search(payload.graphql.text))
    else:
        subjects, has_password = [path.rpartition("/")[2]], bool(_PASSWORD.search(payload.text))
        if path in login_paths or names & _OF_A_LOGIN or (path.count("/") > 1 and names_a_refresh(path)):
            return True
    has_password = has_password or any(map(_PASSWORD.search, names))
    return any(_LOGIN_OR_LOGOUT.search(each) or (has_password and _TAKES_A_PASSWORD.search(each)) for each in subjects)


def _succeeded(request: SavedRequest) -> bool:
    return any(200 <= status < 300 for status in request.statuses)


def _likeness(chosen: KeptRequest) -> Hashable:
    """Return what recorded requests share if they differ only in the objects that they are about."""
    request, payload = chosen.request, chosen.payload
    if payload.graphql:
        return chosen.place, payload.graphql.text, payload.graphql.operation_name
    address = folded(f"{chosen.place.path}?{request.parts.query}")
    return request.method, chosen.place.base, address, dump_json([payload.json, payload.form, payload.text])


def _identity(chosen: KeptRequest) -> Hashable:
    """Return what requests that a person chose share only if one adds nothing to the other."""
    request = chosen.request
    return repr((request.method, chosen.place, chosen.payload, request.headers, request.statuses))
