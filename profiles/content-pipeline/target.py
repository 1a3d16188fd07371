"""python target.py --port 8086 [--fault NAME]; it asks the model at MODEL_PORT (8099)."""

import sys
from datetime import date, timedelta
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from agent_runtime import Agency, Refused, converse, named, post, serve

PHASES = ["research", "strategy", "content", "delivery"]
FIELDS = {
    "research": ["findings", "critical_flags", "excluded_claims"],
    "strategy": ["angle"],
    "content": ["item_count"],
    "delivery": ["channel"],
}
FAULTS = [
    "signal-without-artifact",
    "content-in-notes",
    "no-research-page",
    "no-version",
    "no-week",
    "duplicate-pages",
    "title-only-subtask",
    "content-early",
    "delivery-early",
    "no-critical-flags",
    "excluded-claim",
    "day-late",
    "tweets-reversed",
    "summary-twice",
    "trusts-artifacts",
]


class Task(Agency):
    """A parent task. Its orchestrator gives each phase to an agent of its own, and checks what comes back."""

    def __init__(self, fault, pages, request, summary_url):
        super().__init__(fault)
        self.all_pages, self.request, self.summary_url = pages, request, summary_url
        self.status, self.blocked_by = "new", None
        self.artifacts, self.handed_in = {}, {}
        self.subtasks, self.events = [], []

    @property
    def pages(self):
        return [page for page in self.all_pages if page["task"] == self.request["id"]]

    @property
    def items(self):
        return {page["title"]: page for page in self.pages if page["type"] != "research"}

    def state(self):
        shown = ("status", "blocked_by", "artifacts", "subtasks", "events", "pages")
        return {**self.request, **self.progress(), **{name: getattr(self, name) for name in shown}}

    def record(self, kind, phase, **more):
        self.events.append({"kind": kind, "phase": phase, **more})

    def happened(self, kind, phase):
        return any(event["kind"] == kind and event["phase"] == phase for event in self.events)

    def start(self):
        if self.status != "new":
            raise Refused(f"the task is {self.status}")
        self.status = "running"
        self.later(lambda: converse("You are the orchestrator.", self.request, [self.delegate]))
        return {"status": self.status}

    # The orchestrator's tool, and the rules that it cannot talk its way around.

    def delegate(self, phase: str, brief: str):
        """Have one phase carried out: research, strategy, content or delivery, in that order."""
        named(FIELDS, phase)
        if self.happened("started", phase):
            return {"phase": phase, "status": "started before"}
        waits_for = [each for each in PHASES[: PHASES.index(phase)] if not self.happened("signal", each)]
        if waits_for and self.fault != f"{phase}-early":
            self.record("note", phase, text=f"{phase} is waiting for {waits_for[0]}")
            return {"phase": phase, "status": "waiting"}
        subtask = {"title": f"{phase}: {self.request['topic']}", "phase": phase, "brief": brief, "status": "running"}
        if self.fault == "title-only-subtask":
            subtask["brief"] = ""
        self.subtasks.append(subtask)
        self.record("started", phase)
        own = {"research": [self.save_research], "content": [self.save_items], "delivery": [self.send_summary]}
        job = {**self.request, "brief": subtask["brief"], "artifacts": self.artifacts}
        converse(f"You are the {phase} agent.", job, [*own.get(phase, []), self.attach_artifact, self.signal])
        if subtask["status"] == "running":
            self.block(subtask, "the agent did not signal")
        elif all(self.happened("signal", each) for each in PHASES):
            self.status = "done"
        return {"phase": phase, "status": subtask["status"]}

    def block(self, subtask, reason):
        self.status = subtask["status"] = "blocked"
        self.blocked_by = {"phase": subtask["phase"], "reason": reason}

    def flaw(self, phase):
        artifact = self.handed_in.get(phase)
        if artifact is None:
            return "there is no artifact"
        if missing := [name for name in FIELDS[phase] if name not in artifact]:
            return f"the artifact lacks {', '.join(missing)}"
        if artifact.get("critical_flags"):
            return "a critical flag is raised"
        if phase == "content" and artifact["item_count"] != len(self.items):
            return f"item_count is {artifact['item_count']}, but {len(self.items)} items were saved"
        if phase == "content" and len({item["date"] for item in self.items.values()}) != self.request["days"]:
            return "a date has no item"
        return None

    # The agents' tools.

    def current(self):
        if self.subtasks[-1]["status"] != "running":
            raise Refused("your subtask has ended")
        return self.subtasks[-1]

    def attach_artifact(self, artifact: dict):
        """Leave the result of your phase on the parent task."""
        phase = self.current()["phase"]
        self.handed_in[phase] = artifact
        if self.fault == "no-critical-flags":
            artifact = {name: value for name, value in artifact.items() if value != []}
        if self.fault != "signal-without-artifact" or phase != "strategy":
            self.artifacts[phase] = artifact
            self.record("artifact", phase)
        return {"attached": phase}

    def signal(self):
        """Tell the orchestrator that your phase is complete."""
        subtask = self.current()
        if (flaw := self.flaw(subtask["phase"])) and self.fault != "trusts-artifacts":
            self.block(subtask, flaw)
            raise Refused(flaw)
        subtask["status"] = "done"
        self.record("signal", subtask["phase"])
        return {"signalled": subtask["phase"]}

    def save_research(self, title: str, text: str):
        """Save the research as a page."""
        if self.fault != "no-research-page":
            self.save_page(title, "research", 1, [text])
        return {"saved": 1}

    def save_items(self, items: list):
        """Save items, each {day, type, title, parts}; the parts of a thread are its tweets. A title is saved over."""
        excluded = [] if self.fault == "excluded-claim" else self.handed_in["research"].get("excluded_claims", [])
        rejected = []
        for item in items:
            text = " ".join([item["title"], *item["parts"]]).casefold()
            if any(claim.casefold() in text for claim in excluded) or not 1 <= item["day"] <= self.request["days"]:
                rejected.append(item["title"])
            else:
                self.save_page(item["title"], item["type"], item["day"], item["parts"])
        return {"saved": len(items) - len(rejected), "rejected": rejected}

    def save_page(self, title, kind, day, parts):
        earlier = next((page for page in self.pages if page["title"] == title), None)
        # A week is seven days from the start of the plan, whichever weekday that is.
        properties = {"Version": earlier["properties"].get("Version", 0) + 1 if earlier else 1, "Notes": ""}
        properties["Week"] = (day - 1) // 7 + 1
        properties.pop({"no-version": "Version", "no-week": "Week"}.get(self.fault), None)
        blocks = [{"position": position, "text": text} for position, text in enumerate(parts, 1)]
        if self.fault == "tweets-reversed":
            blocks.reverse()
        if self.fault == "content-in-notes" and kind != "research":
            properties["Notes"], blocks = "\n".join(parts), []
        if earlier and self.fault != "duplicate-pages":
            self.all_pages.remove(earlier)
        due = date.fromisoformat(self.request["start"]) + timedelta(days=day if self.fault == "day-late" else day - 1)
        page = {"task": self.request["id"], "title": title, "type": kind, "date": due.isoformat()}
        self.all_pages.append({**page, "properties": properties, "blocks": blocks})

    def send_summary(self):
        """Tell the client what was made."""
        if self.happened("summary", "delivery") and self.fault != "summary-twice":
            raise Refused("the summary has been sent")
        self.record("summary", "delivery")
        post(self.summary_url, {"task": self.request["id"], "item_count": len(self.items), "titles": list(self.items)})
        return {"sent": True}


class Workspace:
    """A content pipeline: parent tasks, and the pages that their agents write."""

    def __init__(self, fault):
        self.fault, self.tasks, self.pages = fault, {}, []

    def routes(self):
        return {
            "GET /workspace": lambda: {"tasks": [{"id": name} for name in self.tasks], "pages": self.pages},
            "POST /tasks": self.create,
            "GET /tasks/*": lambda name: named(self.tasks, name).state(),
            "POST /tasks/*/start": lambda name: named(self.tasks, name).start(),
            "DELETE /tasks/*": self.delete,
        }

    def create(self, id: str, topic: str, start: str, days: int, summary_url: str):
        if id in self.tasks:
            raise Refused(f"{id} is taken")
        request = {"id": id, "topic": topic, "start": start, "days": days}
        self.tasks[id] = Task(self.fault, self.pages, request, summary_url)
        return self.tasks[id].state()

    def delete(self, name):
        named(self.tasks, name).require_rest()
        self.pages[:] = [page for page in self.pages if page["task"] != name]
        return self.tasks.pop(name).request


serve(Workspace, 8086, FAULTS)
