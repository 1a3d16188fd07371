"""Takes from the answer to a resource's `read` what one of its writes is about."""

import re
from contextlib import suppress

from e2e_verification.checks.action import ActionContext
from e2e_verification.documents.models.checks import FieldsUnchanged
from e2e_verification.documents.values import Json, as_text, leaves_of, render, values_named
from e2e_verification.expect.graphql import judge_answer
from e2e_verification.expect.observation import Observation, misses
from e2e_verification.expect.text_search import contains_text

SHORTEST_DISTINCTIVE_TEXT = 4


def watched_values(unchanged: FieldsUnchanged, seen: Observation, context: ActionContext) -> list[Json]:
    """Return the values of the watched fields, whether each watched text is there, and whether the object is gone."""
    values = _values_of(unchanged, seen, context)
    values += [contains_text(as_text(render(each, context.scope)), [seen.text]) for each in unchanged.texts]
    if unchanged.gone:
        read = unchanged.model_copy(update={"expect": unchanged.gone})
        values.append(not misses(judge_answer(read, seen, context.scope, context.target.profile.denied)))
        values += _state_of_object(as_text(context.scope("marker")), seen)
    return values


def _state_of_object(marker: str, seen: Observation) -> list[Json]:
    """Return the fields beside the marker, since one role's delete may only put in the bin what another's removes."""
    try:
        holder = next((leaf.holder for leaf in leaves_of(seen.json) if marker in as_text(leaf.value)), {})
    except ValueError:  # Too much of a page changes by itself.
        return []
    # So do times and counters. Of those, only whether they are set counts.
    plain = ((name, value) for name, value in holder.items() if not isinstance(value, dict | list))
    return [{name: "set" if re.search(r"\d", as_text(value)) else value for name, value in plain}]


def _values_of(unchanged: FieldsUnchanged, seen: Observation, context: ActionContext) -> list[Json]:
    names = unchanged.fields
    if not names:
        return []
    with suppress(ValueError):  # It is a page.
        return [value for name in names for value in values_named(seen.json, name)]
    from e2e_verification.drivers.http.form_fields import parse_page, values_of

    controls = parse_page(seen.text).select("input[name], select[name], textarea[name]")
    if in_form := [each for each in controls if each["name"] in names]:
        return [" ".join(values_of(each)) for each in in_form]
    # A number or a short word may come and go on any page.
    sent = (render(each, context.scope) for each in unchanged.values)
    distinctive = (each for each in sent if isinstance(each, str) and len(each) >= SHORTEST_DISTINCTIVE_TEXT)
    return [each for each in distinctive if not each.isdecimal() and contains_text(each, [seen.text])]
