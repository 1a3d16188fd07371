"""A stub during one scenario: which entry answers a call, and what went unanswered."""

from collections import Counter

from e2e_verification.documents.stubs import Reply, ScriptEntry, Stub, When
from e2e_verification.documents.substitution import Lookup, Unresolved, render_text
from e2e_verification.documents.values import Json, as_text
from e2e_verification.evidence.nameless import mask_nameless_secrets
from e2e_verification.evidence.redaction import Redactor
from e2e_verification.expect.capture import NothingCaptured, capture
from e2e_verification.expect.judge import judge, path_matches
from e2e_verification.expect.observation import Comparison
from e2e_verification.target.bodies import MEGABYTE
from e2e_verification.target.signing import is_signed
from e2e_verification.target.stubs.calls import Call
from e2e_verification.target.stubs.replies import answer_of, unscripted
from e2e_verification.target.stubs.server import Answer, Incoming

MAX_CALLS = 10_000
MAX_LOG_MB = 50
_MOST_PROBLEMS = 10
_ACCEPTED = Reply.model_construct()


class Script:
    def __init__(self, stub: Stub, key: bytes, lookup: Lookup, redactor: Redactor) -> None:
        self._stub = stub
        self._key = key
        self._redactor = redactor
        self.start_afresh(lookup)

    def start_afresh(self, lookup: Lookup) -> None:
        self.calls: list[Call] = []
        self.problems: list[str] = []  # The first few.
        self.problem_count = 0
        self.first_stray: Call | None = None
        self._scenario_lookup = lookup
        self._captures: dict[str, Json] = {}
        self._taken: Counter[int] = Counter()
        self._logged_bytes = 0

    def complain(self, problem: str) -> None:
        self.problem_count += 1
        if len(self.problems) < _MOST_PROBLEMS:
            self.problems.append(problem)

    def answer(self, request: Incoming) -> Answer:
        self._logged_bytes += len(request.body) + len(request.target) + sum(map(len, request.headers.values()))
        if len(self.calls) >= MAX_CALLS or self._logged_bytes > MAX_LOG_MB * MEGABYTE:
            self.complain(f"a call is past the limit of {MAX_CALLS:,} calls or {MAX_LOG_MB} MB in a scenario")
            return Answer(507)
        sign = self._stub.sign
        signature_valid = is_signed(sign, self._key, request.headers, request.body) if sign else None
        call = Call(request, to_model=self._stub.kind == "chat", signature_valid=signature_valid)
        call.mask_credentials(self._redactor)
        self.calls.append(call)
        return self._scripted(call) if self._stub.script else answer_of(_ACCEPTED, call, self._lookup)

    def _lookup(self, name: str) -> Json:
        return self._captures[name] if name in self._captures else self._scenario_lookup(name)

    def _scripted(self, call: Call) -> Answer:
        attempts = []
        for index, entry in enumerate(self._stub.script):
            comparisons = self._compare(entry, call)
            if all(each.holds for each in comparisons):
                try:
                    return self._take(index, entry, call)
                except (NothingCaptured, Unresolved, _Spent) as why:
                    comparisons.append(Comparison(False, "", str(why)))
            attempts.append((entry, comparisons))
        entry, comparisons = min(attempts, key=lambda attempt: _distance(attempt[1]))
        comparisons = mask_nameless_secrets(comparisons, call.observation, self._redactor)
        miss = next(each for each in comparisons if not each.holds)
        why_not = f"expected {miss.expected}, observed {miss.observed}" if miss.expected else miss.observed
        self.complain(
            f"no entry matches call {len(self.calls)}, {call.method} {call.path}; "
            f"the nearest is at {entry.source}: {why_not}"
        )
        self.first_stray = self.first_stray or call
        return unscripted(call)

    def _compare(self, entry: ScriptEntry, call: Call) -> list[Comparison]:
        if self._stub.kind == "chat" and call.api is None and entry.reply.body is None:
            return [Comparison(False, "a POST of `messages` to /v1/chat/completions or /v1/messages", "another call")]
        try:
            return _judged(entry.when, call, self._lookup) if entry.when else []
        except Unresolved as why:
            return [Comparison(False, "", str(why))]

    def _take(self, index: int, entry: ScriptEntry, call: Call) -> Answer:
        if self._taken[index] == entry.times:
            raise _Spent(f"it fits, but its `times: {entry.times}` is used up")
        found = {name: capture(source, call.observation, self._lookup) for name, source in entry.capture.items()}
        for name, source in entry.capture.items():
            if source.secret:
                self._redactor.add_secret(as_text(found[name]))
        answer = answer_of(entry.reply, call, lambda name: found[name] if name in found else self._lookup(name))
        self._captures.update(found)
        self._taken[index] += 1
        return answer


class _Spent(Exception):
    pass


def _judged(when: When, call: Call, lookup: Lookup) -> list[Comparison]:
    comparisons = []
    if when.method:
        comparisons.append(Comparison(when.method == call.method, f"method {when.method}", f"method {call.method}"))
    if when.path:
        glob = render_text(when.path, lookup)
        comparisons.append(Comparison(path_matches(glob, call.path), f"path {glob}", f"path {call.path}"))
    return comparisons + judge(when.model_copy(update={"path": None}), call.observation, lookup)


def _distance(comparisons: list[Comparison]) -> tuple[int, int]:
    """Nearest is the entry that missed the fewest expectations, and of those the one that met the most."""
    met = sum(each.holds for each in comparisons)
    return sum(not each.holds and bool(each.expected) for each in comparisons), -met
