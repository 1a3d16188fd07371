import json
from urllib.parse import parse_qs

import pytest

from e2e_verification.documents.models.request.parts import Sign
from e2e_verification.drivers.errors import Blocked
from e2e_verification.drivers.http.signing import forgeries_of, is_signed, key_of, signed

SLACK_BODY = (
    "token=xyzz0WbapA4vBCDEFasx0q6G&team_id=T1DC2JH3J&team_domain=testteamnow&channel_id=G8PSS9T3V&channel_name=foobar"
    "&user_id=U2CERLKJA&user_name=roadrunner&command=%2Fwebhook-collect&text=&response_url=https%3A%2F%2Fhooks.slack.com"
    "%2Fcommands%2FT1DC2JH3J%2F397700885554%2F96rGlfmibIGlgcZRskXaIFfN"
    "&trigger_id=398738663015.47445629121.803a0bc887a14d10d2c447fce8b6703c"
)
MESSAGE_ID = "msg_p5jXN8AQM9LWM0D4loKWxJek"
# Those of standard, github and slack are published by their makers; that of hmac is case 2 of RFC 4231.
VECTORS = {
    "standard": (
        ("whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", '{"test": 2432232314}', 1614265330),
        {
            "webhook-id": MESSAGE_ID,
            "webhook-timestamp": "1614265330",
            "webhook-signature": "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=",
        },
    ),
    "github": (
        ("It's a Secret to Everybody", "Hello, World!", 0),
        {"x-hub-signature-256": "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"},
    ),
    "slack": (
        ("8f742231b10e8888abcd99yyyzzz85a5", SLACK_BODY, 1531420618),
        {
            "x-slack-request-timestamp": "1531420618",
            "x-slack-signature": "v0=a2114d57b48eac39b9ad189dd8316235a7b4a8d21a10bd27519666489c69b503",
        },
    ),
    "stripe": (
        ("whsec_demo", '{"a":1}', 1700000000),
        {"stripe-signature": "t=1700000000,v1=da883d755c086e6bdf1eb6936c9dfb62a21f0539947162efe68d9a85de51e265"},
    ),
    "shopify": (("demo", '{"a":1}', 0), {"x-shopify-hmac-sha256": "+6HsNtZsXRNtmfJrUdibZkmazTN7+VOxUZpRDKUe9fs="}),
    "hmac": (
        ("Jefe", "what do ya want for nothing?", 0),
        {"x-signature": "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843"},
    ),
}


@pytest.mark.parametrize("scheme", VECTORS)
def test_signatures_match_the_vectors(scheme):
    (secret, body, at), headers = VECTORS[scheme]
    spec = Sign(scheme=scheme, secret=secret)

    assert signed(spec, secret, body.encode(), at=at, message_id=MESSAGE_ID) == (headers, body.encode())
    assert is_signed(spec, key_of(spec, secret), headers, body.encode(), at=at + 299)


@pytest.mark.parametrize("scheme", VECTORS)
def test_no_forgery_verifies(scheme):
    secret, body, _ = VECTORS[scheme][0]
    spec = Sign(scheme=scheme, secret=secret)

    sent = {name: signed(spec, secret, body.encode(), name) for name in (None, *forgeries_of(spec))}

    assert [name for name, request in sent.items() if is_signed(spec, key_of(spec, secret), *request)] == [None]
    assert len(forgeries_of(spec)) == (7 if scheme in ("standard", "stripe", "slack") else 6)


@pytest.mark.parametrize(("body", "parse"), [(b' {"a": [1]}', json.loads), (b"[]", json.loads), (b"a=1&b=2", parse_qs)])
def test_a_tampered_body_still_parses_so_that_only_its_signature_can_refuse_it(body, parse):
    _, tampered = signed(Sign(scheme="github", secret="s"), "s", body, "tampered-body")

    assert tampered != body
    assert parse(tampered) == parse(body)


@pytest.mark.parametrize(
    ("scheme", "header", "old"),
    [("standard", "webhook-signature", "v1,b2xk {}"), ("stripe", "stripe-signature", "v1=00,{}")],
)
def test_one_right_signature_among_several_is_enough(scheme, header, old):
    (secret, body, at), headers = VECTORS[scheme]
    spec = Sign(scheme=scheme, secret=secret)

    assert is_signed(spec, key_of(spec, secret), headers | {header: old.format(headers[header])}, body.encode(), at=at)


def test_a_standard_secret_may_lack_its_padding_but_must_be_base64():
    spec = Sign(scheme="standard", secret="x")

    assert key_of(spec, "whsec_a2V5cw") == b"keys"
    with pytest.raises(Blocked, match="must be base64"):
        key_of(spec, "my secret!")
