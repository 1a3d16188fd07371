"""Inputs that once crashed a parser. `make fuzz` looks for more."""

import graphql
import pytest
from support.judging import downloaded, expectation, failures

from e2e_verification.documents.graphql.queries import arguments_of
from e2e_verification.documents.parse.markup import parse_markup
from e2e_verification.expect.jsonpath import select
from e2e_verification.expect.observation import CannotJudge

LONG_NUMBER = "9" * 5000
ENDLESS = f"&#{LONG_NUMBER};"


@pytest.mark.parametrize("odd", ["<![x]>", "<![ ]>", ENDLESS, f'<a title="{ENDLESS}">'], ids=range(4))
def test_markup_that_a_browser_shows_is_read(odd):
    assert parse_markup(f"{odd}<input name=note>").input["name"] == "note"
    assert failures({"text": {"not": {"contains": "Tea & cake"}}}, f"{odd}<p>Tea &amp; cake")


def test_a_page_that_python_would_reject_is_judged_like_any_other(app):
    app.server.on("GET /api/payroll", "<![x]><h1>Payroll</h1><ul><li>Ida Quill<li>Max Reed</ul>")
    result = app.api("access: [{id: payroll, path: /payroll, allow: [boss]}]")

    assert (result.status("payroll", "boss"), result.row("payroll", "clerk")["reason_code"]) == ("PASS", "leak")


@pytest.mark.parametrize("separator", ['"', "\r"])
def test_a_quote_or_a_line_break_separates_no_cells(tmp_path, separator):
    export = downloaded(tmp_path / "export.csv", f"sep={separator}\nid,name\n1,Tea\n".encode())

    assert failures({"file": {"columns": {"contains": "name"}}}, export) == []
    assert list(expectation({"file": {"delimiter": separator}}).file.faults())


@pytest.mark.parametrize(
    "expect",
    [
        "{assert: 'status < 1e99999999999999999999'}",
        "{json: {'$[?@.total < 1e999]': []}}",
        f"{{json: {{? '$[1:{LONG_NUMBER}]' : []}}}}",
    ],
    ids=["assert", "filter", "slice"],
)
def test_a_number_out_of_range_is_an_error_at_its_line(errors, expect):
    (error,) = errors(f"api_probes: [{{id: a, role: admin, path: /, expect: {expect}}}]")

    assert "p.yaml:4" in error and error.endswith("a number in it is out of range")


def test_each_of_thousands_of_decimals_is_read_exactly_wherever_it_stands():
    prices = ", ".join(["0.1"] * 5000)

    assert failures({"assert": f"'é' != 'ü' and 0.1 + 0.2 == 0.3\r\nand sum([{prices}]) == 500.0"}, "{}") == []


def test_a_path_cannot_be_judged_with_a_value_that_is_out_of_range():
    with pytest.raises(CannotJudge, match="once its values are filled in"):
        select("$[1:${count}${count}]", [], lambda _: int("9" * 3000))


def test_a_graphql_number_out_of_range_leaves_the_other_arguments_known():
    assert arguments_of('mutation {add(note: "a", price: 1e999)}', None, {}) == {"note": "a", "price": None}


@pytest.mark.parametrize(
    ("schema", "is_refused_when_read"),
    [("query {order {id}}", False), ("type Query {order: Order} union Order = Int", graphql.version_info < (3, 3))],
)
def test_a_graphql_schema_that_is_not_valid_is_an_error(errors, write, schema, is_refused_when_read):
    write("schema.graphql", schema)

    (error,) = errors(
        "graphql: [{path: /graphql, schema: schema.graphql}]\n"
        "api_probes: [{id: a, role: admin, graphql: '{order {id}}'}]"
    )

    line, message = (4, "is neither SDL") if is_refused_when_read else (5, "the schema itself is not valid")
    assert f"p.yaml:{line}:" in error and message in error
