"""The targets. Each keeps its own account of what was done to it; the tool's evidence is never asked."""

import random
import re
import threading
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import httpx
import yaml
from support.apps import App
from support.order_app import PASSWORD, OrderApp
from support.server import DROP, Received, Reply, Server

from benchmarks.crash.applications import TOTP_SECRET, GraphqlOrders, GuardedOrders, LoginOrders, PageOrders
from e2e_verification.documents.marker import MARKER_PATTERN

_LATEST_COMMIT_SECONDS = 0.4  # With the search's lag, well within the profile's timeout and settle_seconds.
_SEARCH_LAG_SECONDS = 0.3
WEATHER = ("commits late", "drops answers", "lags in search", "reuses ids", "ends sessions")
# What may be wrong at a CrowdedDesk. With none of these, `find` follows the pages, and the guest is refused.
SLIPS = ("mistaken capture", "mistaken capture, no find", "pages not followed", "applied despite a refusal")
_PAGE_SIZE = 3
LEAKS = ("update@guest", "field-status@clerk", "delete@guest")  # What a ResourceDesk may carry out by mistake.
_ACCOUNT = {"user": "${account.id}", "password": "${account.password}"}
LOGINS = {
    "JSON": {"path": "/login", "body": _ACCOUNT, "token_path": "token"},
    "form": {"type": "form", "path": "/login/form", "form": _ACCOUNT},
    "one-time code": {"path": "/login/code", "body": _ACCOUNT | {"code": "${totp}"}, "token_path": "token"},
}


class World:
    profile: str
    writes: tuple[str, ...]  # The ids of the steps that mutate. Each may be committed once.
    refused_writes: tuple[str, ...] = ()  # Those that a faulty application commits, at most once too.
    environment: dict[str, str]
    commits: Counter[str]
    label = ""  # What sets it apart from the usual one.
    may_pass = True
    entries = 36  # About how many a whole run writes into the journal.
    milliseconds = 600  # About how long a whole run takes.
    has_browser = False
    counts_logins = False  # Whether a kill can come as a login arrives.
    timeout_seconds: float = 5  # Of a request; also how long a resume waits for one that may be on its way.

    def __init__(self) -> None:
        self.server = Server()
        self.on_arrival: Callable[[str], None] = lambda trigger: None  # With "request" for a mutation, or "login".
        self.mutations = 0  # Those that arrived, whatever became of them.
        self._pending: list[threading.Thread] = []

    def profile_text(self) -> str:
        return (Path(__file__).with_name("documents") / self.profile).read_text("utf-8")

    def has_happened(self, write: str) -> bool:
        """`write` is a step's id, with `@ROLE` where several roles send it."""
        return self.commits[write] > 0

    def remove_by_hand(self) -> bool:
        """Remove what the profile gives the tool no way to name, as its user would have to. Whether there was any."""
        return False

    def on_mutation(self) -> None:
        self.mutations += 1
        self.on_arrival("request")

    def come_to_rest(self) -> None:
        while self._pending:
            self._pending.pop().join()

    def _later(self, seconds: float, work: Callable[[], object]) -> threading.Thread:
        timer = threading.Timer(seconds, work)
        timer.start()
        self._pending.append(timer)
        return timer

    def is_there(self, write: str) -> bool:
        raise NotImplementedError

    def orphans(self) -> int:
        return sum(map(self.is_there, self.writes))

    def foreign_touched(self) -> int:
        raise NotImplementedError


class StormyDesk(World):
    profile = "orders.yaml"
    writes = ("create", "change", "comment", "notify", "announce")
    application = OrderApp

    def __init__(self, chance: random.Random, weather: set[str], timeout_seconds: float = 1.5) -> None:
        super().__init__()
        self.environment = {"E2E_API_BASE": self.server.url, "ORDERS_PASSWORD": PASSWORD}
        self.timeout_seconds = timeout_seconds
        self._chance, self._weather = chance, weather
        self._app = self.application(self.server)
        self._app.around = self._mutate
        self._app.search_lag = _SEARCH_LAG_SECONDS if "lags in search" in weather else 0
        self._marker = ""
        self.commits = self._app.commits

    def _happens(self, weather: str, odds: float) -> bool:
        return self._chance.random() < odds and weather in self._weather

    def _mutate(self, name: str, commit: Callable[[], object]) -> object:
        late, dropped = self._happens("commits late", 0.4), self._happens("drops answers", 0.25)
        lost = dropped and self._chance.random() < 0.25  # On the way there, for once.
        replies: list[object] = []
        delay = self._chance.uniform(0.1, _LATEST_COMMIT_SECONDS) if late else 0
        self.on_mutation()
        if lost:
            return DROP
        committing = self._later(delay, lambda: replies.append(self._commit(name, commit)))
        if dropped:
            return DROP
        committing.join()
        return replies[0]

    def _commit(self, name: str, commit: Callable[[], object]) -> object:
        reply = commit()
        if name == "create" and isinstance(reply, Reply):
            self._marker = reply.body["note"]
            self._app.add(f"Who made {self._marker}?", foreign=True)
        if name == "delete" and reply == 204 and "reuses ids" in self._weather:
            note = self._chance.choice(["another customer's order", f"In place of {self._marker}"])
            self._later(self._chance.choice([0, 0.05, 0.2]), lambda: self._app.add(note, foreign=True))
        if self._happens("ends sessions", 0.3):
            self._later(self._chance.uniform(0, 0.03), self._app.sessions.clear)
        return reply

    def is_there(self, write: str) -> bool:
        field = {"create": "note", "comment": "text"}.get(write)
        if write == "announce":
            return self._app.banner in self._app.leftovers
        return any(isinstance(each, dict) and field in each for each in self._app.leftovers)

    def orphans(self) -> int:
        return len(self._app.leftovers)

    def foreign_touched(self) -> int:
        return self._app.foreign_touched


class CrowdedDesk(StormyDesk):
    """Ours is never on the list's first page, and a guest tries to change it."""

    profile = "crowded.yaml"
    writes = ("create", "change", "notify")
    refused_writes = ("refused change",)
    entries = 20

    def __init__(self, chance: random.Random, weather: set[str], slip: str, timeout_seconds: float = 1.5) -> None:
        super().__init__(chance, weather, timeout_seconds)
        self._slip, self.label = slip, slip or "pages followed"
        self.may_pass = slip != "applied despite a refusal"
        for number in range(_PAGE_SIZE + 1):
            self._app.add(f"order {number} of another customer", foreign=True)
        self._app.page_size = _PAGE_SIZE
        self._app.applies_refused_changes = slip == "applied despite a refusal"

    def profile_text(self) -> str:
        profile = yaml.safe_load(super().profile_text())
        create = profile["scenarios"][0]["steps"][0]
        if self._slip.startswith("mistaken capture"):
            create["capture"]["order_id"] = "$.follows"
        if self._slip.endswith("no find"):
            del create["cleanup"]["find"]
        if self._slip == "pages not followed":
            del create["cleanup"]["find"]["next"]
        return yaml.safe_dump(profile, sort_keys=False)

    def has_happened(self, write: str) -> bool:
        return super().has_happened("refused change" if write.endswith("@guest") else write.partition("@")[0])

    def remove_by_hand(self) -> bool:
        ours = self._app.leftovers if self._slip in ("mistaken capture, no find", "pages not followed") else []
        for order in ours:
            del self._app.orders[order["id"]]
        return bool(ours)


class SharedDesk(StormyDesk):
    """The order and the banner are fixtures, which two scenarios use."""

    profile = "fixtures.yaml"
    writes = ("create", "announce", "change", "comment")
    entries = 40


class ResourceDesk(StormyDesk):
    """The order is a resource, so each role tries to read, change, approve and delete it."""

    profile = "resources.yaml"
    writes = ("create", "update@clerk", "field-status@admin", "approve@admin", "delete@admin")
    refused_writes = LEAKS
    application = GuardedOrders
    entries = 40

    def __init__(self, chance: random.Random, weather: set[str], leak: str = "") -> None:
        super().__init__(chance, weather)
        self._app.leak, self.label, self.may_pass = leak, leak and f"a leak of {leak}", not leak

    def has_happened(self, write: str) -> bool:
        return super().has_happened("create" if write.startswith("create") else write)

    def is_there(self, write: str) -> bool:
        return super().is_there(write.partition("@")[0])


class LoginDesk(StormyDesk):
    """The login is a form, or needs a one-time code. Sessions often end, so it is repeated between the writes."""

    application = LoginOrders
    counts_logins = True

    def __init__(self, chance: random.Random, weather: set[str], login: str) -> None:
        super().__init__(chance, weather | {"ends sessions"})
        self.label, self._app.on_login = f"a login by {login}", lambda: self.on_arrival("login")
        self._login = LOGINS[login]
        self.environment["ORDERS_TOTP"] = TOTP_SECRET

    def profile_text(self) -> str:
        profile = yaml.safe_load(super().profile_text())
        profile["api_login"] = self._login | {"whoami": profile["api_login"]["whoami"]}
        profile["roles"][0]["account"]["totp_env"] = "ORDERS_TOTP"
        return yaml.safe_dump(profile, sort_keys=False)


class SuspendingDesk(StormyDesk):
    """The scenario makes a user, writes in that user's own session, and suspends the user."""

    profile = "sessions.yaml"
    writes = ("hire", "create", "suspend")
    application = LoginOrders
    counts_logins = True
    entries = 24

    def __init__(self, chance: random.Random, weather: set[str], *, session_survives: bool = False) -> None:
        super().__init__(chance, weather - {"ends sessions"})  # That would end the session which must survive.
        self.label = "a scenario's own session" + (", which outlives the suspension" if session_survives else "")
        self._app.on_login = lambda: self.on_arrival("login")
        self._app.session_survives, self.may_pass = session_survives, not session_survives

    def is_there(self, write: str) -> bool:
        return bool(self._app.users) if write == "hire" else super().is_there(write)


class GraphqlDesk(StormyDesk):
    """Every write and every read is a GraphQL request, which is answered with status 200."""

    profile = "graphql.yaml"
    writes = ("create", "change", "notify")
    application = GraphqlOrders
    entries = 17


class BrowserDesk(StormyDesk):
    """A form makes the order, a script changes it, and a button sends the notification."""

    profile = "browser.yaml"
    writes = ("create", "change", "notify")
    application = PageOrders
    entries = 17
    milliseconds = 6000
    has_browser = True

    def __init__(self, chance: random.Random, weather: set[str]) -> None:
        super().__init__(chance, weather - {"ends sessions"}, timeout_seconds=8)
        self.environment["E2E_WEB_BASE"] = self.server.url


class RelayedGitea(World):
    """Real Gitea behind a relay that counts what it accepts. What is left is asked of Gitea itself."""

    profile = "gitea.yaml"
    writes = ("create", "change", "issue", "describe")
    _NAMES = {
        "POST /user/repos": "create",
        r"PATCH /repos/alice/\w+": "change",
        r"POST /repos/alice/\w+/issues": "issue",
        "PATCH /user/settings": "describe",
    }

    def __init__(self, gitea: App, alice: httpx.Client) -> None:
        super().__init__()
        self.environment = {"E2E_API_BASE": self.server.url, "ALICE_TOKEN": gitea.env["ALICE_TOKEN"]}
        self.commits = Counter()
        self._alice = alice
        self._foreign = self._repositories()
        self._biography = alice.patch("/user/settings", json={"description": "Sample text"}).json()["description"]
        self._touched = 0
        self.server.on(".*", self._relay)

    def _repositories(self) -> set[str]:
        return {each["name"] for each in self._alice.get("/user/repos", params={"limit": 50}).json()}

    def _relay(self, request: Received) -> Reply:
        if request.method == "GET":
            return self._forward(request)
        replies: list[Reply] = []
        forwarding = self._later(0, lambda: replies.append(self._mutate(request)))
        self.on_mutation()
        forwarding.join()
        return replies[0]

    def _forward(self, request: Received) -> Reply:
        headers = {name: request.headers[name] for name in ("authorization", "content-type") if name in request.headers}
        answer = self._alice.request(request.method, request.target, headers=headers, content=request.body)
        return Reply(answer.status_code, answer.content, {"content-type": "application/json"})

    def _mutate(self, request: Received) -> Reply:
        reply, marker = self._forward(request), re.search(MARKER_PATTERN, request.body.decode())
        self._touched += bool(self._foreign & set(request.path.split("/")))
        route = f"{request.method} {request.path}"
        name = next((name for pattern, name in self._NAMES.items() if re.fullmatch(pattern, route)), "")
        if name and (marker or name == "change") and reply.status < 500:  # A second repository would be a 409.
            self.commits[name] += 1
        if name == "create" and marker:
            self._foreign.add(f"about-{marker[0]}")
            self._alice.post("/user/repos", json={"name": f"about-{marker[0]}"})
        return reply

    def is_there(self, write: str) -> bool:
        if write == "describe":
            return self._alice.get("/user/settings").json()["description"] != self._biography
        return write == "create" and bool(self._repositories() - self._foreign)

    def foreign_touched(self) -> int:
        return self._touched + len(self._foreign - self._repositories())
