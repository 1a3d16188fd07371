import copy
import json
import random
from contextlib import suppress
from pathlib import Path

import pytest
import yaml

from e2e_verification.documents.errors import DocumentError
from e2e_verification.loading.documents import load_profile

SHOP = Path(__file__).parents[2] / "profiles" / "shop"
UNDO = "remove: {method: DELETE, path: /a}, verify: {path: /a}"
FIND = "find: {path: /a, match: {$.n: '${marker}'}, capture: {found: $.id}}"


def steps(*written):
    return "scenarios:\n- id: s\n  role: admin\n  steps:\n" + "".join(f"  - {{{step}}}\n" for step in written)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("title: nothing", "has no action"),
        ("path: /, route: /", "one action"),
        ("path: /, source: x", "source: unknown key"),
        ("route: /, method: GET", "method: does not apply to a page"),
        ("path: /, expect: {visible: a}", "expect.visible: cannot be expected of an HTTP request"),
        ("path: /, capture: {a: {selector: b}}", "cannot be captured"),
        ("path: /, capture: {marker: $.a}", "is built in"),
        ("path: /, body: 1, text: a", "one body"),
        ("path: /, expected_status: 200, expect: {status: 201}", "keep one"),
        ("path: /, expect: {status: []}", "must be a status"),
        ("path: /, expect: {status: null}", "would check nothing"),
        ("path: /, expect: {text: null}", "would check nothing"),
        ("path: /, expect: {json: {$.a: {}}}", "could never fail"),
        ("path: /, expect: {json: {paths: {$.a: 1}, exists: true}}", "paths: unknown key"),
        ("path: /, expect: {json: {unique: false}}", "must be true or"),
        ("path: /, expect: {json: {type: int}}", "did you mean 'integer'"),
        ("path: /, expect: {json: {in: 1}}", "must be a list"),
        ("path: /, expect: {json: {between: [2, 1]}}", "lower bound first"),
        ("path: /, expect: {json: {'$.a[': 1}}", "not a JSONPath"),
        ("path: /, expect: {text: {matches: '('}}", "not a regular expression"),
        ("path: /, expect: {assert: 'a = 1'}", "not an expression"),
        ("path: /, expect: {assert: 'len({a for a in json}) == 1'}", "no sets; write a list, or distinct"),
        ("path: /, expect: {assert: 'lenn(json) == 1'}", "did you mean 'len'"),
        ("path: /, expect: {schema: no.json}", "no file 'no.json'"),
        ("path: /, until: {interval_ms: 0}", "at least 1"),
        ("path: /, for_each: []", "nothing would run"),
        ("route: /, do: [{click: a, hover: b}]", "a step of its own"),
        ("route: /, selector: a, value: b", "goes only with"),
        ("stub: nobody", "no stub is called"),
        ("path: /, method: PUT, risk: read-only, until: true", "must be a read"),
        ("path: /, method: POST, continue: true", "must be a read"),
        ("path: /, method: POST, cleanup: {remove: {path: /}}", "needs `verify`"),
        ("path: /, method: POST, cleanup: {remove: {path: /}, verify: {path: /, method: POST}}", "`verify` must be"),
        ("path: /, method: POST, cleanup: {none: a, covered_by: null, remove: {path: /}}", "does not go with"),
        ("id: a, path: /, method: POST, cleanup: {covered_by: a}", "no earlier step"),
        (f"path: /, method: POST, cleanup: {{{UNDO}, find: {{path: /, match: {{$.n: a}}}}}}", "must use ${marker}"),
        (f"path: /, method: POST, for_each: [{{a: 1}}, {{a: 2}}], cleanup: {{{UNDO}, {FIND}}}", "two entries"),
        ("path: '/${own}', roles: [admin, clerk]", "not among the vars of clerk"),
        ("path: '/${HOME}'", "write ${env:HOME}"),
        ("path: '/${a}', capture: {a: $.a}", "not captured by an earlier step"),
        ("path: '/${a}', for_each: [{a: 1}, {b: 1}]", "unknown name ${a}"),
        ("path: /, role: '${r}', for_each: [{r: admin}, {r: guest}]", "unknown role 'guest'"),
        ("path: /, access: [{path: /, allow: []}]", "does not go with `access`"),
        ("access: [{path: /a}]", "needs `allow`"),
        ("access: [{path: /a%20b, allow: [], proof: a b}]", "part of the request"),
        ("access: [{path: /a, allow: [], control: b}]", "needs `route`"),
        ("access: [{path: /a, allow: []}, {path: /a, allow: admin}]", "'GET /a' is already used"),
    ],
)
def test_a_faulty_step_gives_exactly_one_error(errors, step, message):
    (found,) = errors(steps(step))
    assert found.startswith("p.yaml:8: scenarios[0].steps[0]")
    assert message in found


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("api_probes: [{id: a, path: /}]", "needs a `role`"),
        ("api_probes: [{role: admin, path: /}]", "id: is required"),
        ("api_probes: [{id: a, read: f}]\nbrowser_probes: [{id: a, read: f}]", "already used"),
        ("api_login: {type: basic, path: /}", "does not apply to a login of type 'basic'"),
        ("api_login: {path: /, whoami: {path: /, method: POST}}", "`whoami` must be a read"),
        ("api_login: {path: /, body: '${account.pasword}'}", "did you mean 'account.password'"),
        ("vars: {a: '${b}', b: 1}", "a var may hold only"),
        ("defaults: {tls: {ca_file: no.pem}}", "no file"),
        ("risks: [{path: api/a, risk: write}]", "would never match"),
        ("known: [{check: a, reason: b, expires: 01/02/2027}]", "YYYY-MM-DD"),
        (steps(*[f"path: /, method: POST, cleanup: {{{UNDO}, {FIND}}}"] * 2), "same as that of the step on line 8"),
        (steps("id: a, path: /", "path: /, method: PUT, cleanup: {covered_by: a}"), "no cleanup that removes"),
    ],
)
def test_a_faulty_section_gives_exactly_one_error(errors, text, message):
    (found,) = errors(text)
    assert message in found


def test_names_and_reads_that_are_in_order_give_no_complaint(load):
    undo = "remove: {method: DELETE, path: '/${found}/${made}'}, verify: {method: POST, path: /search}"
    text = "defaults: {api_base: '${env:BASE:-not a url}'}\nrisks: [{path: /api/search, risk: read-only}]\n" + steps(
        f"id: a, method: POST, path: '/${{own}}', capture: {{made: $.id}}, cleanup: {{{FIND}, {undo}}}",
        "id: b, method: PUT, path: '/${made}/${today-3}/$${x}', cleanup: {covered_by: a}",
        "id: 'c-${r}', role: '${r}', for_each: [{r: clerk}], method: DELETE, path: /, expected_status: 403",
    )
    assert load(text + "known: [{check: s/c-clerk, reason: a}]").warnings == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("api_login: {type: basic}", "no `whoami`"),
        ("risks: [{path: /a/export, risk: download}]\n" + steps("method: PUT, path: '/a/${own}'"), "without `cleanup`"),
        ("risks: [{path: /api/exports/*, risk: download}]\n" + steps("method: POST, path: /a"), "without `cleanup`"),
        ("risks: [{path: /api/a, risk: write}]\n" + steps("path: /a, risk: write"), "without `cleanup`"),
        (steps("id: a, path: /") + "known: [{check: s/b, reason: a}]", "names no check"),
        ("access: [{method: DELETE, path: /a, allow: [admin, clerk]}]", "leaves no role to try"),
        ("include: r.yaml", "no api_login or browser_login"),
    ],
)
def test_what_will_probably_disappoint_is_a_warning(load, write, text, message):
    write("r.yaml", "roles: [{name: a, account: {id: a}}]")
    (warning,) = load(text).warnings
    assert message in warning.message


def test_each_stale_known_entry_is_a_warning_and_only_the_first_ten_are_compared_with_every_id(load):
    entries = ", ".join(f"{{check: ordres-{number}, reason: a}}" for number in range(12))

    warnings = load(f"api_probes: [{{id: orders, role: admin, path: /}}]\nknown: [{entries}]").warnings

    assert [each.message for each in warnings] == [
        *["names no check; did you mean 'orders'?"] * 10,
        *["names no check"] * 2,
    ]


def slots(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from slots(value[key])


def test_a_damaged_profile_gives_document_errors_and_never_a_crash(write):
    whole = yaml.safe_load((SHOP / "profile.yaml").read_text("utf-8"))
    whole |= yaml.safe_load((SHOP / "writes.yaml").read_text("utf-8")) | {"include": []}
    chance = random.Random(1)
    for _ in range(150):
        damaged = copy.deepcopy(whole)
        for parent, key in chance.sample(list(slots(damaged)), 3):
            parent[key] = copy.deepcopy(chance.choice([None, True, -1, "", "${", [], [None], {}, {"$": {}}, [[1]]]))
        with suppress(DocumentError):
            assert load_profile(write("p.json", json.dumps(damaged))).profile.name
