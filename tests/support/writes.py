"""Scenarios against the order API, and an operator who runs them."""

import json
import re
import shlex
import time

import pytest
from support.order_app import PASSWORD
from support.server import DROP

from e2e_verification.evidence.journal.events import JournalFile

_DEADLINE = re.compile(r'(?<="deadline":)[\d.]+')
APPROVE = ("--approve", "write")
SEND = ("--approve", "send")
ORDER = "/orders/${id}"
QUICKLY = {"timeout_seconds": 0.2, "interval_ms": 20}
FIND = {
    "path": "/orders",
    "query": {"q": "${marker}"},
    "items": "$.items[*]",
    "match": {"$.note": "${marker}"},
    "capture": {"id": "$.id"},
    "settle_seconds": 0.05,
}
CHANGE = {
    "id": "change",
    "method": "PATCH",
    "path": ORDER,
    "body": {"quantity": 3},
    "cleanup": {"covered_by": "create"},
}
NOTIFY = {"id": "notify", "method": "POST", "path": ORDER + "/notify"}
READ = {"id": "read", "path": ORDER}


def without(mapping, *keys):
    return {key: value for key, value in mapping.items() if key not in keys}


def gone(path):
    return {"path": path, "expect": {"status": 404}, "until": dict(QUICKLY)}


def create(**cleanup):
    """The step that makes an order. A part of its cleanup that is given as None is left out."""
    parts = {"find": FIND, "remove": {"method": "DELETE", "path": ORDER}, "verify": gone(ORDER)} | cleanup
    return {
        "id": "create",
        "method": "POST",
        "path": "/orders",
        "body": {"note": "${marker}"},
        "expect": {"status": 201},
        "capture": {"id": "$.id"},
        "cleanup": {key: part for key, part in parts.items() if part},
    }


COMMENT = {
    "id": "comment",
    "method": "POST",
    "path": ORDER + "/comments",
    "body": {"text": "on ${marker}"},
    "capture": {"comment": "$.id"},
    "cleanup": {
        "find": {"path": ORDER + "/comments", "match": {"$.text": "on ${marker}"}, "capture": {"comment": "$.id"}},
        "remove": {"method": "DELETE", "path": "/comments/${comment}"},
        "verify": gone("/comments/${comment}"),
    },
}
ANNOUNCE = [
    {"id": "remember", "path": "/settings", "capture": {"banner": "$.banner"}},
    {
        "id": "announce",
        "method": "PUT",
        "path": "/settings",
        "body": {"banner": "${marker}"},
        "cleanup": {
            "owned": {"path": "/settings", "expect": {"json": {"$.banner": "${marker}"}}},
            "remove": {"method": "PATCH", "path": "/settings", "body": {"banner": "${banner}"}},
            "verify": {"path": "/settings", "expect": {"json": {"$.banner": "${banner}"}}, "until": QUICKLY},
        },
    },
]


def at(name, behaviour, times=1):
    """For `OrderApp.around`: the first `times` mutations of that name go as `behaviour(commit)` says."""
    left = [times]

    def around(mutation, commit):
        if mutation != name or not left[0]:
            return commit()
        left[0] -= 1
        return behaviour(commit)

    return around


def stored_unanswered(commit):
    commit()
    return DROP


def lost(_commit):
    return DROP


class Crash(BaseException):
    """Passes every handler of the product, so it leaves the disk as a kill would. The benchmark really kills."""


class Project:
    def __init__(self, cli, order_app, monkeypatch):
        self.cli, self.order_app, self.run_dir = cli, order_app, cli.folder / "run"
        self.hurried = True
        monkeypatch.setenv("ORDERS_PASSWORD", PASSWORD)

    def describe(self, *steps, scenario=None, step=None, timeout=20, **profile):
        """Write a profile with the scenario `order`, and a workflow whose step `writes` runs it."""
        account = {"password_env": "ORDERS_PASSWORD"}
        self.profile = {
            "version": 1,
            "name": "orders",
            "defaults": {"api_base": self.order_app.server.url, "request_timeout_seconds": timeout},
            "api_login": {
                "path": "/login",
                "body": {"user": "${account.id}", "password": "${account.password}"},
                "token_path": "token",
                "whoami": {"path": "/me"},
            },
            "roles": [{"name": name, "account": {"id": name, **account}} for name in ("clerk", "guest")],
            "risks": [{"path": "/orders/*/notify", "risk": "external-send"}],
            "scenarios": [{"id": "order", "role": "clerk", "steps": steps, **(scenario or {})}] if steps else [],
        } | profile
        writes = {"id": "writes", "harness": "scenarios", "risk": "write", "approval": "write"}
        if "/notify" in json.dumps(steps):
            writes["also"] = {"external-send": "send"}
        self.workflow = {"version": 1, "name": "orders", "profile": "profile.json", "steps": [writes | (step or {})]}
        self.save()

    def save(self):
        self.cli.write("profile.json", json.dumps(self.profile))
        self.cli.write("workflow.json", json.dumps(self.workflow))

    def run(self, *flags):
        return self.cli("run", "--workflow", "workflow.json", "--run-dir", "run", *APPROVE, *flags)

    def start(self, *flags):
        return self.cli.start("run", "--workflow", "workflow.json", "--run-dir", "run", *APPROVE, *flags)

    def resume(self, *flags):
        self._come_back_later()
        return self.cli("resume", "--run-dir", "run", *APPROVE, *flags)

    def clean(self, *flags):
        self._come_back_later()
        return self.cli("cleanup", "--run-dir", "run", *flags)

    def follow(self, result, choice=""):
        """Type the command that was printed after `Next:`; of several, the one that holds `choice`."""
        offered = [line.strip() for line in result.stdout.partition("Next:")[2].splitlines() if "e2e-verify" in line]
        self._come_back_later()
        return self.cli(*shlex.split(next(line for line in offered if choice in line))[1:])

    def _come_back_later(self):
        """Move the journal's deadlines to now, in place of waiting for each request's timeout to pass."""
        journal, now = self.run_dir / "journal.jsonl", time.time()
        if not (self.hurried and journal.exists()):
            return
        text = journal.read_bytes().decode()
        journal.write_bytes(_DEADLINE.sub(lambda found: str(min(float(found[0]), now)), text).encode())

    def crash(self, kind, check="", *, before=False, then=None, flags=()):
        """Run, or do `then`, until just after (or `before`) the journal gets an entry of that kind for that step."""
        append = JournalFile.append

        def fatal_append(journal, event):
            fatal = event.kind == kind and event.check.endswith(check)
            if not (fatal and before):
                append(journal, event)
            if fatal:
                raise Crash

        with pytest.MonkeyPatch.context() as patch, pytest.raises(Crash):
            patch.setattr(JournalFile, "append", fatal_append)
            (then or self.run)(*flags)

    @property
    def mutations(self):
        """What the server received, whether or not it acted on it."""
        received = self.order_app.server.seen("(POST|PUT|PATCH|DELETE) /(?!login).*")
        return [f"{each.method} {each.path}" for each in received]
