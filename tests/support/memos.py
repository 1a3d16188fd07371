"""An application of memos, by REST, by forms and by GraphQL, with faults that a test can switch on.

A memo is its author's. The boss may do everything, the auditor may read, and only the boss gets or sets `verdict`.
"""

import itertools
from html import escape

from graphql import GraphQLError, build_schema, graphql_sync
from support.apps import findings
from support.server import Reply

USERS = ("boss", "auditor", "alice", "bob")
SDL = """
type Query { memo(id: ID!): Memo, memos(search: String): MemoList! }
type Mutation {
  createMemo(input: NewMemo!): Made!
  updateMemo(input: MemoChange!): Memo!
  deleteMemo(id: ID!): Boolean!
}
input NewMemo { title: String!, kind: Kind!, verdict: String }
input MemoChange { id: ID!, title: String, verdict: String }
enum Kind { CANCEL_ALL, PLAIN, URGENT }
union Made = TitleError | Memo
type TitleError { message: String! }
type MemoList { items: [Memo!]!, totalItems: Int! }
type Memo { id: ID!, title: String!, kind: Kind!, verdict: String }
"""
SCHEMA = build_schema(SDL)
CODES = {400: "USER_INPUT_ERROR", 404: "NOT_FOUND", 500: "INTERNAL_SERVER_ERROR"}
STEP = {"id": "resources", "harness": "scenarios", "risk": "write", "approval": "w", "also": {"destructive": "d"}}
RUN = ("run", "--workflow", "workflow.yaml", "--run-dir", "run")
APPROVE = ("--approve", "w", "--approve", "d")


class Refused(Exception):
    def __init__(self, status):
        self.status = status


class Memos:
    """`faults` holds (user, action) pairs that are granted by mistake, and the names of other faults."""

    def __init__(self, cli, server):
        self.cli, self.server, self.faults = cli, server, set()
        self.memos = {
            1: {"id": 1, "title": "Dentist on Friday", "kind": "PLAIN", "verdict": "Looks fine", "author": "alice"},
            2: {"id": 2, "title": "Hotel in Oslo", "kind": "PLAIN", "verdict": "Too dear", "author": "bob"},
        }
        self.seeded = {key: dict(each) for key, each in self.memos.items()}
        self.replies, self.unshared, self.writes = {}, set(), []
        self.field_status = 0  # For one who sends `verdict` and may not. Without it, the field is ignored.
        self.after_write = lambda action: None
        self._ids = itertools.count(3)
        self.profile = {
            "version": 1,
            "name": "memos",
            "defaults": {"api_base": server.url},
            "api_login": {"type": "headers", "send": {"X-Api-Key": "${account.id}-key"}, "whoami": {"path": "/me"}},
            "roles": [*({"name": name, "account": {"id": name}} for name in USERS), {"name": "anonymous"}],
        }
        self._serve_rest()
        self._serve_forms()
        server.on("POST /graphql", self._graphql)

    def describe(self, *resources, **keys):
        self.cli.write("profile.yaml", self.profile | ({"resources": list(resources)} if resources else {}) | keys)
        self.cli.write("workflow.yaml", {"version": 1, "name": "memos", "profile": "profile.yaml", "steps": [STEP]})

    def run(self, *resources, **keys):
        self.describe(*resources, **keys)
        return self.cli(*RUN, *APPROVE)

    @property
    def is_clean(self):
        return self.memos == self.seeded and not self.replies

    def may(self, user, action, memo):
        is_auditing = (user, action) == ("auditor", "read") and memo["id"] not in self.unshared
        is_own = user == memo["author"] and action != "approve"
        return user == "boss" or is_own or is_auditing or (user, action) in self.faults

    def get(self, user, key, action="read"):
        memo = self.memos.get(int(key))
        if memo is None or not self.may(user, action, memo):
            raise Refused(403 if memo else 404)
        return memo

    def shown(self, user, memo):
        hidden = () if user == "boss" or (user, "read verdict") in self.faults else ("verdict",)
        return {key: value for key, value in memo.items() if key not in ("author", *hidden)}

    def listed(self, user, search=""):
        if not user:
            raise Refused(401)
        own = (each for each in self.memos.values() if self.may(user, "read", each) or (user, "list") in self.faults)
        return [self.shown(user, each) for each in own if search in each["title"]]

    def create(self, user, fields):
        if user in (None, "auditor") or (fields.get("verdict") and user != "boss"):
            raise Refused(403)
        key = next(self._ids)
        self.memos[key] = {"id": key, "kind": "PLAIN", "verdict": None, **fields, "author": user}
        return self._wrote("create", user, self.memos[key])

    def update(self, user, key, fields):
        if (user, "update quietly") in self.faults:
            self.memos[int(key)].update(fields)
        memo = self.get(user, key, "update")
        if "verdict" in fields and user != "boss" and self.field_status:
            raise Refused(self.field_status)
        allowed = {"title", *(["verdict"] if user == "boss" or (user, "write verdict") in self.faults else [])}
        memo.update({name: value for name, value in fields.items() if name in allowed})  # The rest is ignored.
        return self._wrote("update", user, memo)

    def delete(self, user, key):
        memo = self.get(user, key, "delete")
        if "undeletable" not in self.faults:
            del self.memos[memo["id"]]
        return self._wrote("delete", user, memo)

    def _wrote(self, action, user, memo):
        self.writes.append((action, user))
        self.after_write(action)
        return self.shown(user, memo)

    def on(self, route, answer):
        def reply(request):
            try:
                return answer(user_of(request), request, *request.groups)
            except Refused as refusal:
                return Reply(refusal.status, {"error": "no"})

        self.server.on(route, reply)

    def _serve_rest(self):
        one = r"/memos/(\d+)"
        self.on("GET /me", lambda user, _: {"name": user} if user else 401)
        self.on("GET /memos", lambda user, asked: {"data": self.listed(user, asked.query.get("q", ""))})
        self.on("POST /memos", lambda user, asked: Reply(201, {"data": self.create(user, asked.json)}))
        self.on(f"GET {one}", self._read)
        self.on(f"PATCH {one}", lambda user, asked, key: {"data": self.update(user, key, asked.json)})
        self.on(f"DELETE {one}", lambda user, _, key: self.delete(user, key) and 204)
        self.on(f"POST {one}/approve", lambda user, _, key: self.get(user, key, "approve").update(kind="URGENT") or 204)
        self.on(f"POST {one}/unshare", self._unshare)
        self.on(f"GET {one}/replies", lambda user, _, key: self.get(user, key) and self._replies_to(key))
        self.on(f"POST {one}/replies", self._reply)
        self.on(rf"(GET|DELETE) {one}/replies/(\d+)", self._one_reply)

    def _read(self, user, _, key):
        if "soft" in self.faults and user == "boss" and 2 < int(key) not in self.memos:
            return {"data": {"id": int(key), "deleted": True}}
        return {"data": self.shown(user, self.get(user, key))}

    def _unshare(self, user, _, key):
        self.get(user, key, "update")
        self.unshared |= set() if "stays shared" in self.faults else {int(key)}
        return 204

    def _replies_to(self, key):
        return [each for each in self.replies.values() if each["memo"] == int(key)]

    def _reply(self, user, asked, key):
        reply = {"id": next(self._ids), "memo": self.get(user, key, "update")["id"], **asked.json}
        self.replies[reply["id"]] = reply
        self.writes.append(("reply", user))
        return Reply(201, reply)

    def _one_reply(self, user, _, method, key, own):
        if (user, "any reply") not in self.faults:
            self.get(user, key, "read" if method == "GET" else "update")
        if int(own) not in self.replies:
            return 404
        if method == "DELETE":
            self.writes.append(("delete reply", user))
        return self.replies[int(own)] if method == "GET" else self.replies.pop(int(own)) and 204

    def _serve_forms(self):
        def page(user, memo, action=""):
            fields = self.shown(user, memo).items()
            inputs = "".join(f'<input name="{k}" value="{escape(v or "")}">' for k, v in fields if k != "id")
            return f'<h1>A memo</h1><p>Edit it below.</p><form method="post" action="{action}">{inputs}</form>'

        def see_other(memo):
            return Reply(303, headers={"location": f"/pages/{memo['id']}"})

        one, question = r"/pages/(\d+)", '<h1>Delete it?</h1><form method="post"><button>Yes</button></form>'
        self.on("GET /pages/new", lambda user, _: page(user, {"title": ""}))
        self.on("POST /pages/new", lambda user, asked: see_other(self.create(user, asked.form)))
        self.on(f"GET {one}", lambda user, _, key: page(user, self.get(user, key)))
        self.on(f"POST {one}", lambda user, asked, key: see_other(self.update(user, key, asked.form)))
        self.on(f"GET {one}/delete", lambda user, _, key: self.get(user, key, "delete") and question)
        self.on(f"POST {one}/delete", lambda user, _, key: self.delete(user, key) and see_other({"id": "new"}))

    def _graphql(self, request):
        user = user_of(request)

        def memos(search=""):
            return {"items": (items := self.listed(user, search)), "totalItems": len(items)}

        roots = {
            "memo": lambda id: self.shown(user, self.get(user, id)),
            "memos": memos,
            "createMemo": lambda input: self.create(user, input) | {"__typename": "Memo"},
            "updateMemo": lambda input: self.update(user, input.pop("id"), input),
            "deleteMemo": lambda id: bool(self.delete(user, id)),
        }

        def resolve(parent, info, **arguments):
            try:
                return parent.get(info.field_name) if parent else roots[info.field_name](**arguments)
            except Refused as refusal:
                code = CODES.get(refusal.status, "FORBIDDEN")
                raise GraphQLError("no", extensions={"code": code}) from None

        asked = request.json
        return graphql_sync(
            SCHEMA, asked["query"], variable_values=asked.get("variables"), field_resolver=resolve
        ).formatted


def user_of(request):
    user = request.headers.get("x-api-key", "").removesuffix("-key")
    return user if user in USERS else None


def leaks(result):
    """The id and role of each leak."""
    return {cell for cell, code in findings(result).items() if code == "leak"}
