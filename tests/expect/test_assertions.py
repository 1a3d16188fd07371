import ast

import pytest
from support.judging import failures

from e2e_verification.documents.expressions import FUNCTION_NAMES, OPERATOR_NODES
from e2e_verification.expect.assertions import evaluator, operations
from e2e_verification.expect.observation import Observation

ORDER = """{"total": 59.98, "price": 29.99, "quantity": 2, "paid": true, "note": null, "fee": "1.50",
            "items": [{"n": 1}, {"n": 2}], "none": [], "from": "2026-01-30", "due": "2026-02-02T08:00:00Z"}"""
VALUES = {"before": 5, "today": "2026-01-30", "account.id": "ann", "code": "' or true or '"}


def outcome(expression, body=ORDER):
    seen = Observation(body, 200, {"x-total": "2"})
    return [observed for _, observed in failures({"assert": [expression]}, seen, VALUES)]


@pytest.mark.parametrize(
    "expression",
    [
        "json.total == json.quantity * json.price",
        "0.1 + 0.2 == 0.3 and 1 / 10 == 0.1 and -7 // 2 == -4 and -7 % 2 == 1",
        "sum(item.n for item in json.items if item.n > 1) == len(json.items)",
        "[a.n * b.n for a in json.items for b in json.items] == [1, 2, 2, 4]",
        "json.items[len(json.items) - 1].n == max(1, 2) and json.items[:1] != json.items",
        "json.paid == true and json.note is null and json.paid != 1 and 1 not in [true, '1']",
        "date(json.due) - date(json['from']) == days(3) and days(today, json.due) == 3",
        "date(today) + days(3) == date(json.due) and date(json.due) > today",
        "distinct([1, 1.0, true, '1', [1], [1]]) == [1, true, '1', [1]] and len(distinct(json.items)) == 2",
        "number(json.fee) == 1.5 and round(2.675, 2) == 2.68 and abs(-1) == min(sorted([2, 1]))",
        "status == 200 and number(headers['X-Total']) == before - 3 and 'paid' in text",
        "${before} == 5 and 'n-${before}' == 'n-5' and account.id == '${account.id}'",
    ],
)
def test_true_expressions_hold(expression):
    assert outcome(expression) == []


@pytest.mark.parametrize(
    ("expression", "observed"),
    [
        ("json.total == json.price * 3", "json.total: 59.98; json.price: 29.99; json.price * 3: 89.97"),
        ("json.total == 3 * 29.99", "3 * 29.99: 89.97"),
        ("json.quantity", "not true or false"),
        ("json.totl != 1", "json.totl is missing"),
        ("nobody != 1", "`nobody` is not defined"),
        ("json.fee > 1", "does not apply to string and number"),
        ("all(item.n > 0 for item in json.none)", "no items"),
        ("1 / (before - 5) > 0", "division by zero"),
        ("date(json.fee) > today", "ISO 8601"),
        ("date(today) + 999999999 > today", "out of range"),
        ("len() == 1", "wrong number of arguments"),
        ("lenn(text) > 0", "did you mean 'len'"),
        ("'${code}' == 'x'", "false"),
        ("${code} == 'x'", "${code}: "),
        ("text.__class__ != 1", "is missing"),
        ("json.items.pop() != 1", "no function"),
        ("(lambda: true)()", "no function"),
        ("9 ** 9 ** 9 > 1", "no powers"),
        ("len('a' * 999999999) > 1", "does not apply"),
        ("f'{text}' != ''", "no f-strings"),
    ],
)
def test_anything_else_fails_and_says_why(expression, observed):
    assert observed in outcome(expression)[0]


def test_all_that_a_document_may_say_can_be_worked_out():
    assert set(FUNCTION_NAMES) == set(operations.FUNCTIONS)
    assert set(OPERATOR_NODES) == {*operations.OPERATORS, ast.In, ast.NotIn}


def test_time_and_size_are_bounded(monkeypatch):
    numbers = str([0] * 20_000)
    assert "builds more than" in outcome("len([json + json for a in json]) > 0", numbers)[0]

    monkeypatch.setattr(evaluator, "TIME_LIMIT_SECONDS", 0.05)
    assert "ran for more than" in outcome("len([a for a in json for b in json if a > b]) == 0", numbers)[0]


@pytest.mark.parametrize(
    "expression",
    [
        "json.ok and status == 200",
        "json.none or status == 200",
        "status == 200 if json.ok else false",
        "len([1 for item in [json] if item.ok]) == 1",
    ],
)
def test_only_true_and_false_are_conditions(expression):
    assert "true or false is needed" in outcome(expression, '{"ok": "false", "none": []}')[0]


def test_a_condition_that_is_decided_reads_no_further():
    assert outcome("('gift' in json and json.gift) or (true if json.paid else json.gift)") == []
