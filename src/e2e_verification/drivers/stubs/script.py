"""A stub during one scenario: which entry answers a call, and what went unanswered."""

from collections import Counter

from e2e_verification.documents.models.stubs import Reply, ScriptEntry, Stub, When
from e2e_verification.documents.values import Json, Lookup, Unresolved, as_text, render, render_text
from e2e_verification.drivers.http.build import json_bytes, render_headers
from e2e_verification.drivers.http.messages import MEGABYTE
from e2e_verification.drivers.http.signing import is_signed
from e2e_verification.drivers.stubs.calls import Call
from e2e_verification.drivers.stubs.chat import ChatApi, ModelTurn, routine_answer
from e2e_verification.drivers.stubs.server import StubRequest, StubResponse
from e2e_verification.evidence.redaction.redactor import Redactor
from e2e_verification.expect.capture import NothingCaptured, capture, names_of
from e2e_verification.expect.http import path_matches
from e2e_verification.expect.judge import judge
from e2e_verification.expect.observation import Comparison, misses

MAX_CALLS = 10_000
MAX_LOG_MB = 50
_MOST_PROBLEMS = 10
_ACCEPTED = Reply.model_construct()
_JSON = "application/json"


class Script:
    """Answers a stub's calls from its script, and keeps them for the scenario's checks."""

    def __init__(self, stub: Stub, key: bytes, lookup: Lookup, redactor: Redactor) -> None:
        self.stub = stub
        self._key = key
        self._redactor = redactor
        self.start_afresh(lookup)

    def start_afresh(self, lookup: Lookup) -> None:
        """Forget the calls so far, and take the values of names from another scenario."""
        self.calls: list[Call] = []
        self.problems: list[str] = []  # The first few.
        self.problem_count = 0
        self.first_stray: Call | None = None
        self._scenario_lookup = lookup
        self._captures: dict[str, Json] = {}
        self._taken: Counter[int] = Counter()
        self._logged_bytes = 0

    def complain(self, problem: str) -> None:
        """Note a call that could not be answered."""
        self.problem_count += 1
        if len(self.problems) < _MOST_PROBLEMS:
            self.problems.append(problem)

    def answer(self, request: StubRequest) -> StubResponse:
        """Return the reply of the first entry that fits the call."""
        self._logged_bytes += len(request.body) + len(request.target) + sum(map(len, request.headers.values()))
        if len(self.calls) >= MAX_CALLS or self._logged_bytes > MAX_LOG_MB * MEGABYTE:
            self.complain(f"a call is past the limit of {MAX_CALLS:,} calls or {MAX_LOG_MB} MB in a scenario")
            return StubResponse(507)
        sign = self.stub.sign
        signature_valid = is_signed(sign, self._key, request.headers, request.body) if sign else None
        call = Call(request, to_model=self.stub.kind == "chat", signature_valid=signature_valid)
        call.mask_credentials(self._redactor)
        self.calls.append(call)
        return (
            self._scripted(call)
            if self.stub.script
            else self._routine(call) or answer_of(_ACCEPTED, call, self._lookup)
        )

    def _routine(self, call: Call) -> StubResponse | None:
        body = routine_answer(call.method, call.path, call.fields) if self.stub.kind == "chat" else None
        return StubResponse(200, {"content-type": _JSON}, json_bytes(body)) if body else None

    def _lookup(self, name: str) -> Json:
        return self._captures[name] if name in self._captures else self._scenario_lookup(name)

    def _scripted(self, call: Call) -> StubResponse:
        attempts = []
        for index, entry in enumerate(self.stub.script):
            comparisons = self._compare(entry, call)
            if all(each.holds for each in comparisons):
                try:
                    return self._take(index, entry, call)
                except (NothingCaptured, Unresolved, _TimesUsedUp) as why:
                    comparisons.append(Comparison(False, "", str(why)))
            attempts.append((entry, comparisons))
        if routine := self._routine(call):
            return routine
        entry, comparisons = min(attempts, key=lambda attempt: _distance(attempt[1]))
        miss = self._redactor.mask_quoted(misses(comparisons))[0]
        why_not = miss if miss.expected else miss.observed
        self.complain(
            f"no entry matches call {len(self.calls)}, {call.method} {call.path}; "
            f"the nearest is at {entry.source}: {why_not}"
        )
        self.first_stray = self.first_stray or call
        return unscripted(call)

    def _compare(self, entry: ScriptEntry, call: Call) -> list[Comparison]:
        if self.stub.kind == "chat" and call.api is None and entry.reply.body is None:
            return [
                Comparison(
                    False,
                    "a POST of `messages` to /v1/chat/completions or /v1/messages, or a call of /v1/responses",
                    "another call",
                )
            ]
        try:
            return _judged(entry.when, call, self._lookup) if entry.when else []
        except Unresolved as why:
            return [Comparison(False, "", str(why))]

    def _take(self, index: int, entry: ScriptEntry, call: Call) -> StubResponse:
        if self._taken[index] == entry.times:
            raise _TimesUsedUp(f"it fits, but its `times: {entry.times}` is used up")
        found = {name: capture(source, call.observation, self._lookup) for name, source in entry.capture.items()}
        for name, source in entry.capture.items():
            self._redactor.add_captured(found[name], names_of(name, source), secret=source.secret)
        answer = answer_of(entry.reply, call, lambda name: found[name] if name in found else self._lookup(name))
        self._captures.update(found)
        self._taken[index] += 1
        return answer


class _TimesUsedUp(Exception):
    """An entry fits, but its `times` are used up."""


def _judged(when: When, call: Call, lookup: Lookup) -> list[Comparison]:
    comparisons = []
    if when.method:
        comparisons.append(Comparison(when.method == call.method, f"method {when.method}", f"method {call.method}"))
    if when.path:
        glob = render_text(when.path, lookup)
        comparisons.append(Comparison(path_matches(glob, call.path), f"path {glob}", f"path {call.path}"))
    return comparisons + judge(when.model_copy(update={"path": None}), call.observation, lookup)


def _distance(comparisons: list[Comparison]) -> tuple[int, int]:
    """Rank an entry by the expectations that it missed, and then by those that it met."""
    met = sum(each.holds for each in comparisons)
    return sum(not each.holds and bool(each.expected) for each in comparisons), -met


def answer_of(reply: Reply, call: Call, lookup: Lookup) -> StubResponse:
    """Return a scripted reply as it is sent."""
    if call.api and reply.body is None:
        body, content_type = _models_answer(reply, call.api, call, lookup)
    else:
        body, content_type = _encoded(render(reply.body, lookup))
    headers = {"content-type": content_type} if body else {}
    return StubResponse(reply.status, {**headers, **render_headers(reply.headers, lookup)}, body, reply.delay_ms)


def unscripted(call: Call) -> StubResponse:
    """Return the answer to a call without an entry. It does not say why: the script is not the target's to know."""
    message = "the stub has no reply for this call"
    body = json_bytes(call.api.error(message) if call.api else {"error": message})
    return StubResponse(501, {"content-type": _JSON, "x-should-retry": "false"}, body)


def _encoded(body: Json) -> tuple[bytes, str]:
    if body is None or isinstance(body, str):
        return (body or "").encode(errors="replace"), "text/plain; charset=utf-8"
    return json_bytes(body), _JSON


def _models_answer(reply: Reply, api: ChatApi, call: Call, lookup: Lookup) -> tuple[bytes, str]:
    text = "" if reply.text is None else as_text(render(reply.text, lookup))
    if reply.status >= 400:
        return json_bytes(api.error(text or "a scripted error")), _JSON
    tool_calls = [(render_text(each.name, lookup), render(each.arguments, lookup)) for each in reply.tool_calls]
    turn = ModelTurn(call.fields, text, tool_calls)
    if call.fields.get("stream"):
        return b"".join(api.stream(turn)), "text/event-stream"
    return json_bytes(api.whole(turn)), _JSON
