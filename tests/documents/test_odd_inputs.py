"""Inputs that once crashed a parser. `make fuzz` looks for more."""

import pytest
from support.judging import downloaded, expectation, failures

from e2e_verification.documents.parse.markup import parse_markup

ENDLESS = "&#" + "9" * 5000 + ";"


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
