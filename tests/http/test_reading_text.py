"""Text is absent only if a person would not read it there, in a body that was decoded without loss."""

import pytest
from support.judging import failures
from support.server import Reply

from e2e_verification.drivers.http.charsets import decode
from e2e_verification.expect.observation import Observation
from e2e_verification.expect.text_search import contains_text

NAME = "Zoë & Co"
SPELLINGS = [
    "Zo&euml; &amp; Co",
    "Zo&#xEB;&nbsp;&#38; Co",
    r'{"name": "Zo\u00eb \u0026 Co"}',
    r'{"html": "Zo\u0026euml; \u0026amp;\nCo"}',
    "Zoe\u0308 & Co",
    "Ｚｏë ＆ Ｃｏ",
    "Zo\u00adë\n      &\tCo",
    "<b>Zo</b>ë<!-- --> &amp;<br>Co",
    "ZoÃ« & Co",
]
ABSENCES = [
    {"text": {"not": {"contains": NAME}}},
    {"text": {"not": {"matches": "Zoë . Co"}}},
    {"assert": [f"'{NAME}' not in text"]},
    {"assert": [f"not ('{NAME}' in text)"]},
]


@pytest.mark.parametrize("text", SPELLINGS)
def test_a_text_is_not_absent_for_being_written_otherwise(text):
    assert contains_text(NAME, [text])
    for absence in ABSENCES:
        assert failures(absence, text), absence
        assert not failures(absence, text.replace("o", "a").replace("ｏ", "a")), absence


def test_what_must_be_present_is_compared_as_it_is_written():
    assert failures({"text": {"contains": NAME}}, "Zo&euml; &amp; Co")
    assert failures({"text": {"not": {"not": {"contains": NAME}}}}, "Zo&euml; &amp; Co")


@pytest.mark.parametrize("matcher", [{"contains": "Zoë"}, {"any": {"equals": "Zoë"}}, {"any": {"in": ["Zoë"]}}])
def test_an_item_is_not_absent_for_its_unicode_form(matcher):
    assert failures({"json": {"$": {"not": matcher}}}, '["Zoe\u0308"]')


@pytest.mark.parametrize(
    ("matcher", "text"),
    [
        ({"contains": "<script>alert(1)</script>"}, "&lt;script&gt;alert(1)&lt;/script&gt;"),
        ({"matches": "<img src=x"}, "&lt;img src=x&gt;"),
        ({"contains": "12"}, "<td>1</td><td>2</td>"),
        ({"contains": "\n"}, "one line"),
    ],
)
def test_escaped_markup_and_separate_cells_are_absent(matcher, text):
    assert not failures({"text": {"not": matcher}}, text)


def test_an_address_in_angle_brackets_is_no_markup():
    assert failures({"text": {"not": {"contains": "Ann <ann@example.test>"}}}, "Ann &lt;ann@example.test&gt;")


@pytest.mark.parametrize("absence", [*ABSENCES, {"json": {"$[?@ == 'Zoë']": {"exists": False}}}])
def test_a_text_with_losses_proves_no_absence(absence):
    ((_, observed),) = failures(absence, Observation('["Zo\ufffd & Co"]', lossless=False))
    assert "cannot be decoded without loss" in observed


@pytest.mark.parametrize(
    ("text", "encoding", "content_type"),
    [
        ('<meta charset="Shift_JIS">給与①', "cp932", "text/html"),
        ('<!-- <meta charset=koi8-r> --><meta content="text/html; charset=euc-kr">급여', "euc-kr", "text/html"),
        ("<?xml version='1.0' encoding='windows-1251'?><a>Зоя</a>", "cp1251", "application/xml"),
        ('<meta charset="koi8-r">Zoë', "utf-8", 'text/html; charset="UTF-8"'),
        ('<meta charset="utf-16">Zoë', "utf-8", "text/html"),
        ('["<meta charset=koi8-r>Zoë"]', "utf-8", "application/json"),
        ("5 € – “net”", "cp1252", "text/plain; charset=ISO-8859-1"),
        ("Zoë", "utf-16", "text/plain; charset=utf-8"),
        ("Zoë", "utf-8", "text/plain; charset=utf8mb4"),
        ("Zoë \ufffd", "utf-8-sig", ""),
    ],
)
def test_a_body_is_decoded_as_a_browser_does(text, encoding, content_type):
    assert decode(text.encode(encoding), content_type) == (text, True)


@pytest.mark.parametrize("body", ["Zoë".encode("cp1252"), "Zoe".encode("utf-16-le")])
def test_bytes_that_are_no_text_in_the_encoding_are_a_loss(body):
    assert not decode(body, "text/plain").lossless


def test_an_absence_from_a_body_with_losses_is_review(app):
    app.server.on("GET /api/old", Reply(200, "Zoë & Co".encode("cp1252")))
    result = app.api("""
        api_probes:
          - {id: absent, role: anonymous, path: /old, expect: {text: {not: {contains: Zoë}}}}
          - {id: there, role: anonymous, path: /old, expect: {text: {contains: Co}}}
    """)

    assert {row["id"]: row["status"] for row in result.rows} == {"absent": "REVIEW", "there": "PASS"}
