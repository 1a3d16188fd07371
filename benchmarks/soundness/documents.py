"""Writes a case's profile and workflow, as its user would."""

from benchmarks.soundness.application import PASSWORD, PLAIN, content_of, key_of
from benchmarks.soundness.cases import IN_SCENARIO, OWNER, SINGLE_ROLE, STRANGER, Case, Role, Row

_METHODS = {"setting": "PUT", "create": "POST", "edit": "PATCH", "attempt": "PATCH", "delete": "DELETE"}
_REFUSING_TEXTS = {"error body": "keine Berechtigung", "empty list": '"items": []'}
_AT_ONCE = {"timeout_seconds": 0.05, "interval_ms": 25}  # Nothing here lags, so a cleanup need not be polled for long.


def environment_of(case: Case) -> dict[str, str]:
    return {"DESK_PASSWORD": PASSWORD} | {f"{name.upper()}_KEY": key_of(name) for name in case.names}


def profile_of(case: Case, url: str) -> dict:
    inside = [row for row in case.rows if row.kind in (*IN_SCENARIO, "attempt")]
    outside = [row for row in case.rows if row not in inside]
    profile = {
        "version": 1,
        "name": f"case-{case.seed}",
        "defaults": {"api_base": url},
        "roles": [_role(case, role) for role in case.roles],
        "access": [_row(case, row) for row in outside if row.kind not in SINGLE_ROLE],
        "api_probes": [_single(row) for row in outside if row.kind in SINGLE_ROLE],
        "scenarios": [_notes(case)] * case.own_writes + ([_scenario(case, inside)] if inside else []),
    }
    return {key: value for key, value in profile.items() if value}


def workflow_of(case: Case) -> dict:
    kinds = {row.kind for row in case.rows} | ({"note"} if case.own_writes else set())
    writing = {"risk": "write", "approval": "write"} | ({"idempotent": True} if case.retries else {})
    deleting = {"also": {"destructive": "write"}} if "delete" in kinds else {}
    steps = [
        ({"list", "page"}, {"id": "reads", "harness": "access"}),
        ({"note"}, {"id": "notes", "harness": "scenarios", **writing}),
        ({"probe", "absence"}, {"id": "probes", "harness": "api-probes"}),
        ({"setting", "create"}, {"id": "writes", "harness": "access", **writing}),
        ({*IN_SCENARIO, "attempt"}, {"id": "thing", "harness": "scenarios", **writing, **deleting}),
    ]
    steps = [step | {"retries": case.retries} for serves, step in steps if serves & kinds]
    for step in steps:
        if step["harness"] == "scenarios":
            step["args"] = {"only": [step["id"]]}
        if case.selected:
            step["args"] = step.get("args", {}) | {"roles": case.selected}
    return {"version": 1, "name": "generated", "profile": "profile.yaml", "steps": steps}


def arguments_of(case: Case) -> list[str]:
    writes = any("approval" in step for step in workflow_of(case)["steps"])
    if case.selected and not writes and not case.retries:
        return ["all", "--config", "profile.yaml", *(f"--role={name}" for name in case.selected)]
    return ["run", "--workflow", "workflow.yaml", *["--approve=write"] * (writes and case.approved)]


def _role(case: Case, role: Role) -> dict:
    written: dict = {"name": role.name}
    for row in case.rows:
        if row.branch:
            slip = row.mistyped == "var" and role.name not in row.allow
            written.setdefault("vars", {})[f"{row.id}_branch"] = f"{'off' if slip else 'of'}-{role.name}"
    whoami = {
        "sound": {"whoami": {"path": "/me", "expect": {"json": {"$.login": role.name}}}},
        "public": {"whoami": {"path": "/session"}},
        "missing": {},
    }[role.whoami]
    if role.credentials == "key":
        return written | {"headers": {"X-API-Key": f"${{env:{role.name.upper()}_KEY}}"}} | whoami
    if role.name == STRANGER:
        return written
    login = {"path": "/login", "body": {"user": "${account.id}", "password": "${account.password}"}}
    login = {"token": login | {"token_path": "token"}, "cookie": login, "basic": {"type": "basic"}}[case.login]
    if case.csrf != "nobody" and role.sends_csrf:
        login["csrf"] = {"cookie": "csrftoken", "header": "X-CSRFToken"}
    return written | {"account": {"id": role.name, "password_env": "DESK_PASSWORD"}, "api_login": login | whoami}


def _request(row: Row) -> dict:
    branch = f"${{{row.id}_branch}}"
    last = "${thing}" if row.kind in (*IN_SCENARIO, "attempt") else branch if row.branch == "path" else "all"
    request: dict = {"id": row.id, "path": f"/{row.id}{'z' * (row.mistyped == 'path')}/{last}"}
    request |= {"header": {"headers": {"X-Branch": branch}}, "query": {"query": {"branch": branch}}}.get(row.branch, {})
    if row.writes:
        request["method"] = _METHODS[row.kind]
    if row.writes and row.kind != "delete":
        field = "note" if row.kind == "create" or row.changes_marker else "value"
        request["body"] = {field: f"${{marker}}-{row.id}"}
    if row.writes and row.unchanged:
        request["unchanged"] = _unchanged(row)
    return request


def _unchanged(row: Row) -> dict:
    path = f"/inspect/{row.id}" if row.kind in ("setting", "create") else "/things/${thing}"
    if row.unchanged == "mistyped":
        return {"role": OWNER, "path": "/inspect/missing"}
    if row.unchanged == "another field":
        return {"role": OWNER, "path": "/things" if row.kind == "delete" else path, "select": "$.colour"}
    select = {"select": "$.note" if row.changes_marker else "$.value"} if row.unchanged == "value" else {}
    return {"role": OWNER, "path": path, **select}


def _single(row: Row) -> dict:
    if row.kind == "absence":
        return _request(row) | {"role": row.role, "expect": {"text": {"not": {"contains": content_of(row)}}}}
    return _request(row) | {"role": row.role, "expect": {"status": [404] if row.only_404 else [401, 403, 404]}}


def _row(case: Case, row: Row) -> dict:
    written = _request(row) | {"allow": sorted(row.allow)}
    if row.denied:
        written["denied"] = {"redirect": ["/login", "/home"]}
        if row.writes and row.refusal in _REFUSING_TEXTS:
            written["denied"]["text"] = [_REFUSING_TEXTS[row.refusal]]
        if row.refusal == "404" and not (row.writes or row.tries_an_allowed_role):
            written["denied"]["status"] = [401, 403, 404]  # Else a 404 is taken for a typing mistake.
    if not row.writes:
        written |= {"follow_redirects": True} if row.redirects else {}
        return written | ({"proof": content_of(row)} if row.proof else {}) | {"denied_only": row.denied_only}
    if row.confirm:
        written["confirm"] = OWNER
    if row.kind in IN_SCENARIO:
        written["cleanup"] = {"covered_by": "make"}
    elif row.cleanup and row.kind == "create":
        written["capture"] = {"made": "$.id"}
        written["cleanup"] = _removal(case, f"/inspect/{row.id}", "made", f"${{marker}}-{row.id}")
    elif row.cleanup:
        setting = {"role": OWNER, "path": f"/inspect/{row.id}"}
        written["cleanup"] = {
            "owned": setting | {"expect": {"json": {"$.value": f"${{marker}}-{row.id}"}}},
            "remove": setting | {"method": "PUT", "body": {"value": PLAIN}},
            "verify": setting | {"expect": {"json": {"$.value": PLAIN}}, "until": _AT_ONCE},
        }
    return written


def _removal(case: Case, collection: str, name: str, note: str) -> dict:
    one = {"role": OWNER, "path": f"{collection}/${{{name}}}"}
    find = {"role": OWNER, "path": collection, "items": "$.items[*]", "match": {"$.note": note}}
    return ({"find": find | {"capture": {name: "$.id"}, "settle_seconds": 0.01}} if case.find else {}) | {
        "remove": one | {"method": "DELETE"},
        "verify": one | {"expect": {"status": 404}, "until": _AT_ONCE},
    }


def _notes(case: Case) -> dict:
    note = {
        "id": "note",
        "method": "POST",
        "path": "/notes",
        "body": {"note": "${marker}"},
        "capture": {"note": "$.id"},
    }
    cleanup = _removal(case, "/inspect/notes", "note", "${marker}")
    writers = [name for name in case.names if name not in (OWNER, STRANGER)]
    return {"id": "notes", "roles": writers, "steps": [note | {"cleanup": cleanup}]}


def _scenario(case: Case, rows: list[Row]) -> dict:
    make = {
        "id": "make",
        "method": "POST",
        "path": "/things",
        "body": {"note": "${marker}"},
        "capture": {"thing": "$.parent.id" if case.captures_foreign_id else "$.id"},
        "cleanup": _removal(case, "/things", "thing", "${marker}"),
    }
    steps = [
        _single(row) if row.kind in SINGLE_ROLE else {"id": f"try-{row.id}", "access": [_row(case, row)]}
        for row in sorted(rows, key=lambda row: row.kind == "delete")
    ]
    return {"id": "thing", "role": OWNER, "steps": [make, *steps]}
