"""Reads what a GraphQL answer says beside its status, which is 200 for data, for a refusal and for a crash alike."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from e2e_verification.documents.models.actions import Action
from e2e_verification.documents.models.checks import REFUSAL_CODES, Denied
from e2e_verification.documents.values import Json, Lookup, as_text
from e2e_verification.expect.http import status_matches
from e2e_verification.expect.judge import judge
from e2e_verification.expect.observation import Comparison, Observation, misses

# The specification leaves the code's place open: `extensions.code` is usual, and `type` or `errorType` occur.
_CODE_NAME = re.compile(r"(error_?)?(code|type|classification)", re.IGNORECASE)
_EMPTY_ANSWER = Observation('{"data": {}}')
_LONGEST_MESSAGE = 200


@dataclass(frozen=True)
class GraphqlAnswer:
    """An answer of the form `{data, errors}`."""

    data: Json
    errors: list[Json]
    was_executed: bool  # Without the key `data`, the request was turned down before any field was resolved.

    @property
    def has_data(self) -> bool:
        return _holds_a_value(self.data)

    @property
    def has_only_errors(self) -> bool:
        return bool(self.errors) and not self.has_data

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
    def failed_below_the_top(self) -> bool:
        """Whether an error lies within a field's result. A mutation has been carried out by then."""
        paths = (error.get("path") for error in self.errors if isinstance(error, dict))
        return any(isinstance(path, list) and len(path) > 1 for path in paths)

    def describe(self, *, with_message: bool = False) -> str:
        """Return its errors in words. A message may quote data, so it is left out unless it is asked for."""
        words = f"the error {', '.join(self.codes)}" if self.codes else "an error without a code"
        first = self.errors[0]
        message = as_text(first.get("message", "") if isinstance(first, dict) else first)
        return f"{words}: {message[:_LONGEST_MESSAGE]}" if with_message and message else words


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


def judge_answer(action: Action, seen: Observation, lookup: Lookup, denied: Denied) -> list[Comparison]:
    """Compare an HTTP answer with its expectation. Errors in a 2xx are a miss, unless the expectation is about them."""
    expect, answer = action.expect, answer_in(seen) if action.graphql else failure_in(seen)
    if expect.refused:
        by_status = seen.status != 404 and status_matches(denied.status, seen.status, lookup)
        holds = by_status or bool(answer and answer.refuses(denied.codes))
        got = answer.describe() if answer and answer.has_only_errors else "no error" if not answer else "data"
        rest = judge(expect.model_copy(update={"status": expect.status or [seen.status or 0]}), seen, lookup)
        return [Comparison(holds, "a refusal", f"status {seen.status} with {got}"), *rest]
    comparisons = judge(expect, seen, lookup)
    if not (answer and answer.errors and 200 <= (seen.status or 0) < 300):
        return comparisons
    about_the_body = expect.model_copy(update={"status": None, "headers": {}, "elapsed_ms": None})
    if answer.has_only_errors:  # What holds of an empty answer too, such as an absence, would hold of any failure.
        unexpected = not misses(judge(about_the_body, _EMPTY_ANSWER, lookup))
    else:
        unexpected = action.graphql is not None and not judge(about_the_body, _EMPTY_ANSWER, lookup)
    if unexpected or (answer.has_only_errors and misses(comparisons)):
        comparisons.insert(0, Comparison(False, "an answer without errors", answer.describe(with_message=True)))
    return comparisons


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
            yield from (str(value)[:60] for _, value in fields if isinstance(value, str | int))
