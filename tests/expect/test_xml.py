"""`expect.xml` and the captures by XPath, header and address."""

import pytest
from support.judging import failures, lookup_in

from e2e_verification.documents.models.expectations import Capture
from e2e_verification.documents.xpath import xpath_fault
from e2e_verification.expect.capture import NothingCaptured, capture
from e2e_verification.expect.observation import Observation

ORDERS = """<?xml version="1.0" encoding="ISO-8859-1"?>
<s:Envelope xmlns:s="urn:soap" xmlns:x="urn:extra"><s:Body><orders xmlns="urn:shop">
  <order id="9" x:state="open"><name>Zoë &amp; <b>Sons</b></name><total>4.50</total></order>
  <order id="10"><name>O'Neil "Ltd"</name><total>10</total><x:name>note</x:name><div/></order>
</orders></s:Body></s:Envelope>"""
VALUES = {"id": 10, "name": 'O\'Neil "Ltd"', "trick": "x' or '1'='1"}


@pytest.mark.parametrize(
    ("path", "holds", "fails"),
    [
        ("/Envelope/Body/orders/order[1]/name", "Zoë & Sons", "Zoë"),
        ("/soap:Envelope/soap:Body//order[2]/@id", 10, 9),
        ("//x:name", "note", {"length": 3}),
        ("//order/@state", "open", {"exists": False}),
        ("//order[@id = ${id}]/total", {"gt": 9}, {"lt": 9}),
        ("//order[name = '${name}' and total * 2 >= 20 div 1]/@id", 10, 9),
        ("//order[name = '${trick}']", {"exists": False, "length": 0}, {"exists": True}),
        ("//order", {"length": 2}, {"not": {"length": 2}}),
        ("//order[div]", {"length": 1}, {"length": 0}),
        ("//total", {"sum": 14.5, "sorted": "asc", "each": {"gt": 4}}, {"sorted": "desc"}),
        ("//total", {"gt": 4}, 10),
        ("//order/@id", [9, 10], {"same_items": [9]}),
        ("//name", {"contains": "Sons"}, {"contains": "Daughters"}),
        ("//name", {"not": {"contains": "Daughters"}}, {"not": {"contains": "Zoe\u0308 & Sons"}}),
        ("//name", {"not": "Ida"}, {"not": "note"}),
        ("//nmae", {"exists": False}, {"not": {"contains": "Sons"}}),
        ("//nmae", {"exists": False}, {"not": {"any": "note"}}),
        ("string(//nmae)", "", {"not": "Ida"}),
        ("count(//order/child::total)", 2, 3),
        ("sum(//total)", 14.5, {"not": 14.5}),
        ("boolean(//Fault)", False, True),
    ],
)
def test_a_path_holds_of_what_is_there_and_of_nothing_else(path, holds, fails):
    assert failures({"xml": {path: holds}}, ORDERS, VALUES) == []
    assert failures({"xml": {path: fails}}, ORDERS, VALUES) != []


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("", "empty"),
        ('{"a": 1}', "not XML"),
        ("<html><body>Please log in</body></html>", "HTML"),
        ('<?xml version="1.0"?><html xmlns="http://www.w3.org/1999/xhtml"><body>Please log in</body></html>', "HTML"),
        ('<!DOCTYPE a [<!ENTITY b "bb"><!ENTITY c "&b;&b;">]><a>&c;</a>', "entities"),
        ('<!DOCTYPE a SYSTEM "a.dtd"><a>&b;</a>', "entities"),
    ],
)
def test_nothing_holds_of_what_is_no_plain_xml(text, why):
    [(_, observed)] = failures({"xml": {"//secret": {"exists": False}}}, text)

    assert why in observed


@pytest.mark.parametrize(
    "wanted",
    [
        {"/a": {"not": "Zoë"}},
        {"/a[. = 'Zoë']": {"length": 0}},
        {"count(/a[. = 'Zoë'])": 0},
        {"not(/a[. = 'Zoë'])": True},
    ],
)
def test_xml_that_lost_characters_proves_no_absence(wanted):
    [(_, observed)] = failures({"xml": wanted}, Observation("<a>Zo\ufffd</a>", lossless=False))

    assert "without loss" in observed


@pytest.mark.parametrize(
    ("path", "why"),
    [("//a[", "Invalid"), ("feed/title", "//feed"), ("$.a", "starts with /"), ("//a[cuont(b)]", "'count'")],
)
def test_a_bad_xpath_is_told_from_a_good_one(path, why):
    assert why in xpath_fault(path)


def test_a_capture_takes_one_node_or_a_part_of_a_header():
    seen = Observation(ORDERS, headers={"location": "/orders/57?new"})

    def taken(**written):
        return capture(Capture.model_validate(written), seen, lookup_in(VALUES))

    assert taken(xpath="//order[total > 5]/@id") == "10"
    assert taken(header="Location", regex=r"/(\d+)") == "57"
    with pytest.raises(NothingCaptured, match="found 2 values"):
        taken(xpath="//order/@id")
    with pytest.raises(NothingCaptured, match="in header Location found nothing"):
        taken(header="Location", regex="Sons")


@pytest.mark.parametrize("path", ["/user", "/user/*/text()", "string(/user)", "/user/@*", "//entry/@value", "//entry"])
def test_a_secret_is_masked_by_whatever_path_it_is_shown(app, path):
    entry = '<entry name="api_key" value="Hunter2-def">Hunter2-ghi</entry>'
    body = f'<user token="Hunter2-abc"><name>ida</name><password>Hunter2-xyz</password>{entry}</user>'
    app.server.on("GET /api/user", body.encode())

    result = app.api(f"api_probes: [{{id: a, role: anonymous, path: /user, expect: {{xml: {{'{path}': [ida]}}}}}}]")

    assert (result.status("a"), "Hunter2" in result.row("a")["reason"]) == ("FAIL", False)
    assert [each for each in ("Hunter2-abc", "Hunter2-xyz") if each in result.everything] == []
