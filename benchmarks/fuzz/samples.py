"""Small valid inputs, from which the fuzzer starts."""

import io
import zipfile

import openpyxl

YAML = 'a: &x {b: [1, 2.5, "c\\n"], d: null}\ne:\n  - <<: *x\n    f: |\n      text\n  - !!str 7\n'
JSON = {"items": [{"id": 1, "name": "Tea", "price": 2.5, "tags": ["a"], "at": "2026-01-31T09:30:00Z"}], "next": None}
CSV = 'sep=;\r\nTitle\r\nid;name;price\r\n1;"Tea ""x""";2,50\r\n2;=A1;3\r\n'
XML = '<?xml version="1.0"?><s:a xmlns:s="urn:s" id="1"><b n="2">Tea<![CDATA[x]]></b><!-- c --></s:a>'
QUERY = 'query Q($i: ID = "1") {a: order(id: $i, f: {x: [1.5, A, null]}) {...F ... on O {id}}} fragment F on O {note}'
MUTATION = 'mutation {make(note: "${name}", n: ${id}, t: """x""") @skip(if: false) {id}}'
SCHEMA = "type Query {order(id: ID!, f: I): O} type O {id: ID! note: String} input I {x: [Int] = [1]} union U = O"
CURL = """A=1; curl -sS 'http://127.0.0.1:9/a?b=1' -H $'X-A: \\u00e9\\x41' -u "me:${PASS:-x}" \\
  --data-urlencode a=b -b 'c=d' -G | jq .
curl -XPUT --json '{"a": [1]}' "$BASE/b" -F 'f=@x;type=a/b' # note
curl ^"http://127.0.0.1:9/c^" ^
 --data-raw ^"^{^\\^"a^\\^":1^}^"
"""
HAR = {
    "log": {
        "entries": [
            {
                "_resourceType": "fetch",
                "request": {
                    "method": method,
                    "url": "http://127.0.0.1:9/orders/7?q=1",
                    "headers": [{"name": "Content-Type", "value": kind}, {"name": "Cookie", "value": "a=b"}],
                    "postData": {"mimeType": kind, "text": text, "params": [{"name": "a", "value": "1"}]},
                },
                "response": {"status": 200, "headers": [], "content": {"mimeType": kind, "text": text}},
            }
            for method, kind, text in (
                ("GET", "text/html", ""),
                ("POST", "application/json", '{"query": "{a}"}'),
                ("PUT", "application/x-www-form-urlencoded", "a=1"),
            )
        ]
    }
}
POSTMAN = {
    "info": {"name": "Shop"},
    "variable": [{"key": "base", "value": "http://127.0.0.1:9"}, {"key": "a", "value": "{{base}}"}],
    "auth": {"type": "bearer", "bearer": [{"key": "token", "value": "{{token}}"}]},
    "item": [
        {
            "name": "Order",
            "event": [{"listen": "test", "script": {"exec": ["pm.response.to.have.status(200);"]}}],
            "request": {
                "method": "POST",
                "url": {"raw": "{{base}}/o/:id", "host": ["{{base}}"], "path": ["o", ":id"], "port": "9"},
                "header": [{"key": "X-A", "value": "{{$guid}}"}],
                "body": {"mode": "raw", "raw": '{"a": {{a}}}', "options": {"raw": {"language": "json"}}},
            },
            "response": [{"code": 201}],
        },
        {"item": [{"request": {"url": "{{a}}/g", "body": {"mode": "graphql", "graphql": {"query": "{a}"}}}}]},
        {"request": "http://127.0.0.1:9/plain?a=1"},
    ],
}
ROUTES = "GET /orders/{id}\n/a/<int:pk>/\tview\tname\n^b/(?P<x>[0-9]+|new)/?$\n# c\nusers GET /u/:id(.:format) u#show\n"
FORM = """<base href="/b/"><form id="f" method="post" action="a" enctype="multipart/form-data"><input type="hidden"
name="t" value="1"><fieldset disabled><input name="d"></fieldset><select name="s" multiple><option selected>a</select>
<textarea name="x">y</textarea><input type="checkbox" name="c" checked><button name="b">Go</button></form>
<input form="f" name="o" value="&#233;"><![if a]><![CDATA[b]]><!-- c -->"""
PROFILE = {
    "version": 1,
    "name": "shop",
    "defaults": {"api_base": "http://127.0.0.1:9", "request_timeout_seconds": 2, "headers": {"A": "b"}},
    "vars": {"id": 7},
    "api_login": {"path": "/login", "body": {"u": "${account.id}"}, "token_path": "token", "whoami": {"path": "/me"}},
    "roles": [{"name": "a", "account": {"id": "a", "password_env": "P"}}, {"name": "anonymous"}],
    "risks": [{"path": "/o/*/mail", "risk": "external-send"}],
    "graphql": [{"path": "/graphql"}],
    "private": [{"id": "p", "text": "Blue kettle", "allow": ["a"]}],
    "access": [{"id": "q", "graphql": "{a}", "allow": ["a"], "proof": "x"}],
    "api_probes": [
        {
            "id": "b",
            "role": "a",
            "path": "/o/${n}",
            "for_each": {"n": [1]},
            "expect": {"status": 200, "json": {"$.a[*]": {"each": {"matches": "^a"}}}, "assert": ["json.a > 1"]},
        }
    ],
    "resources": [
        {
            "id": "order",
            "owner": "a",
            "create": {"method": "POST", "path": "/o", "body": {"n": "${canary.n}"}, "capture": {"id": "$.id"}},
            "read": {"path": "/o/${id}", "allow": ["a"]},
            "update": {"method": "PATCH", "path": "/o/${id}", "body": {"n": "${canary.new}"}, "allow": ["a"]},
            "delete": {"method": "DELETE", "path": "/o/${id}", "allow": ["a"]},
            "fields": {"status": {"write": [], "try": "paid"}},
        }
    ],
}
JOURNAL = [
    {"kind": kind, "step": "s", "scenario": "o", "check": "o/c", **more}
    for kind, more in (
        ("started", {"marker": "m"}),
        ("uses", {"subject": "o"}),
        ("intent", {"risk": "write", "leaves": True, "covered_by": "o/c", "deadline": 1}),
        ("outcome", {"effect": "done"}),
        ("searched", {"status": "PASS"}),
        ("remove", {"risk": "destructive"}),
        ("residue", {"status": "FAIL", "reason": "r"}),
    )
]


def workbook_parts() -> dict[str, bytes]:
    workbook, saved = openpyxl.Workbook(), io.BytesIO()
    for row in (["id", "name", "price"], [1, "Tea", 2.5], [2, "=A1", True]):
        workbook.active.append(row)
    workbook.save(saved)
    with zipfile.ZipFile(saved) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(parts: dict[str, bytes], compression: int = zipfile.ZIP_STORED) -> bytes:
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w", compression) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return saved.getvalue()
