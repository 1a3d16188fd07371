"""What a seed stands for: an application, what its profile says of it, and where the two differ."""

import random
from dataclasses import dataclass, field

OWNER = "boss"  # The role that makes and removes test data, and reads what a write would change.
STRANGER = "anonymous"
READS = ("list", "page", "item", "probe", "absence")
WRITES = ("setting", "create", "edit", "delete", "attempt")
IN_SCENARIO = ("item", "edit", "delete")
SINGLE_ROLE = ("probe", "attempt", "absence")  # In place of a row: a check that expects 4xx, or a text to be absent.
_STATUSES = ("403", "404")
_LIKE_SUCCESS = ("shell", "login page", "error body", "empty list")


@dataclass
class Role:
    name: str
    credentials: str  # login, key or none
    whoami: str = "sound"  # Or `missing`, or `public`: it holds for strangers too.
    sends_csrf: bool = True
    session: str = "lasts"  # Or `expires` once, `is short` each time, or `dies` for good, after `lifetime` requests.
    lifetime: int = 0


@dataclass
class Row:
    """One address: `allow` is what the profile says, and `granted` what the application does."""

    id: str
    kind: str
    refusal: str
    allow: set[str]
    granted: set[str]
    role: str = ""  # The one role of such a check.
    branch: str = ""  # Where the request names a var of its role: in the `path`, a `header` or the `query`.
    only_404: bool = False  # Such a check expects 404 alone, and not 401 or 403.
    login_box: bool = False
    terse: bool = False  # Its page has one short line.
    redirects: bool = False  # It succeeds with a 302, as a form or a download does.
    changes_marker: bool = False
    # The profile's controls.
    proof: bool = True
    denied: bool = True
    denied_only: bool = False
    unchanged: str = "value"  # Or `whole`, or none, or by mistake `another field` or `mistyped`.
    confirm: bool = True
    cleanup: bool = True
    # What hides a difference.
    mistyped: str = ""  # The `path`, or the `var` of the roles that must be refused.
    bad_body: bool = False  # It is refused whoever sends it.
    despite: set[str] = field(default_factory=set)  # These get a refusal, and the content or the effect all the same.
    late: bool = False  # That effect shows only after the next read.
    other_data: bool = False  # A role that is let in by mistake gets data, but not the part with the proof.
    once: bool = False  # A role is let in by mistake only the first time.

    @property
    def writes(self) -> bool:
        return self.kind in WRITES

    def tries(self, role: str) -> bool:
        if self.kind in SINGLE_ROLE:
            return role == self.role
        return role not in self.allow or (self.confirm and role == OWNER if self.writes else not self.denied_only)

    @property
    def tries_an_allowed_role(self) -> bool:
        return any(map(self.tries, self.allow))

    def is_wrong_about(self, role: str) -> bool:
        return (role in self.allow) != (role in self.granted | self.despite)


@dataclass
class Case:
    seed: int
    login: str  # token, cookie or basic
    csrf: str  # Who needs a token to write: `nobody`, `sessions` or `everyone` without a key.
    strangers: str  # Their refusal: `401`, `redirect` or `as others`.
    unknown: str  # The answer at an address that does not exist: `404`, `403`, `shell` or `redirect`.
    nonce: bool  # Each page differs from the last by a token.
    roles: list[Role]
    rows: list[Row] = field(default_factory=list)
    find: bool = True
    own_writes: bool = False  # Each role first makes a note of its own, which shows that it can write at all.
    captures_foreign_id: bool = False
    retries: int = 0
    selected: list[str] = field(default_factory=list)
    approved: bool = True
    faults: list[str] = field(default_factory=list)
    lacks: set[str] = field(default_factory=set)

    @property
    def names(self) -> list[str]:
        return [role.name for role in self.roles]

    def role(self, name: str) -> Role:
        return self.roles[self.names.index(name)]

    def wrong_cells(self) -> list[tuple[Row, str]]:
        """Where the profile says what is not so, among the roles that the run was asked about."""
        return [
            (row, name)
            for row in self.rows
            for name in self.selected or self.names
            if row.is_wrong_about(name) and row.role in ("", name)
        ]

    def limit(self, row: Row, name: str) -> str:
        """Why no run of this profile can see this difference, if that is so. It never asks what the tool said."""
        if name in row.allow:
            return self._limit_of_lockout(row, name)
        if row.writes:
            return self._limit_of_write(row, name)
        if row.mistyped and not row.tries_an_allowed_role and row.kind != "absence":
            return "a read is mistyped, and no allowed role is tried"
        if row.terse and name == STRANGER and row.kind == "page" and not (row.proof or row.tries_an_allowed_role):
            return "under 40 characters leak beside a login box, with no `proof` and no allowed role"
        if row.other_data and (row.proof or (row.login_box and name == STRANGER)):
            return "a role gets other data than the allowed roles, without the `proof` or beside a login box"
        if name in row.despite and not (row.proof or row.tries_an_allowed_role) and row.kind != "absence":
            return "a refusal's body holds the content, with no `proof` and no allowed role"
        return ""

    def _limit_of_lockout(self, row: Row, name: str) -> str:
        if not row.tries(name):
            return "an allowed role is locked out, and the row does not try it"
        refusal = self.strangers if name == STRANGER and self.strangers != "as others" else row.refusal
        followed = ["redirect"] * (row.redirects and not row.denied)
        if not (row.writes or row.proof) and refusal in {"error body", "empty list", "shell", *followed} - {
            self.unknown
        }:
            return "an allowed role is refused by a 200 that no made-up address gets, and the row has no `proof`"
        if STRANGER in row.granted and self.role(name).session != "lasts":
            return "an allowed role is locked out of what strangers may read, and its session has just ended"
        return ""

    def _limit_of_write(self, row: Row, name: str) -> str:
        if name == STRANGER and self.csrf == "everyone":
            return "a stranger may write, but only with a CSRF token, and a role without a login has none"
        if row.kind == "attempt" and row.mistyped:
            return "a write that expects 4xx is mistyped, and is no row that could have a `confirm`"
        if row.bad_body and not row.confirm:
            return "a write's body is refused whoever sends it, and there is no `confirm`"
        if name not in row.despite:
            return ""
        if row.kind == "setting" and row.branch:
            return "a refused write is applied at the role's own address, and `unchanged` reads another"
        if row.late:
            return "a refused write is applied after `unchanged` has looked"
        read_by_cleanup = row.cleanup and (self.find or row.kind != "create")  # A refusal names no id to `verify`.
        if not row.unchanged and not read_by_cleanup:
            return "a refused write is applied, and neither `unchanged` nor a `cleanup` reads it"
        if row.unchanged == "another field" and not row.confirm and not read_by_cleanup:
            return "a refused write is applied, `unchanged` reads another field, and there is no `confirm`"
        return ""


def draw(seed: int) -> Case:
    """Half of the profiles have every control, and about two applications in three have a fault."""
    chance = random.Random(seed)
    case = _healthy(seed, chance)
    if chance.random() < 0.5:
        _drop_controls(case, chance)
    for _ in range(chance.choice([0, 0, 1, 1, 1, 2])):
        _add_fault(case, chance)
    for row in case.rows:
        if row.kind in IN_SCENARIO or row.kind == "attempt":
            row.cleanup = False  # It has none of its own that reads anything.
    return case


def _healthy(seed: int, chance: random.Random) -> Case:
    login = chance.choice(["token", "token", "cookie", "cookie", "basic"])
    key_odds = chance.choice([0, 0, 0, 0.4, 1])
    names = [OWNER, *chance.sample(["alice", "bob", "carol"], chance.randint(1, 2))]
    roles = [Role(name, "key" if chance.random() < key_odds else "login") for name in names]
    case = Case(
        seed,
        login,
        csrf=chance.choice(["nobody", "sessions", "sessions", "everyone"]) if login == "cookie" else "nobody",
        strangers=chance.choice(["401", "redirect", "as others"]),
        unknown=chance.choice(["404", "404", "403", "shell", "redirect"]),
        nonce=chance.random() < 0.3,
        roles=roles + [Role(STRANGER, "none")] * (chance.random() < 0.7),
        retries=chance.choice([0, 0, 0, 1]),
        approved=chance.random() < 0.95,
    )
    usual = chance.choice([*_STATUSES, "403", "redirect", "redirect", *_LIKE_SUCCESS])
    kinds = [chance.choice(READS[:2]), *chance.sample(READS + WRITES, chance.randint(0, 3))]
    for number, kind in enumerate(sorted(kinds, key=(READS + WRITES).index)):
        case.rows.append(_row(case, chance, f"{kind}{number}", kind, usual if chance.random() < 0.8 else "403"))
    if chance.random() < 0.15:
        case.selected = sorted({chance.choice(case.names), *(row.role for row in case.rows if row.role)})
        needs_owner = any(  # Else a step would be left with nothing to check.
            row.kind in (*IN_SCENARIO, "attempt") or (row.writes and not any(map(row.tries, case.selected)))
            for row in case.rows
        )
        if needs_owner and OWNER not in case.selected:
            case.selected.append(OWNER)
    if chance.random() < 0.15 and (role := chance.choice(roles)).credentials == "login" and login != "basic":
        role.session, role.lifetime = "expires", chance.randint(1, 8)
    if any(row.kind == "attempt" for row in case.rows):
        case.lacks.add("confirm")  # Only a row can have one.
    if any(row.writes for row in case.rows) and len({role.credentials for role in roles}) > 1:
        case.lacks.add("a confirming role with the same kind of credentials")
    return case


def _row(case: Case, chance: random.Random, name: str, kind: str, refusal: str) -> Row:
    allow = {each for each in case.names if chance.random() < (0.15 if each == STRANGER else 0.35)}
    if kind not in ("list", "page") or not allow or chance.random() < 0.7:
        allow.add(OWNER)
    if STRANGER in allow and kind not in WRITES:
        allow = set(case.names)  # What a stranger may read, anyone may.
    row = Row(name, kind, refusal, allow, set())
    if kind in WRITES:
        allow.discard(STRANGER)
        row.refusal = "403" if refusal in ("shell", "login page") else refusal
        row.redirects = kind in ("setting", "edit") and chance.random() < (0.7 if refusal == "redirect" else 0.1)
        row.unchanged = chance.choice(["value", "value", "whole"])
        row.changes_marker = kind == "edit" and chance.random() < 0.5
    if kind in SINGLE_ROLE:
        row.role = chance.choice([each for each in case.names[1:] if each != STRANGER or case.strangers != "redirect"])
        row.refusal, row.proof, row.confirm = chance.choice(_STATUSES), False, False
        row.only_404 = kind != "absence" and row.refusal == "404" and row.role != STRANGER and chance.random() < 0.4
        allow -= {row.role, STRANGER}
    elif kind in ("list", "page") and case.rows and refusal not in _LIKE_SUCCESS and chance.random() < 0.3:
        row.denied_only = len(allow) < len(case.roles) and chance.random() < 0.7
        row.allow = allow if row.denied_only else set()
    if kind in ("list", "page", "setting", "create") and OWNER in row.allow and chance.random() < 0.25:
        row.branch = chance.choice(["path", "path", "header", "query"])
    row.redirects |= kind in ("list", "page") and chance.random() < 0.15
    row.login_box = kind in ("page", "absence") and chance.random() < 0.4
    row.terse = row.login_box and chance.random() < 0.3
    row.granted = set(row.allow)
    return row


def _drop_controls(case: Case, chance: random.Random) -> None:
    def drops(control: str, odds: float = 0.35) -> bool:
        if dropped := chance.random() < odds:
            case.lacks.add(control)
        return dropped

    whoami = "missing" if drops("whoami", 0.15) else "public" if drops("a whoami that strangers fail", 0.1) else "sound"
    no_csrf = case.csrf != "nobody" and drops("csrf")
    for role in case.roles:
        role.whoami = whoami if chance.random() < 0.8 else "sound"
        role.sends_csrf = not (no_csrf and chance.random() < 0.7)
    case.find = not (any(row.kind in (*IN_SCENARIO, "create", "attempt") for row in case.rows) and drops("find"))
    case.own_writes = any(row.writes for row in case.rows) and not case.selected and chance.random() < 0.5
    for row in case.rows:
        row.denied = not drops("denied", 0.2)
        if row.writes:
            row.unchanged = "" if drops("unchanged") else row.unchanged
            row.confirm = row.confirm and not drops("confirm", 0.5)
            row.cleanup = row.confirm or chance.random() < 0.5
        elif row.kind not in SINGLE_ROLE:
            row.proof = not drops("proof")
            if row is not case.rows[0] and len(row.allow) < len(case.roles) and drops("an allowed role", 0.15):
                row.denied_only = True


def _add_fault(case: Case, chance: random.Random) -> None:
    row = chance.choice(case.rows + case.rows[1:] * 2)
    name = row.role or chance.choice(case.selected or case.names)
    refused = [each for each in case.selected or case.names if each not in row.allow and row.role in ("", each)]
    if chance.random() < 0.05 and any(each.kind in IN_SCENARIO for each in case.rows):
        case.captures_foreign_id = True
        case.faults.append("the id that the scenario captures is another object's")
    elif refused and chance.random() < 0.85:
        name = chance.choice(refused)
        row.granted.add(name)
        case.faults.append(f"{name} gets through at {row.id}{_hide(case, chance, row, case.role(name))}")
    elif name in row.allow and not (name == OWNER and row.kind not in ("list", "page")):
        row.granted.discard(name)
        case.faults.append(f"{name} is locked out of {row.id}")


def _hide(case: Case, chance: random.Random, row: Row, role: Role) -> str:
    """Make the leak look like a refusal, in one of the ways that real applications and profiles do."""
    ways = ["", "", "mistyped", "despite", "once"]
    ways += ["dead session"] * 2 * (role.credentials != "none")
    ways += ["despite", "despite", "bad body"] * row.writes
    ways += ["csrf"] * 3 * (row.writes and case.csrf != "nobody" and role.credentials == "login")
    ways += ["other data"] * (row.kind in ("list", "page", "item"))
    ways += ["login box"] * 3 * (row.kind == "page" and role.name == STRANGER)
    ways += ["var"] * 3 * bool(row.branch)
    match way := chance.choice(ways):
        case "mistyped" | "var":
            row.mistyped = "var" if way == "var" else "path"
        case "despite":
            row.granted.discard(role.name)
            row.despite.add(role.name)
            row.late = row.writes and chance.random() < 0.1
            if row.writes and row.unchanged and chance.random() < 0.3:
                row.unchanged = chance.choice(["another field", "mistyped"])
        case "once":
            row.once, case.retries = True, 1
            if (other := chance.choice(case.roles)).credentials == "login" and case.login != "basic":
                other.session, other.lifetime = "expires", chance.randint(1, 3)  # Another cause of a second try.
        case "dead session":
            role.session, role.lifetime = chance.choice(["dies", "dies", "is short", "expires"]), chance.randint(0, 5)
            role.whoami = chance.choice([role.whoami, role.whoami, "public", "missing"])
        case "other data":
            row.other_data = True
        case "login box":
            row.login_box, row.terse = True, chance.random() < 0.3
            row.proof, row.denied_only = chance.random() < 0.5, row is not case.rows[0] and chance.random() < 0.7
        case "bad body":
            row.bad_body = True
        case "csrf":
            role.sends_csrf = False
    return way and f" ({way})"
