import base64
import html
import json
import shlex
from decimal import Decimal
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.judging import expectation

from e2e_verification.documents.errors import InvalidInput
from e2e_verification.evidence.redaction.redactor import CUT, Redactor
from e2e_verification.evidence.redaction.values import SecretValues
from e2e_verification.expect.judge import judge
from e2e_verification.expect.observation import Comparison, Observation, Quoted, misses

MASK = "[REDACTED]"
PASSWORD = "p@ss w+rd/\"&9'é<\\😀"
JWT = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJzYW1wbGUifQ.c2FtcGxlLXNpZ25hdHVyZQ"

ENCODINGS = {
    "plain": lambda text: text,
    "percent": lambda text: quote(text, safe=""),
    "percent, partly": lambda text: quote(text, safe="/@ +"),
    "percent, in lower case": lambda text: "".join(f"%{byte:02x}" for byte in text.encode()),
    "percent, twice": lambda text: quote(quote(text, safe=""), safe=""),
    "plus": quote_plus,
    "json": lambda text: json.dumps(text, ensure_ascii=False)[1:-1],
    "json, ascii": lambda text: json.dumps(text)[1:-1],
    "json, php": lambda text: json.dumps(text)[1:-1].replace("/", "\\/"),
    "json, go": lambda text: json.dumps(text)[1:-1].replace("&", "\\u0026").replace("<", "\\u003C"),
    "json in json": lambda text: json.dumps(json.dumps(text)[1:-1])[1:-1],
    "html": html.escape,
    "html, numeric": lambda text: "".join(f"&#{ord(char)};" if char in "\"'&<é" else char for char in text),
    "json in html": lambda text: html.escape(json.dumps(text)[1:-1]),
    "hex": lambda text: text.encode().hex(),
    "hex, upper": lambda text: text.encode().hex().upper(),
    "repr": lambda text: repr(text)[1:-1],
    "ascii": lambda text: ascii(text)[1:-1],
    "bytes": lambda text: repr(text.encode())[2:-1],
    "shell": lambda text: shlex.quote(text + " ")[1:-2],
    "shell, backslash": lambda text: text.replace("'", "'\\''"),
}


def knowing(*secrets, **options):
    redactor = Redactor(**options)
    for secret in secrets:
        redactor.add_secret(secret)
    return redactor


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_secret_is_masked_in_each_encoding(encoding):
    assert knowing(PASSWORD).scrub(f"got ({ENCODINGS[encoding](PASSWORD)}) back") == f"got ({MASK}) back"


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(st.text("abn41Z%&;#\\\"'+ /é\n", min_size=8, max_size=20), st.sampled_from(sorted(ENCODINGS)))
def test_a_secret_that_looks_escaped_itself_is_masked(secret, encoding):
    encoded = ENCODINGS[encoding](secret)
    assert encoded not in knowing(secret).scrub(f"({encoded})")


@pytest.mark.parametrize("before", ["", "a:", "ann:", "clerk-7:"])
@pytest.mark.parametrize("encode", [base64.b64encode, base64.urlsafe_b64encode])
@pytest.mark.parametrize("wrap", [str, quote_plus])
def test_base64_is_masked_at_any_alignment(before, encode, wrap):
    scrubbed = knowing(PASSWORD).scrub(wrap(encode(f"{before}{PASSWORD}".encode()).decode()))
    assert scrubbed.endswith(MASK)
    assert len(scrubbed) <= len(MASK) + len(before) * 4 // 3 + 1


def test_base64_wrapped_into_lines_is_masked():
    wrapped = base64.encodebytes(b"x" * 48 + PASSWORD.encode()).decode()
    assert knowing(PASSWORD).scrub(wrapped).strip() == "eHh4" * 16 + MASK


def test_a_secret_that_someone_shortened_is_masked():
    assert knowing("correct-horse-battery").scrub('got "correct-horse…"') == f'got "{MASK}…"'


def test_overlapping_secrets_leave_nothing_of_either():
    assert knowing("abcdefghij", "ghijklmnop").scrub("<abcdefghijklmnop>") == f"<{MASK}>"


def test_short_and_empty_values_are_not_masked_by_value():
    redactor = Redactor()
    assert [redactor.add_secret(value) for value in ("", "admin", "12345678")] == [False, False, True]
    assert redactor.scrub("GET /admin") == "GET /admin"


@pytest.mark.parametrize("scrub", [Redactor.scrub, Redactor.scrub_written])
def test_a_secret_learnt_later_is_masked_in_a_text_seen_before(scrub):
    redactor = Redactor()
    assert scrub(redactor, "a late-secret") == "a late-secret"
    redactor.add_secret("late-secret")
    assert scrub(redactor, "a late-secret") == f"a {MASK}"


def test_a_text_that_was_masked_as_written_is_still_masked_as_observed():
    redactor = Redactor()
    assert redactor.scrub_written("token=abc123") == "token=abc123"
    assert redactor.scrub("token=abc123") == f"token={MASK}"


@pytest.mark.parametrize(
    ("text", "scrubbed"),
    [
        ('{"password": "a\\"b", "n": 1}', '{"password": "#", "n": 1}'),
        ('{"accessToken":"x","Refresh-Token":123}', '{"accessToken":"#","Refresh-Token":"#"}'),
        ('{"secret": {"a": ["}"]}, "n": 1}', '{"secret": "#", "n": 1}'),
        ('{"body": "{\\"api_key\\": \\"x\\", \\"n\\": 1}"}', '{"body": "{\\"api_key\\": \\"#\\", \\"n\\": 1}"}'),
        ("{&quot;token&quot;:&quot;x&quot;}", "{&quot;token&quot;:&quot;#&quot;}"),
        ("{'passwd': 'x'}", "{'passwd': '#'}"),
        ('{"password": "cut off', '{"password": "#'),
        ('value of input[type=password]: "x"', 'value of input[type=password]: "#"'),
        ('json.user.password: "x"', 'json.user.password: "#"'),
        ('$.password: "x"', '$.password: "#"'),
        ('$.user.password: ["x", "y"]\n$.n: "z"', '$.user.password: #\n$.n: "z"'),
        ("$['token']: \"x\"", "$['token']: \"#\""),
        ('header set-cookie: "sid=1; Path=/"', 'header set-cookie: "#"'),
        ("Set-Cookie: sid=1; Path=/\nAge: 3", "Set-Cookie: #\nAge: 3"),
        (
            "curl -H 'X-Api-Key: abc' -H 'Authorization: Basic eDp5' /a",
            "curl -H 'X-Api-Key: #' -H 'Authorization: #' /a",
        ),
        ("password: admin", "password: #"),
        ("/a?token=x&page=2&email=k%40d.test&name=Kim", "/a?token=#&page=2&email=#&name=#"),
        ("user=ann&user%5Bpassword%5D=x&go=1", "user=ann&user%5Bpassword%5D=#&go=1"),
        ("/login?next=/cb?token=x", "/login?next=/cb?token=#"),
        ('<input value="x" type="password">', '<input value="#" type="password">'),
        (
            "<input type=hidden name=csrfmiddlewaretoken value=x>",
            "<input type=hidden name=csrfmiddlewaretoken value=#>",
        ),
        ('<meta name="csrf-token" content="x">', '<meta name="csrf-token" content="#">'),
        ('{"IBAN": "DE02"}', '{"IBAN": "#"}'),
        (f"got {JWT} back", "got # back"),
        (
            f"bad key sk-proj-{'a1' * 16} for sk-warehouse-2031-spring-sale",
            "bad key # for sk-warehouse-2031-spring-sale",
        ),
        (f"AKIA{'Q7' * 8} or xoxb-{'12' * 5}-sample-1", "# or #"),
        ("sent Bearer abc123def", "sent Bearer #"),
        ("postgres://app:pw@db/x", "postgres://app:#@db/x"),
        ("-----BEGIN RSA PRIVATE KEY-----\nMIIE\n-----END RSA PRIVATE KEY----- ok", "# ok"),
        ("kim.lee@depot.test wrote", "k***@depot.test wrote"),
        ("010-1234-5678, 01012345678, 02-123-4567, +82 10-1234-5678, (415) 555-0134", "#, #, #, #, #"),
        ("card CARD-1234", "card #"),
        ("postgres://app:p@w@db/x", "postgres://app:#@db/x"),
        ('{"jwt": "x", "tokens": ["a"], "apiKeys": {"a": "b"}}', '{"jwt": "#", "tokens": "#", "apiKeys": "#"}'),
        ("/cb?code=4f9Qx27Lm&state=1", "/cb?code=#&state=1"),
        ("/f?X-Amz-Expires=60&amp;X-Amz-Signature=0a1b2c3d4e", "/f?X-Amz-Expires=60&amp;X-Amz-Signature=#"),
        ("/f?a=1\\u0026sig=0a1b2c3d4e", "/f?a=1\\u0026sig=#"),
        ("<td>SECRET_KEY</td>\n<td class=c><pre>x y</pre></td>", "<td>SECRET_KEY</td>\n<td class=c><pre>#</pre></td>"),
        ("<dt><b>API key:</b></dt><dd>x</dd>", "<dt><b>API key:</b></dt><dd>#</dd>"),
        ('<i>"token"</i> =&gt; <i>x</i>', '<i>"token"</i> =&gt; <i>#</i>'),
        ('<w:Password t="1">x</w:Password><n>y</n>', '<w:Password t="1">#</w:Password><n>y</n>'),
        ("DB_PASSWORD = x\nSECRET_KEY = 'y z'\nDEBUG = 1", "DB_PASSWORD = #\nSECRET_KEY = '#'\nDEBUG = 1"),
        ("DB_PASS=x db_pwd=y", "DB_PASS=# db_pwd=#"),
        ("SECRET_KEY\t'x'", "SECRET_KEY\t'#'"),
        ("{&apos;token&apos;: &apos;x&apos;}", "{&apos;token&apos;: &apos;#&apos;}"),
        (f"<p>pbkdf2_sha256$1000$salt${'Ab1+' * 10}=</p>", "<p>#</p>"),
        (f"is $2b$12${'Ab1.' * 13} or $6$salt${'Ab1/' * 20}", "is # or #"),
        (f"is $argon2id$v=19$m=65536,t=3,p=4$c2FsdA${'Ab1' * 14}", "is #"),
        (f"is scrypt:32768:8:1$salt${'0f' * 32} or {{SSHA}}{'Ab1' * 11}", "is # or #"),
    ],
)
def test_names_and_patterns_are_masked(text, scrubbed):
    redactor = Redactor(fields=["iban"], patterns=[r"CARD-\d+"])
    assert redactor.scrub(text) == scrubbed.replace("#", MASK)
    assert redactor.scrub(redactor.scrub(text)) == redactor.scrub(text)


@pytest.mark.parametrize(
    ("expect", "body", "sentence"),
    [
        ({"json": {"$.password": "x"}}, {"password": "y"}, 'expected $.password equals "#", observed $.password: "#"'),
        (
            {"json": {"$.token": {"in": ["x", "y"]}}},
            {},
            'expected $.token is one of ["#", "#"], observed $.token: missing',
        ),
        (
            {"json": {"$.cookies[0].v": {"not": "x"}}},
            {"cookies": [{"v": "x"}]},
            'expected $.cookies[0].v does not equal "#", observed $.cookies[0].v: "#"',
        ),
        ({"json": {"$.otp": 123456}}, {"otp": 654321}, "expected $.otp equals #, observed $.otp: #"),
        (
            {"json": {"$.token.ttl": 60}},
            {"token": {"ttl": 30}},
            "expected $.token.ttl equals 60, observed $.token.ttl: 30",
        ),
        (
            {"json": {"$.token": {"length": 3}}},
            {"token": "ab"},
            'expected $.token length equals 3, observed length 2 in $.token: "#"',
        ),
        (
            {"json": {"$.*": {"each": "a"}}},
            {"id": "b", "secret": "c"},
            'expected $.*: each equals "a", observed $.*[0]: "b"; $.*[1]: "#"',
        ),
        (
            {"json": {"unique": {"by": "$.token"}}},
            [{"token": "t"}] * 2,
            'expected $ is unique by $.token, observed $[1].token: "#" (repeats item 0)',
        ),
        ({"text": {"$.*": {"contains": "a"}}}, {"token": "t"}, 'expected text.* contains "a", observed text.*: ["#"]'),
        (
            {"assert": ["json.secret == json.b"]},
            {"secret": "s", "b": "t"},
            'expected json.secret == json.b, observed json.secret: "#"; json.b: "#"',
        ),
    ],
)
def test_a_comparison_hides_the_values_of_secret_fields(expect, body, sentence):
    [miss] = misses(judge(expectation(expect), Observation(json.dumps(body)), str))

    assert [str(each) for each in Redactor().mask_quoted([miss])] == [sentence.replace("#", MASK)]


@pytest.mark.parametrize(
    ("expect", "body"),
    [
        ({"assert": ["all(u.password == null for u in json.users)"]}, {"users": [{"otp": 774411, "password": "a"}]}),
        ({"assert": ["json.token == 1 or 'zz' in text"]}, {"token": {"password": "a"}, "b": {"password": "774411"}}),
        ({"json": {"$.secret.items": {"length": 0}}}, {"secret": {"items": ["774411" + "x" * 17_000]}}),
        ({"json": {"$.token[*]": {"each": 1}}}, {"token": [1, 2, 774411]}),
        ({"json": {"$.*": {"each": 1}, "$.copy": 1}}, {"token": "774411", "copy": "774411"}),
    ],
    ids=["masked-key", "masked-key-in-text", "cut-off", "numbers", "copy"],
)
def test_no_part_of_a_secret_is_left_in_the_stored_comparisons(expect, body):
    redactor, missed = Redactor(), misses(judge(expectation(expect), Observation(json.dumps(body)), str))

    assert "774411" in str(missed[0])
    assert "774411" not in " ".join(redactor.scrub(str(each)) for each in redactor.mask_quoted(missed))


def test_a_comparison_is_masked_by_its_values_whatever_its_words():
    quoted = [Quoted({"user": {"password": 'a "b"'}}), Quoted("HttpOnly", ("set-cookie",), partial=True)]
    miss = Comparison(False, 'enthält "HttpOnly"', r'gefunden: "a \"b\""', quoted)

    [masked] = Redactor(literals=["HttpOnly"]).mask_quoted([miss])

    assert (masked.expected, masked.observed) == ('enthält "HttpOnly"', f'gefunden: "{MASK}"')


@pytest.mark.parametrize(
    "text",
    [
        "$.token: missing",
        "$.password_hash does not exist",
        "$.token length equals 32",
        "$.token.expires_in: 3600",
        '$.token_type equals "bearer"',
        "curl --data-raw 'a=!&password='\"$account_password\"",
        '{"token": null, "has_password": true, "max_tokens": 100}',
        "Authorization: Bearer $E2E_TOKEN",
        "curl -H \"Authorization: Bearer $E2E_TOKEN\" -H 'Cookie: '\"$E2E_COOKIE\" -d 'password=${account.password}'",
        '{"password": "${account.password}"}',
        "token: PASS",
        "password: E2E_ADMIN_PASSWORD is not set",
        "go on with --resolve login/token=done|not-done",
        "step token: 3 checks passed",
        "login/token: expected 200, got 500",
        "POST /api/token",
        'WWW-Authenticate: Bearer realm="shop"',
        "2026-01-31T12:30:45+00:00 2026-01-31 12:30:45 +0900 1767225600 1234567.89 +1234567.89 1,234,567",
        "123e4567-e89b-12d3-a456-426614174000 01012345-6789-4123-8123-010123456789 e2ev0123456789abcdef",
        "http://127.0.0.1:8080/orders/01012345678 192.168.100.200:5432 ORD-010-1234-5678 logo@2x.png pkg@1.2.3",
        '<input type="text" name="q" value="kettle">',
        '{"tokens": 57, "usage": "max_tokens=100"} /list?code=US&key=created_at&country_code=ABCDEFGH',
        "<tr><th>Token</th><th>Created</th></tr><label>Password:</label><input><button>Log in</button>",
        "at com.shop.Orders$Builder$AnotherVeryLongInnerClassName1 costs $5$",
    ],
)
def test_what_is_no_secret_stays_readable(text):
    assert knowing(PASSWORD).scrub(text) == text


def test_what_the_documents_wrote_stays_readable_unless_it_is_a_secret():
    literals = ["write to help@shop.test", "/items?name=kettle", "HttpOnly", "root@shop.test"]
    redactor = knowing("root@shop.test", literals=literals)
    assert redactor.scrub("help@shop.test p@shop.test root@shop.test") == f"help@shop.test p***@shop.test {MASK}"
    for text in ("GET /items?name=kettle", 'header set-cookie contains "HttpOnly"'):
        assert redactor.scrub(text) == text


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(st.lists(st.sampled_from([*"\"':= \n\\&{[]$.1", "token", "cookie", "a@b.test", MASK, "REDACTED", JWT, "?name"])))
def test_scrubbing_twice_changes_nothing(pieces):
    redactor = knowing("REDACTED", patterns=["[A-Z]{4}"])
    once = redactor.scrub("".join(pieces))
    assert redactor.scrub(once) == once


def test_json_keeps_its_shape():
    value = {
        "token": ["a"],
        "pin": 12345678,
        "total": Decimal("4.50"),
        "rows": [{"by": "kim@depot.test"}],
        "secret": None,
    }
    assert knowing("12345678").scrub_json(value) == value | {
        "token": MASK,
        "pin": MASK,
        "rows": [{"by": "k***@depot.test"}],
    }


def test_no_cut_leaves_a_part_of_a_secret():
    redactor = knowing("ZYXWVUTSRQ")
    for limit in range(30):
        assert not set(redactor.excerpt("before ZYXWVUTSRQ after", limit)) & set("ZYXWVUSQ")


def test_a_secret_across_the_end_of_what_is_read_is_masked():
    redactor = knowing("ZYXWVUTSRQ")
    for padding in range(16_455, 16_475):
        excerpt = redactor.excerpt(f'"token": "{"a" * padding}" ZYXWVUTSRQ' + " more" * 10_000, 100)
        assert excerpt.endswith(CUT)
        assert "Z" not in excerpt


@pytest.mark.parametrize(
    "unit",
    [
        "a",
        "a@",
        "a.",
        "eyJ",
        "token=",
        'token:"',
        '"token":[',
        "<input ",
        '<input "',
        "%25",
        "\\",
        "+1",
        "://a:",
        "$.token: ",
        "$[",
        "header ",
        "<token>",
        ">token</td><td>",
        ">a <b>",
        "md5$",
        "token\t",
    ],
)
def test_text_made_to_slow_patterns_down_is_got_through(unit):
    # Quadratic work would take hours here, and meet the suite's timeout.
    assert knowing(PASSWORD).scrub("start " + unit * (150_000 // len(unit)) + "@:=<").startswith("start ")


def test_a_bad_pattern_is_named():
    with pytest.raises(InvalidInput, match=r"redact\.patterns: '\('"):
        Redactor(patterns=["("])


def test_a_field_named_later_is_masked_in_a_text_seen_before():
    redactor, text = Redactor(), '{"iban": "DE02120300000000202051"}'
    redactor.scrub(text)
    redactor.configure(fields=["iban"])

    assert redactor.scrub(text) == f'{{"iban": "{MASK}"}}'


def test_in_what_the_documents_wrote_only_secret_values_are_masked():
    assert knowing("hunter2-hunter2").scrub_values("token=abc hunter2-hunter2") == f"token=abc {MASK}"


def test_a_flag_or_a_variable_under_a_secret_name_is_no_secret():
    written = {"token": True, "password": "${account.password}"}

    assert Redactor().scrub_json(written) == written


def test_an_excerpt_is_cut_and_marked_only_when_it_is_too_long():
    assert [Redactor().excerpt("word " * 2, limit) for limit in (10, 4)] == ["word word ", f"word{CUT}"]


def test_an_excerpt_that_ends_in_a_secret_field_keeps_its_mark_when_it_is_stored():
    assert Redactor().scrub(f'{{"password": "abc{CUT}').endswith(f"{MASK}{CUT}")


def test_what_the_documents_wrote_stays_readable_with_a_plus_in_it_or_in_a_query():
    redactor = Redactor(literals=["ann+shop@example.test", "Ann Sample"])

    for text in ("to ann+shop@example.test", "/users?name=Ann+Sample"):
        assert redactor.scrub(text) == text


def test_an_address_that_runs_into_a_secret_shows_none_of_the_secret():
    assert knowing("example.test/key-1").scrub("ann@example.test/key-1") == f"a***@{MASK}"


def test_text_that_only_begins_like_a_secret_is_not_taken_for_a_shortened_one():
    assert knowing("abcdefghijklmnop").scrub("abcdefgh-other...") == "abcdefgh-other..."


@pytest.mark.parametrize(
    "encoded",
    [
        "".join(f"%{byte:02X}" for byte in "東京 pass/word".encode()),
        "\\u6771\\u4eac\\040pass\\057word",
        base64.b64encode(quote("東京 pass/word", safe="").encode()).decode(),
    ],
)
def test_multibyte_octal_and_doubly_encoded_forms_are_masked(encoded):
    assert knowing("東京 pass/word").scrub(encoded) == MASK


@pytest.mark.parametrize(
    ("quoted", "shown", "masked"),
    [
        (Quoted("Lax", ("token",)), '"Lax"', '"#"'),
        (Quoted("unwritten", ("token",), partial=True), '"unwritten"', '"#"'),
        (Quoted(["Lax"], ("token",), partial=True), '["Lax"]', '["#"]'),
        (Quoted({"a1b2": True}, ("token",)), '{"a1b2": true}', '{"#": true}'),
        (Quoted({"token": {"kind": "a1b2"}}), '"kind", "a1b2"', '"kind", "#"'),
        (Quoted({"token": {"kind": {"of": "a1b2"}}}), '"a1b2"', '"#"'),
        (Quoted("${token}", ("token",)), '"${token}"', '"${token}"'),
    ],
)
def test_which_parts_of_a_quoted_value_are_secret(quoted, shown, masked):
    [comparison] = Redactor(literals=["Lax"]).mask_quoted([Comparison(False, "", shown, [quoted])])

    assert comparison.observed == masked.replace("#", MASK)


def test_a_cookie_is_masked_as_sent_and_decoded():
    redactor = Redactor()
    for value in ('"s%3Aa1b2c3d4e5"', "t%3Af6g7h8i9j0"):
        redactor.add_cookie(value)

    assert redactor.scrub("s%3Aa1b2c3d4e5 t:f6g7h8i9j0") == f"{MASK} {MASK}"


KEY = "Zq81vLx04Tw9Yk3m"


@pytest.mark.parametrize(
    ("secret", "part"),
    [
        ("Bearer plain-words-only", "plain-words-only"),
        ("deploy:open sesame", "open sesame"),
        (f"Basic {base64.b64encode(b'deploy:open sesame').decode()}", "open sesame"),
        ("postgres://app:open%20sesame@db/shop", "open sesame"),
        ("theme=dark; sid=plain-words-only", "plain-words-only"),
        ("Server=db;Password=plain-words-only;", "plain-words-only"),
        ('{"client_secret": "open sesame"}', "open sesame"),
        (JWT, JWT.split(".")[1]),
        (JWT, JWT.split(".")[2]),
        (f"https://hooks.example.test/services/{KEY}", KEY),
        (f"s:{KEY}.c2lnbmF0dXJl", KEY),
        (f"17|{KEY}", KEY),
    ],
)
def test_a_part_of_a_secret_is_masked_alone(secret, part):
    assert knowing(secret).scrub(f"bad ({part})") == f"bad ({MASK})"


@pytest.mark.parametrize(
    ("secret", "part"),
    [
        ("Acme Corporation", "Corporation"),
        ("Server=127.0.0.1;Database=warehouse;Password=x", "http://127.0.0.1/warehouse"),
        ("operator:open sesame", "operator"),
        ("postgres://app:pw@staging-eu1a-database.test/warehouse", "staging-eu1a-database.test warehouse"),
        (f"sid={KEY}; Path=/back-office; Domain=shop.example.test", "/back-office shop.example.test"),
        ("/orders/123e4567-e89b-12d3-a456-426614174000", "123e4567-e89b-12d3-a456-426614174000"),
    ],
)
def test_the_ordinary_parts_of_a_secret_stay_readable(secret, part):
    assert knowing(secret).scrub(part) == part


def test_a_cookie_that_remembers_a_page_hides_only_the_secrets_in_its_address():
    redactor, pages = Redactor(), ["/admin/users", "/Admin/Orders/17", "http://127.0.0.1:8080", "/reset"]
    for value in (
        *pages,
        quote("/admin/reports", safe=""),
        "/reset?token=plain-words",
        f"/invite/{'9f8e' * 6}",
        f"/{KEY}==",
    ):
        redactor.add_cookie(value)

    assert redactor.scrub(" ".join([*pages, "/admin/reports"])) == " ".join([*pages, "/admin/reports"])
    assert redactor.scrub(f"plain-words {'9f8e' * 6} /{KEY}==") == f"{MASK} {MASK} {MASK}"


def test_only_keys_are_learnt_from_an_answer():
    redactor = Redactor()
    redactor.add_shown(json.dumps({"password": "Password", "tokens": "/api/v1/tokens", "api_key": KEY}))

    assert redactor.scrub(f"Password /api/v1/tokens /feeds/{KEY}") == f"Password /api/v1/tokens /feeds/{MASK}"


def test_a_long_secret_at_the_start_leaves_room_for_what_follows():
    assert "after" in Redactor().excerpt(f'{{"token": "{"a" * 3000}", "after": "{"b " * 3000}"}}', 100)


def test_of_a_long_text_little_more_than_the_excerpt_is_searched_for_values(monkeypatch):
    searched, find = [], SecretValues.find
    monkeypatch.setattr(SecretValues, "find", lambda self, text: searched.append(len(text)) or find(self, text))
    knowing(PASSWORD).excerpt("<td>it&#39;s 100% bad</td>" * 2000, 600)

    assert sum(searched) < 4000


@pytest.mark.parametrize("markup", ['<entry name="api_key" value="%s"/>', "<p key='password'>%s</p>"])
def test_a_value_is_masked_under_a_name_in_an_attribute(markup):
    harmless = '<input name="password"> Forgot it?</div><p key="colour">blue</p>'

    assert Redactor().scrub(markup % "hunter-2b" + harmless) == markup % MASK + harmless


def test_what_a_capture_holds_under_a_secret_name_is_masked_wherever_it_stands():
    redactor = Redactor()
    redactor.add_captured({"users": [{"name": "Ida Quill", "password": "tea-and-cake"}]}, ["answer"])

    assert redactor.scrub("Ida Quill likes tea-and-cake") == "Ida Quill likes [REDACTED]"


def test_a_private_text_is_masked_in_any_spelling_and_so_is_a_private_pattern():
    redactor = Redactor()
    redactor.add_private("Blue kettle")
    redactor.add_private(pattern=r"INV-\d+")

    assert redactor.scrub("see blue-kettle and INV-77 here") == "see [REDACTED] and [REDACTED] here"


def test_a_text_that_was_quoted_before_is_masked_once_its_secret_is_known():
    redactor, page = Redactor(), f"{'An error page. ' * 20}{PASSWORD}{' More of it.' * 2000}"

    assert PASSWORD in redactor.excerpt(page, 600)
    redactor.add_secret(PASSWORD)
    assert PASSWORD not in redactor.excerpt(page, 600)


@pytest.mark.parametrize("pair", ["password=", "?auth=", "'api_key'" + " " * 8 + ": '", "x" * 100 + "_token: "])
def test_a_secret_is_found_by_its_name_after_any_number_of_words(pair):
    assert "Zq81kd0Pq7" not in Redactor().scrub(f"author: {'some words ' * 30}{pair}Zq81kd0Pq7")
