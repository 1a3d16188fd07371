from urllib.parse import unquote

import jsonpath_rfc9535
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.judging import lookup_in

from e2e_verification.documents.models.matchers import Matcher
from e2e_verification.documents.values import dump_json, parse_json, render, render_text, render_url
from e2e_verification.expect.jsonpath import select
from e2e_verification.expect.matchers.matching import match
from e2e_verification.expect.values import NOTHING, identity, same

seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None, suppress_health_check=[*HealthCheck])

texts = st.text("ab '\"\\${}[]().*|/%\n\x01é東", max_size=8)
amounts = st.decimals(-1000, 1000, places=2)
scalars = st.none() | st.booleans() | st.integers(-2, 2) | amounts | texts
values = st.recursive(
    scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("ab"), inner), max_leaves=6
)
LEAVES = [{key: "${v}"} for key in ("equals", "in", "contains", "gt", "lte", "same_items", "length", "sum")]
LEAVES += [
    {"unique": True},
    {"sorted": True},
    {"matches": "a"},
    {"type": "integer"},
    {"per": {"by": "$.a", "length": 1}},
]
matchers = st.recursive(
    st.sampled_from(LEAVES),
    lambda inner: st.dictionaries(
        st.sampled_from(["not", "each", "any", "$.a", "$[*]"]), inner, min_size=1, max_size=2
    ),
    max_leaves=3,
)


def holds(matcher, value, operand=None):
    return all(each.holds for each in match(Matcher.model_validate(matcher), value, lookup_in({"v": operand})))


@seeded
@given(matchers, values, values)
def test_a_matcher_and_its_negation_never_both_hold(matcher, value, operand):
    assert not (holds(matcher, value, operand) and holds({"not": matcher}, value, operand))
    assert not holds(matcher, NOTHING, operand)


@seeded
@given(values, values)
def test_equality_survives_json_and_agrees_with_uniqueness(a, b):
    assert holds({"equals": "${v}"}, parse_json(dump_json(a)), a)
    assert same(a, b) == same(b, a) == (identity(a) == identity(b)) != holds({"unique": True}, [a, b])


@seeded
@given(st.lists(amounts))
def test_list_matchers_agree_with_plain_arithmetic(numbers):
    assert holds({"sum": "${v}"}, numbers, sum(numbers))
    assert holds({"sorted": True}, numbers) == (numbers == sorted(numbers))
    assert holds({"same_items": "${v}"}, numbers, sorted(numbers))
    assert not holds({"same_items": "${v}"}, [*numbers, 1], numbers)


@seeded
@given(values, st.lists(st.sampled_from([".a", "['b']", "[0]", "[-1]", "[2]"]), max_size=3))
def test_plain_paths_select_what_the_library_does(document, steps):
    path = "$" + "".join(steps)

    assert select(path, document, lookup_in({})).values == jsonpath_rfc9535.find(path, document).values()


@seeded
@given(texts)
def test_a_value_in_a_path_or_a_pattern_is_only_ever_data(text):
    lookup = lookup_in({"v": text})

    for literal in ("${v}", "'${v}'", '"${v}"'):
        assert select(f"$[?@ == {literal}]", [text, text + "x"], lookup).values == [text]
        assert select(f"$[{literal}]", {text: 1, text + "x": 2}, lookup).values == [1]
    assert select("$.${v}", {text: 1}, lookup).values == [1]
    assert holds({"matches": r"\A${v}\Z"}, text, text)


@seeded
@given(values)
def test_a_whole_substitution_keeps_its_value_and_is_not_expanded_again(value):
    assert render({"k": ["${v}"]}, lookup_in({"v": value}))["k"][0] is value


@seeded
@given(texts)
def test_text_is_substituted_in_one_pass(text):
    lookup = lookup_in({"v": text})

    assert render_text("<${v}> $${v}", lookup) == f"<{text}> ${{v}}"
    if text not in (".", ".."):
        _, _, segment = render_url("/orders/${v}", lookup).split("/")
        assert unquote(segment) == text
