from decimal import Decimal

import pytest

from e2e_verification.documents.errors import DocumentError
from e2e_verification.documents.models.actions import Until
from e2e_verification.documents.risk import Risk
from e2e_verification.loading.documents import load_profile, load_workflow, validate_part

STEPS = "version: 1\nname: sample\nsteps:\n"


def test_short_forms_are_normalised(load, write):
    write("note.txt", "")
    profile = load("""
api_probes:
  - {id: 7, role: admin, path: /a, method: post, risk: read-only, expected_status: 2XX, tags: one, until: true,
     capture: {a: $.a}, files: {f: note.txt}, expect: {json: {$.a: {unique: true, sorted: desc, not: null}}}}
browser_probes:
  - {id: b, role: admin, route: /, selector: input, action: press, value: Enter, expect: {visible_selector: h1}}
""").profile
    check, page = profile.api_probes[0], profile.browser_probes[0]
    assert (check.id, check.method, check.expect.status, check.tags) == ("7", "POST", ["2xx"], ["one"])
    assert (check.until, check.capture["a"].json_, check.files["f"].file) == (Until(), "$.a", "note.txt")
    matcher = check.expect.json_.paths["$.a"]
    assert (matcher.unique.by, matcher.sorted.descending, matcher.not_.model_fields_set) == (None, True, {"equals"})
    assert (page.do[0].press, page.do[0].on, page.expect.visible) == ("Enter", "input", ["h1"])
    assert (str(check.source), check.subject, page.subject) == ("p.yaml:6", "POST /a", "PAGE /")


def test_x_keys_are_free_in_models_and_kept_in_data(load):
    text = "x-c: &c {role: admin, x-note: 1}\napi_probes: [{<<: *c, id: a, path: /, headers: {x-a: 1.10},"
    text += " body: {x-b: []}}]"
    check = load(text).profile.api_probes[0]
    assert (check.headers, check.body, type(check.body)) == ({"x-a": Decimal("1.10")}, {"x-b": []}, dict)


def test_every_problem_is_reported_at_once_and_none_as_a_mere_consequence(errors):
    assert errors("""api_probes:
  - id: a
    role: admn
    pth: /a
  - {id: a, rol: admin, path: "/${marke}", follow_redirects: yes}
denied: {}
denied: {}
""") == [
        "p.yaml:6: api_probes[0].role: unknown role 'admn'; did you mean 'admin'?",
        "p.yaml:7: api_probes[0].pth: unknown key; did you mean 'path'?",
        "p.yaml:8: api_probes[1].follow_redirects: must be true or false, in lower case and without quotes",
        "p.yaml:8: api_probes[1].rol: unknown key; did you mean 'role'?",
        "p.yaml:8: api_probes[1].id: 'a' is already used at p.yaml:5",
        "p.yaml:8: api_probes[1].path: unknown name ${marke}; did you mean 'marker'?",
        "p.yaml:10: denied: duplicate key; it is also on line 9",
    ]


def test_a_required_key_without_a_value_is_named_once(write):
    with pytest.raises(DocumentError, match=r"^p.yaml:2: name: is required$"):
        load_profile(write("p.yaml", "version: 1\nname:"))


def test_a_password_in_a_document_is_refused_without_being_repeated(errors, write):
    write("r.yaml", "roles: [{name: a, account: {password: hunter2, password_env: hunter2!}}]")
    found = errors("include: r.yaml")
    assert len(found) == 2
    assert "r.yaml:1: roles[0].account.password: a password never goes" in found[1]
    assert "hunter2" not in "".join(found)


def test_includes_are_appended_once_and_found_beside_their_document(load, write):
    write("sub/a.yaml", "include: [b.yaml]\naccess: [{path: /a, allow: admin}]")
    write("sub/b.yaml", "\naccess: [{path: /b, query: {q: 1}, allow: admin}]")
    rows = load("include: [sub/a.yaml, sub/b.yaml]\naccess: [{route: /, control: b, allow: []}]").profile.access
    assert [(row.subject, row.source.line) for row in rows] == [("PAGE / b", 5), ("GET /a", 2), ("GET /b?q=1", 2)]


def test_an_include_cycle_and_a_missing_file_are_errors(errors, write):
    write("a.yaml", "include: p.yaml")
    assert errors("include: [a.yaml, no.yaml]") == [
        "a.yaml:1: include[0]: a cycle: p.yaml includes a.yaml includes p.yaml",
        "p.yaml:4: include[1]: no file 'no.yaml' beside this document or in the working directory",
    ]


ENVIRONMENTS = """vars: {a: 1, b: 1}
defaults: {api_base: one, concurrency: 3, headers: {A: 1, B: 1}}
environments: {production: {defaults: {api_base: two, headers: {a: 2}}, vars: {a: 2}, allow_risks: read-only}}"""


def test_an_environment_is_laid_over_defaults_and_vars(load, errors):
    loaded = load(ENVIRONMENTS, "production")
    defaults = loaded.profile.defaults
    assert (defaults.api_base, defaults.concurrency, defaults.headers) == ("two", 3, {"a": 2, "B": 1})
    assert (loaded.profile.vars, loaded.allow_risks) == ({"a": 2, "b": 1}, {Risk.READ_ONLY})
    assert load(ENVIRONMENTS).allow_risks is None
    assert "choose from production" in errors(ENVIRONMENTS, "prod")[0]


def test_the_digest_follows_content_and_environment_but_not_layout(load, write):
    plain = load_profile(write("a.yaml", "version: 1 # note\nname: a\nvars: {n: 1.5}"))
    assert plain.digest == load_profile(write("b/b.json", '{"vars": {"n": 1.5}, "name": "a", "version": 1}')).digest
    assert plain.digest != load_profile(write("a.yaml", "version: 1\nname: a\nvars: {n: '1.5'}")).digest
    assert load(ENVIRONMENTS).digest != load(ENVIRONMENTS, "production").digest
    write("i.yaml", "access: [{path: /a, allow: admin}]")
    before = load("include: i.yaml")
    write("i.yaml", "access: [{path: /a, allow: clerk}]")
    assert before.digest != load("include: i.yaml").digest
    assert "/a" in before.literals


@pytest.mark.parametrize("passed", [lambda args: args, dict])
def test_the_arguments_of_a_step_keep_their_lines(write, passed):
    step = load_workflow(write("w.yaml", STEPS + "- id: a\n  harness: h\n  args:\n    interval: 1")).workflow.steps[0]
    with pytest.raises(DocumentError) as refused:
        validate_part(Until, passed(step.args), step.source, "args")
    assert str(refused.value) == "w.yaml:7: steps[0].args.interval: unknown key; did you mean 'interval_ms'?"


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("id: FIRST", "letter case does not count"),
        ("id: ../x", "names a folder"),
        ("id: nul.txt", "Windows reserves"),
        ("id: b, needs: frist", "did you mean 'first'"),
        ("id: b, needs: b", "b needs b"),
        ("id: b, risk: download", "needs an approval"),
        ("id: b, risk: write, approval: send", "approves an external send"),
        ("id: b, risk: write, approval: w, also: {write: x}", "holds this class already"),
        ("id: b, also: {destructive: ''}", "must not be empty"),
        ("id: b, risk: write, approval: w, retries: 1", "idempotent"),
        ("id: b, also: {external-send: s}, retries: 1, idempotent: true", "never retried"),
        ("id: b, retries: true", "whole number"),
    ],
)
def test_a_faulty_step_is_refused(write, step, message):
    text = f"{STEPS}- {{id: first, harness: h, risk: external-send, approval: send}}\n- {{harness: h, {step}}}"
    with pytest.raises(DocumentError, match=rf"^w.yaml:5: steps\[1\].*{message}[^\n]*$"):
        load_workflow(write("w.yaml", text))
