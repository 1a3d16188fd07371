import pytest
from support.judging import failures

from e2e_verification.documents.values import Unresolved
from e2e_verification.expect import patterns

EVENTS = "{precedes: {first: {$.k: artifact}, then: {$.k: signal}, by: $.p}}"


@pytest.mark.parametrize(
    ("matcher", "good", "bad"),
    [
        ("1", "1.0", "true"),
        ("1", "1", '"1"'),
        ("4.5", "4.50", "4.5000000000000000001"),
        ("9007199254740993", "9007199254740993", "9007199254740992"),
        ("null", "null", "false"),
        ("[1, [true]]", "[1, [true]]", "[1, [1]]"),
        ("{equals: {a: 1}}", '{"a": 1}', '{"a": 1, "b": 2}'),
        ("{not: null}", "0", "null"),
        ("{in: [1, a]}", '"a"', "true"),
        ("{contains: ell}", '"hello"', '"HELLO"'),
        ("{contains: 1}", "[2, 1]", '["1", true]'),
        ("{contains: {a: 1}}", '[{"a": 1, "b": 2}]', '[{"a": 2}, {"b": 1}]'),
        ("{contains: a}", '{"a": null}', '{"b": "a"}'),
        ("{matches: '^[0-9]+$'}", '"12"', "12"),
        ("{type: integer}", "3.0", "3.5"),
        ("{type: number}", "3.5", "true"),
        ("{type: null}", "null", '""'),
        ("{length: 2}", '"ab"', "2"),
        ("{length: {gte: 1}}", "[0]", "{}"),
        ("{gt: 1}", "1.01", "1"),
        ("{gt: 1}", "2", '"2"'),
        ("{lte: 1}", "1", "true"),
        ("{between: [10, 80]}", "80", "80.01"),
        ("{lt: '2026-02-01'}", '"2026-01-31"', '"2026-02-01"'),
        ("{lt: '2026-01-01T10:00:00Z'}", '"2026-01-01T11:00:00+02:00"', '"2026-01-01T09:00:00-02:00"'),
        ("{each: {gt: 0}}", "[1, 2]", "[]"),
        ("{any: {$.a: 1}}", '[{}, {"a": 1}]', "[]"),
        ("{sum: 0.3}", "[0.1, 0.2]", "[0.1, 0.20000000000000001]"),
        ("{sum: {by: $.p, equals: 4.5}}", '[{"p": "3.00"}, {"p": 1.5}]', '[{"p": 4.5}, {}]'),
        ("{sum: {gt: 0}}", "[1]", "[1e999999, 1]"),
        ("{same_items: [1, 1, 2]}", "[2, 1, 1.0]", "[1, 2, 2]"),
        ("{unique: true}", '[1, true, "1", [1], [true]]', "[1.0, 1]"),
        ("{unique: {by: $.t}}", '[{"t": 1}, {"t": 2}]', '[{"t": 1}, {}]'),
        ("{sorted: true}", "[1, 1, 10]", '[1, "2"]'),
        ("{sorted: {by: $.n, descending: true}}", '[{"n": 2}, {"n": 1}]', '[{"n": 1}, {"n": 2}]'),
        ("{per: {by: $.w, length: 2}}", '[{"w": 1}, {"w": 1}]', "[]"),
        (EVENTS, '[{"k": "artifact", "p": 1}, {"k": "signal", "p": 1}]', '[{"k": "artifact", "p": 1}]'),
        (EVENTS, '[{"k": "artifact", "p": 1}, {}, {"k": "signal", "p": 1}]', '[{"k": "artifact"}, {"k": "signal"}]'),
    ],
)
def test_each_matcher_holds_of_a_good_value_and_not_of_a_bad_or_missing_one(matcher, good, bad):
    written = f"json: {{$.v: {matcher}}}"

    assert not failures(written, f'{{"v": {good}}}')
    assert failures(written, f'{{"v": {bad}}}')
    assert failures(written, "{}")[0][1] == "$.v: missing"


@pytest.mark.parametrize(
    ("inner", "value"),
    [
        ("{gt: 5}", '"x"'),
        ("{contains: a}", "null"),
        ("{$.a: 1}", "{}"),
        ("{each: 1}", "[]"),
        ("{any: {$.a: 1}}", "[{}]"),
    ],
)
def test_not_never_turns_missing_or_mistyped_data_into_a_pass(inner, value):
    assert failures(f"json: {{not: {inner}}}", value)


def test_not_holds_once_one_part_is_plainly_false():
    assert not failures("json: {not: {any: {$.a: {exists: true, equals: 1}}}}", '[{}, {"a": 2}]')
    assert not failures("json: {not: {any: 1}}", "[]")


def test_only_exists_false_holds_of_nothing():
    assert not failures("json: {$.a.b: {exists: false}, '$.c[*]': {exists: false}}", '{"c": []}')
    assert failures("json: {$.a: {exists: false}}", '{"a": null}') == [("$.a does not exist", "$.a: null")]
    assert failures("json: {$.a: {not: 1}}", "{}") == [("$.a does not equal 1", "$.a: missing")]


@pytest.mark.parametrize("body", ["<html>", "", "[" * 100_000, "NaN", "1e9999999999999999999999"], ids=range(5))
def test_nothing_holds_of_a_body_that_is_not_json(body):
    [(_, observed)] = failures("json: {$.a: {exists: false}}", body)

    assert "JSON" in observed


@pytest.mark.parametrize("matcher", ["{unique: true}", "[1]", "{$..a: {length: 1}}"])
def test_deep_json_fails_without_an_exception(matcher):
    assert failures(f"json: {matcher}", "[" + ",".join(["[" * 700 + "]" * 700] * 2) + "]")


@pytest.mark.parametrize(
    ("matcher", "value", "expected", "observed"),
    [
        ("59.98", "60", "$.v equals 59.98", "$.v: 60"),
        ("{each: {$.o: a}}", '[{"o": "a"}, {"o": "b"}]', '$.v: each $.o equals "a"', '$.v[1].o: "b"'),
        ("{length: 1}", "[1, 2]", "$.v length equals 1", "length 2 in $.v: [1, 2]"),
        ("{unique: {by: $.t}}", '[{"t": 7}, {"t": 7}]', "$.v is unique by $.t", "$.v[1].t: 7 (repeats item 0)"),
        ("{not: {any: {gt: 2}}}", "[1, 3, 2]", "$.v not (any is greater than 2)", "$.v[1]: 3"),
        ("{sorted: true}", "[1, 3, 2]", "$.v is sorted", "$.v[2]: 2 (comes after 3)"),
        ("{sum: 4}", "[1.50, 3]", "$.v sum equals 4", "sum 4.50 in $.v: [1.50, 3]"),
        (
            "{same_items: [1, 2]}",
            "[3, 1]",
            "$.v has the same items as [1, 2]",
            "no 2 in $.v: [3, 1]; $.v[0]: 3 (not expected)",
        ),
        (
            "{per: {by: $.w, length: 2}}",
            '[{"w": 4}]',
            "$.v: per $.w, length equals 2",
            'length 1 in $.v[?@.w == 4]: [{"w": 4}]',
        ),
    ],
)
def test_a_failure_names_what_offends(matcher, value, expected, observed):
    assert failures(f"json: {{$.v: {matcher}}}", f'{{"v": {value}}}') == [(expected, observed)]


def test_precedes_pairs_items_by_their_key():
    events = '[{"k": "artifact", "p": 1}, {"k": "signal", "p": 2}, {"k": "artifact", "p": 2}]'

    assert failures(f"json: {EVENTS}", events)[0][1] == '$[1]: {"k": "signal", "p": 2} (no `first` comes before it)'


def test_offenders_are_bounded_but_a_value_is_whole_up_to_where_evidence_cuts():
    assert failures("json: {each: 0}", str([1] * 1000))[0][1].endswith("$[4]: 1 and 995 more")
    assert "Ab" * 4000 in failures("json: 0", '["' + "Ab" * 500_000 + '"]')[0][1][:20_000]


@pytest.mark.parametrize("admins", [0, 1, 2])
def test_the_shape_of_a_result_depends_on_the_path_alone(admins):
    users = ", ".join(['{"role": "clerk"}'] + ['{"role": "admin", "name": "x"}'] * admins)

    assert not failures({"json": {"$[?(@.role=='admin')].name": ["x"] * admins}}, f"[{users}]")


@pytest.mark.parametrize(
    ("path", "found"),
    [
        ("$[?@ > 1.1 && @ < 2]", 1),
        ("$[?@ == 1.1]", 1),
        ("$[?@ == 9007199254740993]", 1),
        ("$[?@ >= 1]", 5),
        ("$[?@ != true]", 6),
        ("$[?match(@, 'a.')]", 1),
        ("$[?match(@, 'a')]", 0),
        ("$[?search(@, 'b')]", 1),
    ],
)
def test_filters_are_exact(path, found):
    body = '[1, 1.10, 1.10000000000000000001, 9007199254740992, 9007199254740993, true, "ab"]'

    assert not failures({"json": {path: {"length": found}}}, body)


def test_a_captured_mapping_means_equality():
    values = {"before": {"exists": True}}

    assert failures({"json": {"$.a": "${before}"}}, '{"a": 1}', values)
    assert not failures({"json": {"$.a": "${before}"}}, '{"a": {"exists": true}}', values)


def test_a_value_in_a_pattern_stands_for_itself_and_is_shown_unescaped():
    assert failures({"text": {"matches": "^${v}$"}}, "abc", {"v": "a.*"}) == [("text matches /^a.*$/", "text: abc")]


def test_a_runaway_pattern_fails_even_under_not(monkeypatch):
    monkeypatch.setattr(patterns, "TIME_LIMIT_SECONDS", 0.05)

    [(_, observed)] = failures({"text": {"not": {"matches": "^(a|aa)+$"}}}, "a" * 80 + "!")

    assert "ran for more than" in observed


def test_an_operand_of_the_wrong_kind_fails_and_one_without_a_value_is_raised():
    assert "needs a list" in failures({"json": {"not": {"in": "${v}"}}}, "1", {"v": 2})[0][1]
    with pytest.raises(Unresolved):
        failures({"json": {"$.missing": {"each": "${unset}"}}}, "{}")


@pytest.mark.parametrize("matcher", ["{not: admin}", "{not: {in: [admin, root]}}", "{not: null}", "admin"])
def test_the_list_that_a_path_gives_is_not_compared_with_one_value(matcher):
    [(_, observed)] = failures(f'json: {{"$[*].role": {matcher}}}', '[{"role": "admin"}]')
    assert "use `each`, `any` or `contains`" in observed


def test_the_list_that_a_path_gives_is_compared_with_a_list():
    assert not failures('json: {"$[*].role": {not: [root], in: [[admin], []]}}', '[{"role": "admin"}]')


@pytest.mark.parametrize("matcher", ["{unique: true}", "{sorted: true}"])
def test_a_path_that_finds_nothing_proves_no_order_and_no_uniqueness(matcher):
    assert failures(f'json: {{"$.itmes[*].id": {matcher}}}', '{"items": [{"id": 1}, {"id": 1}]}')
    assert not failures(f"json: {{$.items: {matcher}}}", '{"items": []}')


@pytest.mark.parametrize(("value", "holds"), [("449", True), ("449.0", True), ('"449"', False), ("true", False)])
def test_a_long_list_of_choices_is_compared_whole_and_shown_in_part(value, holds):
    choices = [*range(450), None, "a"]
    missed = failures({"json": {"$": {"in": choices}}}, value)

    assert [expected for expected, _ in missed] == ([] if holds else [f"$ is one of {choices[:100]} and 352 more"])
