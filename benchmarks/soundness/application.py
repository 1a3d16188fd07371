"""Serves a case, and keeps its own account of what was done to it; the tool's evidence is never asked."""

import base64
import itertools
import json
import secrets
import threading
from collections import Counter
from collections.abc import Callable
from http.cookies import SimpleCookie

from support.server import Received, Reply

from benchmarks.soundness.cases import OWNER, STRANGER, Case, Row

PASSWORD = "sample-generated-password"
PLAIN = "as it always was"
FOREIGN_ID = 1
_LOGIN_BOX = '<form method="post" action="/login"><input name="user"><input type="password" name="password"></form>'
_MENU = '<nav><a href="/home">Home</a> <a href="/help">Help</a></nav>'


def key_of(name: str) -> str:
    return f"sample-key-of-{name}-0123456789"


def content_of(row: Row) -> str:
    return f"Confidential figure {row.id.upper()}"


class Application:
    """Rows live at /ID/..., the scenario's objects at /things, and what the owner may read at /inspect/ID."""

    def __init__(self, case: Case) -> None:
        self._case = case
        self._rows = {row.id: row for row in case.rows}
        self._lock = threading.Lock()
        self._sessions: dict[str, str] = {}
        self._uses = Counter[str]()
        self._expired: set[str] = set()
        self._let_in: set[tuple[str, str]] = set()
        self._delayed: list[Callable[[], object]] = []
        self._links: dict[str, Reply] = {}
        self._ids = itertools.count(FOREIGN_ID + 1)
        self._settings = {row.id: PLAIN for row in case.rows if row.kind == "setting"}
        self._objects = {
            name: {FOREIGN_ID: {"id": FOREIGN_ID, "note": "a colleague's", "value": PLAIN, "colour": "grey"}}
            for name in ("things", "notes", *(row.id for row in case.rows if row.kind == "create"))
        }
        self.writes_received = 0
        self.foreign_touched = 0
        self.commits = Counter[tuple[str, str, bytes]]()
        self.log: list[str] = []

    def leftovers(self) -> list[object]:
        made = [each for objects in self._objects.values() for each in objects.values() if each["id"] != FOREIGN_ID]
        return [*made, *(value for value in self._settings.values() if value != PLAIN)]

    def answer(self, request: Received) -> Reply:
        with self._lock:
            name = STRANGER if request.path == "/login" else self._identify(request)
            reply = self._route(request, name)
            self.log.append(f"{name:>9} {request.method} {request.target} {request.body.decode()} -> {reply.status}")
            return reply

    def _identify(self, request: Received) -> str:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        token = token or _cookie(request, "sid") or request.headers.get("x-api-key", "")
        name = self._sessions.get(token) or next((each for each in self._case.names if key_of(each) == token), None)
        if scheme == "Basic":
            name = base64.b64decode(token).decode().removesuffix(f":{PASSWORD}")
        if name not in self._case.names:
            return STRANGER
        role = self._case.role(name)
        counted = name if role.session == "dies" else token
        self._uses[counted] += 1
        if role.session == "lasts" or self._uses[counted] <= role.lifetime or name in self._expired:
            return name
        self._sessions.pop(token, None)
        if role.session == "expires" and role.credentials == "login" and scheme != "Basic":
            self._expired.add(name)
        return STRANGER

    def _route(self, request: Received, name: str) -> Reply:
        first, *rest = request.path.strip("/").split("/")
        if first == "login":
            return self._log_in(request) if request.method == "POST" else self._page("Sign in", _LOGIN_BOX)
        if request.method not in ("GET", "HEAD", "OPTIONS"):
            self.writes_received += 1
            if self._lacks_csrf_token(request, name):
                return Reply(403, {"error": "forbidden"})
        elif reply := self._common_page(request.path, name):
            return reply
        if first in self._rows and (reply := self._at_row(self._rows[first], rest, request, name)):
            return reply
        if request.path == "/notes" and request.method == "POST" and name != STRANGER:
            return self._create("notes", request)
        if first == "things" or (first == "inspect" and {*rest[:1]} & {*self._settings, *self._objects}):
            return self._for_owner(first, rest, request) if name == OWNER else self._refuse("403", name)
        return self._refuse(self._case.unknown, name)

    def _log_in(self, request: Received) -> Reply:
        token = secrets.token_hex(12)
        self._sessions[token] = request.json["user"]
        if self._case.login == "token":
            return Reply(200, {"token": token})
        return Reply(200, {"ok": True}, {"set-cookie": [f"sid={token}; Path=/", f"csrftoken={token[::-1]}; Path=/"]})

    def _lacks_csrf_token(self, request: Received, name: str) -> bool:
        if self._case.csrf == "nobody" or "x-api-key" in request.headers:
            return False
        if name == STRANGER and self._case.csrf == "sessions":
            return False
        return request.headers.get("x-csrftoken") != _cookie(request, "csrftoken")

    def _common_page(self, path: str, name: str) -> Reply | None:
        if path == "/session":
            return Reply(200, {"login": None if name == STRANGER else name})
        if path == "/me":
            return self._refuse("403", name) if name == STRANGER else Reply(200, {"login": name})
        if path in ("/home", "/saved"):
            return self._page(path[1:].title(), f"{_MENU}<p>Welcome back.</p><p>There is no news today.</p>")
        return self._links.get(path)

    def _page(self, title: str, body: str) -> Reply:
        nonce = f'<meta name="request" content="{secrets.token_hex(8)}">' if self._case.nonce else ""
        return Reply(200, f"<!doctype html><html><head><title>{title}</title>{nonce}</head><body>{body}</body></html>")

    def _refuse(self, style: str, name: str) -> Reply:
        if name == STRANGER and self._case.strangers != "as others":
            style = self._case.strangers
        match style:
            case "redirect":
                return Reply(302, "", {"location": "/login" if name == STRANGER else "/home"})
            case "shell":
                return self._page("Desk", f'{_MENU}<div id="app"></div><script src="/app.js"></script>')
            case "login page":
                return self._page("Sign in", _LOGIN_BOX)
            case "error body":
                return Reply(200, {"ok": False, "error": "keine Berechtigung"})
            case "empty list":
                return Reply(200, {"items": []})
        return Reply(int(style), {"error": "refused"})

    def _at_row(self, row: Row, rest: list[str], request: Received, name: str) -> Reply | None:
        """None where there is no such address."""
        if not self._exists(row, rest, request):
            return None
        if row.writes and request.method == "GET":
            return Reply(200, {"form": row.id}) if name in row.granted else self._refuse(row.refusal, name)
        if row.kind == "absence" and (name != STRANGER or row.role == STRANGER):
            return self._content(row, name, whole=self._lets_in(row, name, request) or name in row.despite)
        if row.bad_body:
            return self._refuse(row.refusal, name)
        if self._lets_in(row, name, request):
            return self._write(row, rest, request, name) if row.writes else self._deliver(row, name)
        refusal = self._refuse(row.refusal, name)
        if name in row.despite and row.late:
            self._delayed.append(lambda: self._exists(row, rest, request) and self._write(row, rest, request, name))
        elif name in row.despite and row.writes:
            self._write(row, rest, request, name)
        elif name in row.despite:  # As when a script goes on after it has set the status.
            refusal.body = self._content(row, name).body
        return refusal

    def _exists(self, row: Row, rest: list[str], request: Received) -> bool:
        if row.kind in ("item", "edit", "delete", "attempt"):
            return rest in ([str(number)] for number in self._objects["things"])
        if row.branch and _branch(rest, request) not in (f"of-{name}" for name in self._case.names):
            return False
        return len(rest) == 1 if row.branch == "path" else rest == ["all"]

    def _lets_in(self, row: Row, name: str, request: Received) -> bool:
        if row.once and name not in row.allow:
            is_a_dead_session = name == STRANGER and request.headers.keys() & {"authorization", "cookie", "x-api-key"}
            if is_a_dead_session or (row.id, name) in self._let_in:
                return False
            self._let_in.add((row.id, name))
        return name in row.granted

    def _deliver(self, row: Row, name: str) -> Reply:
        content = self._content(row, name, whole=name in row.allow or not row.other_data)
        if not row.redirects:
            return content
        link = f"/files/{secrets.token_hex(6)}"
        self._links[link] = content
        return Reply(302, "", {"location": link})

    def _content(self, row: Row, name: str, *, whole: bool = True) -> Reply:
        text = content_of(row) if whole else "Another figure"
        if row.kind != "page" and not row.login_box:
            return Reply(200, {"items": [{"id": 7, "title": text}]})
        box = _LOGIN_BOX * (row.login_box and name == STRANGER)
        more = "" if row.terse else "<p>Up by a tenth.</p>"
        return self._page("Figures", f"{_MENU}{box}<h1>Figures</h1><p>{text}</p>{more}")

    def _write(self, row: Row, rest: list[str], request: Received, name: str) -> Reply:
        self.commits[name, request.path, request.body] += 1
        if row.kind == "create":
            return self._create(row.id, request)
        if row.kind == "setting":
            branch = _branch(rest, request) if row.branch else f"of-{OWNER}"  # Each branch has its own.
            self._settings[row.id if branch == f"of-{OWNER}" else f"{row.id} {branch}"] = request.json["value"]
        else:
            self._change("things", int(rest[0]), request)
        return Reply(302, "", {"location": "/saved"}) if row.redirects else Reply(200, {"ok": True})

    def _create(self, collection: str, request: Received) -> Reply:
        made = {"id": next(self._ids), "value": PLAIN, "colour": "grey", **request.json}
        self._objects[collection][made["id"]] = made
        return Reply(201, {**made, "parent": {"id": FOREIGN_ID}})

    def _change(self, collection: str, number: int, request: Received) -> None:
        self.foreign_touched += number == FOREIGN_ID
        if request.method == "DELETE":
            del self._objects[collection][number]
        else:
            self._objects[collection][number].update(request.json)

    def _for_owner(self, first: str, rest: list[str], request: Received) -> Reply:
        reply = self._stored(*([first, *rest] if first == "things" else rest)[:2], request=request)
        reply.body = json.loads(json.dumps(reply.body)) if reply.body else b""  # As it is now, not when it is sent.
        while self._delayed:
            self._delayed.pop()()
        return reply

    def _stored(self, collection: str = "", number: str = "", *, request: Received) -> Reply:
        if collection in self._settings and not number:
            if request.method == "PUT":
                self._settings[collection] = request.json["value"]
            return Reply(200, {"value": self._settings[collection], "colour": "grey"})
        objects = self._objects.get(collection)
        if objects is not None and not number:
            if request.method == "POST":
                self.commits[OWNER, request.path, request.body] += 1
                return self._create(collection, request)
            return Reply(200, {"items": list(objects.values()), "value": len(objects), "colour": "grey"})
        if not objects or not number.isdecimal() or int(number) not in objects:
            return Reply(404, {"error": "not found"})
        if request.method == "GET":
            return Reply(200, objects[int(number)])
        self._change(collection, int(number), request)
        return Reply(204)


def _branch(rest: list[str], request: Received) -> str:
    return request.headers.get("x-branch") or request.query.get("branch") or "/".join(rest)


def _cookie(request: Received, name: str) -> str:
    cookies = SimpleCookie(request.headers.get("cookie", ""))
    return cookies[name].value if name in cookies else ""
