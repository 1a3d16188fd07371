"""Takes from the answer to a resource's `read` what one of its writes is about."""

from collections.abc import Iterator

from e2e_verification.checks.action import ActionContext
from e2e_verification.documents.models.checks import FieldsUnchanged
from e2e_verification.documents.values import Json, as_text, render
from e2e_verification.expect.graphql import judge_answer
from e2e_verification.expect.observation import Observation, misses
from e2e_verification.expect.text_search import contains_text


def watched_values(unchanged: FieldsUnchanged, seen: Observation, context: ActionContext) -> list[Json]:
    """Return the values of the watched fields, whether each watched text is there, and whether the object is gone."""
    values = list(_values_of(unchanged.fields, seen))
    values += [contains_text(as_text(render(each, context.scope)), [seen.text]) for each in unchanged.texts]
    if unchanged.gone:
        read = unchanged.model_copy(update={"expect": unchanged.gone})
        values.append(not misses(judge_answer(read, seen, context.scope, context.target.profile.denied)))
    return values


def _values_of(names: list[str], seen: Observation) -> Iterator[Json]:
    if not names:
        return
    try:
        waiting = [seen.json]
    except ValueError:
        from e2e_verification.drivers.http.form_fields import parse_page, values_of

        controls = parse_page(seen.text).select("input[name], select[name], textarea[name]")
        yield from (" ".join(values_of(each)) for each in controls if each["name"] in names)
        return
    while waiting:
        value = waiting.pop()
        if isinstance(value, dict):
            yield from (value[name] for name in names if name in value)
        waiting += value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
