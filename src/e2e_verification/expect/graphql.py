"""Reads what a GraphQL answer says beside its status, which is 200 for data, for a refusal and for a crash alike."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

from e2e_verification.documents.models.actions import Action
from e2e_verification.documents.models.checks import REFUSAL_CODES, Denied, Gone
from e2e_verification.documents.models.expectations import Expect
from e2e_verification.documents.values import Json, Lookup, as_text, dump_json, render_text
from e2e_verification.expect.http import ends_at, status_matches
from e2e_verification.expect.judge import judge
from e2e_verification.expect.matchers.matching import match
from e2e_verification.expect.observation import Comparison, Observation, misses
from e2e_verification.expect.text_search import refusal_text_in

# The specification leaves the code's place open: `extensions.code` is usual, and `type` or `errorType` occur.
_CODE_NAME = re.compile(r"(error_?)?(code|type|classification)", re.IGNORECASE)
_NOT_FOUND = re.compile(r"not.?found|^404$", re.IGNORECASE)
_CRASH = re.compile(r"internal|server.?error|unavailable|unexpected|time.?out|^5\d\d$", re.IGNORECASE)
_INVALID = re.compile(r"validation|parse|syntax|bad.?(request|user.?input)", re.IGNORECASE)
_ERROR_TYPE = re.compile(r"Errors?(Result)?$")
_ANY_CRASH = Observation(
    '{"data": null, "errors": [{"message": "?", "extensions": {"code": "INTERNAL_SERVER_ERROR"}}]}'
)
_GONE = "a refusal, or what the resource's `gone` says"
_EMPTY_ANSWER = Observation('{"data": {}}')
_LONGEST_CODE, _LONGEST_MESSAGE = 60, 400  # A longer one is left out: a cut could leave a part of a secret unmasked.


@dataclass(frozen=True)
class GraphqlAnswer:
    """An answer of the form `{data, errors}`."""

    data: Json
    errors: list[Json]
    was_executed: bool  # It has the key `data`.

    @property
    def has_data(self) -> bool:
        return _holds_a_value(self.data)

    @property
    def has_only_errors(self) -> bool:
        return bool(self.errors) and not self.has_data

    @property
    def is_an_error_member(self) -> bool:
        """Whether its one result is the member of a union that is named as an error."""
        results = list(self.data.values()) if isinstance(self.data, dict) else []
        only = results[0] if len(results) == 1 and isinstance(results[0], dict) else {}
        return bool(only.get("errorCode") or _ERROR_TYPE.search(as_text(only.get("__typename", ""))))

    @property
    def codes(self) -> list[str]:
        return list(dict.fromkeys(code for error in self.errors for code in _codes_of(error)))

    @property
    def refused(self) -> bool:
        """Whether it is a refusal by the usual codes."""
        return self.refuses(REFUSAL_CODES)

    def refuses(self, codes: Collection[str]) -> bool:
        """Return whether it has no data, and each of its errors has one of these codes."""
        wanted = {code.upper() for code in codes}
        return self.has_only_errors and all(wanted & {c.upper() for c in _codes_of(each)} for each in self.errors)

    @property
    def finds_nothing(self) -> bool:
        """Whether each of its errors says that something is not there, as a 404 does."""
        return bool(self.errors) and all(any(map(_NOT_FOUND.search, _codes_of(each))) for each in self.errors)

    @property
    def crashed(self) -> bool:
        """Whether a code says that the server failed, as a 5xx does."""
        return any(map(_CRASH.search, self.codes))

    @property
    def was_invalid(self) -> bool:
        """Whether the request was turned down for its form. A gateway's failure has no `data` either."""
        points_into_it = all(
            isinstance(each, dict) and "locations" in each and "path" not in each for each in self.errors
        )
        return not (self.was_executed or self.crashed) and (points_into_it or any(map(_INVALID.search, self.codes)))

    @property
    def failed_below_the_top(self) -> bool:
        """Whether an error lies within a field's result. A mutation has been carried out by then."""
        paths = (error.get("path") for error in self.errors if isinstance(error, dict))
        return any(isinstance(path, list) and len(path) > 1 for path in paths)

    def describe(self, *, with_message: bool = False) -> str:
        """Return its errors in words. A message may quote data, so it is left out unless it is asked for."""
        words = f"the error {', '.join(self.codes)}" if self.codes else "an error without a code"
        first = self.errors[0]
        message = as_text(first.get("message", "") if isinstance(first, dict) else first)
        return f"{words}: {message}" if with_message and 0 < len(message) <= _LONGEST_MESSAGE else words


def read_answer(document: Json) -> GraphqlAnswer | None:
    """Return the answer, if the document has that form. One with content beside `data` is some other API's."""
    if not isinstance(document, dict) or document.keys().isdisjoint({"data", "errors"}):
        return None
    errors = document.get("errors") or []
    if not isinstance(errors, list) or any(document[key] for key in document.keys() - {"data", "errors", "extensions"}):
        return None
    return GraphqlAnswer(document.get("data"), errors, "data" in document)


def answer_in(seen: Observation) -> GraphqlAnswer | None:
    """Return what was observed as such an answer, if it is one."""
    try:
        return read_answer(seen.json)
    except ValueError:
        return None


def failure_in(seen: Observation) -> GraphqlAnswer | None:
    """Return an answer that has errors and no data. At any address, that is never a success."""
    answer = answer_in(seen) if '"errors"' in seen.text else None  # Spares all other answers the parsing.
    return answer if answer and answer.has_only_errors else None


def answer_to(action: Action, seen: Observation) -> GraphqlAnswer | None:
    """Return the answer to a `graphql` check, in which any other success is an error; for other checks, a failure."""
    if action.graphql is None or action.stream or action.expect.file:
        return failure_in(seen)
    with suppress(ValueError):
        if isinstance(document := seen.json, dict) and not document.keys().isdisjoint({"data", "errors"}):
            errors = document.get("errors") or []
            return GraphqlAnswer(
                document.get("data"), errors if isinstance(errors, list) else [errors], "data" in document
            )
    return GraphqlAnswer(None, ["the answer is not GraphQL"], was_executed=True) if _is_2xx(seen) else None


def judge_answer(action: Action, seen: Observation, lookup: Lookup, denied: Denied) -> list[Comparison]:
    """Compare an HTTP answer with its expectation. Errors in a 2xx are a miss, unless that allows for them."""
    expect, answer = action.expect, answer_to(action, seen)
    if isinstance(expect, Gone):
        return [_compare_with_absence(answer, seen, lookup, denied.overlaid_by(expect.denied))]
    if expect.refused:
        rest = judge(expect.model_copy(update={"status": expect.status or [seen.status or 0]}), seen, lookup)
        return [_compare_with_refusal(action, answer, seen, lookup, denied), *rest]
    comparisons = judge(expect, seen, lookup)
    if not (answer and answer.errors and _is_2xx(seen)):
        return comparisons
    if answer.has_only_errors if misses(comparisons) else not _allows_for(expect, answer, lookup, denied):
        comparisons.insert(0, Comparison(False, "an answer without errors", answer.describe(with_message=True)))
    return comparisons


def names_the_error(expect: Expect, lookup: Lookup) -> bool:
    """Return whether an expectation of an error tells that error from a crash."""
    return bool(misses(_judge_body(expect, _ANY_CRASH, lookup)))


def _compare_with_refusal(
    action: Action, answer: GraphqlAnswer | None, seen: Observation, lookup: Lookup, denied: Denied
) -> Comparison:
    got = f"status {seen.status}"
    if answer and answer.failed_below_the_top and action.default_risk.mutates:
        return Comparison(False, "a refusal", f"{got}: it was carried out, and only its result has {answer.describe()}")
    by_status = seen.status != 404 and status_matches(denied.status, seen.status, lookup)
    got += f" with {answer.describe() if answer.has_only_errors else 'no refusal'}" if answer else ""
    return Comparison(by_status or bool(answer and answer.refuses(denied.codes)), "a refusal", got)


def _compare_with_absence(
    answer: GraphqlAnswer | None, seen: Observation, lookup: Lookup, denied: Denied
) -> Comparison:
    status, place = seen.status or 0, urlsplit(seen.headers.get("location", "")).path
    if answer and status < 500:
        says_no = answer.finds_nothing or answer.refuses(denied.codes) or not answer.errors
        if says_no and not answer.has_data:
            return Comparison(True, _GONE)
    signs = (
        status in (404, 410) or (status < 500 and status_matches(denied.status, status, lookup)),
        300 <= status < 400 and any(ends_at(place, render_text(path, lookup)) for path in denied.redirect),
        refusal_text_in(denied, seen.text, lookup),
        fits_denied_json(denied, seen, lookup),
    )
    errors = f" with {answer.describe()}" if answer and answer.has_only_errors else ""
    return Comparison(any(signs), _GONE, f"status {status}{errors}")


def fits_denied_json(denied: Denied, seen: Observation, lookup: Lookup) -> bool:
    """Return whether an answer has the JSON body of a refusal."""
    try:
        return bool(denied.json_ and not misses(match(denied.json_, seen.json, lookup)))
    except ValueError:  # It is no JSON.
        return False


def _allows_for(expect: Expect, answer: GraphqlAnswer, lookup: Lookup, denied: Denied) -> bool:
    """Return whether an expectation that holds of an answer with errors does not hold merely because of them."""
    without_errors = _judge_body(expect, Observation(dump_json({"data": answer.data})), lookup)
    if misses(without_errors):  # It asks for them.
        return True
    # An error leaves null behind. That is an absence only if the error says so.
    says_no = answer.finds_nothing or replace(answer, data=None).refuses(denied.codes)
    if answer.has_only_errors:
        return says_no and bool(misses(_judge_body(expect, _EMPTY_ANSWER, lookup)))
    return bool(without_errors) and (says_no or not expect.claims_absence)


def _judge_body(expect: Expect, body: Observation, lookup: Lookup) -> list[Comparison]:
    return judge(expect.model_copy(update={"status": None, "headers": {}, "elapsed_ms": None}), body, lookup)


def _is_2xx(seen: Observation) -> bool:
    return 200 <= (seen.status or 0) < 300


def _holds_a_value(value: Json) -> bool:
    if isinstance(value, dict):  # Clients ask for the type's name beside every field.
        return any(map(_holds_a_value, [each for key, each in value.items() if key != "__typename"] or value.values()))
    if isinstance(value, list):  # An empty list is an answer, as it is of any API.
        return not value or any(map(_holds_a_value, value))
    return value is not None


def _codes_of(error: Json) -> Iterator[str]:
    for place in (error.get("extensions"), error) if isinstance(error, dict) else ():
        if isinstance(place, dict):
            fields = ((name, value) for name, value in place.items() if _CODE_NAME.fullmatch(name))
            codes = (str(value) for _, value in fields if isinstance(value, str | int))
            yield from (code for code in codes if len(code) <= _LONGEST_CODE)
