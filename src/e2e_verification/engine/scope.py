"""How far a plan reaches, and where one reach goes beyond another."""

import hashlib
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from urllib.parse import unquote

from e2e_verification.checks.job import Job
from e2e_verification.checks.tasks import Task, risk_of
from e2e_verification.documents.marker import is_uuid_name
from e2e_verification.documents.models.action_kinds import COMMAND, HTTP, PAGE
from e2e_verification.documents.models.actions import ACTION_KINDS, Action
from e2e_verification.documents.models.base import Model, keys_of
from e2e_verification.documents.models.logins import ApiLogin
from e2e_verification.documents.models.profile import RiskRule
from e2e_verification.documents.risk import Risk
from e2e_verification.documents.values import fill, names_in
from e2e_verification.drivers.target import Target
from e2e_verification.drivers.urls import is_loopback
from e2e_verification.drivers.variables import VariableScope
from e2e_verification.evidence.records import Scope

_DROPPED = "dropped"
_WHAT_IS_SENT = ("path", "base", "query", "headers", "body", "form", "text", "args", "stdin", "inputs", "env")


def _fingerprint(content: bytes) -> str:
    """Return a name for some content that does not quote it, since it may be long or hold a secret."""
    return f"[{hashlib.sha256(content).hexdigest()[:24]}]"


def _fingerprint_of(target: Target, *parts: object) -> str:
    """Return the fingerprint of these parts with the vars that they use: a changed value is a changed request."""
    plain = [part.model_dump(exclude_unset=True, warnings=False) if isinstance(part, Model) else part for part in parts]
    owners = [target.profile.vars, *(role.vars for role in target.profile.roles)]
    used = [(name, values[name]) for name in sorted(set(names_in(plain))) for values in owners if name in values]
    return _fingerprint(ascii([plain, used]).encode())


def _bases_of(target: Target) -> set[str]:
    return target.addresses.declared_origins(endpoint.url for endpoint in target.addresses.endpoints if endpoint.url)


def rules_by_origin(targets: Iterable[Target]) -> dict[str, list[list[str]]]:
    """Return the `risks` rules of each profile, in words, by the origins that it describes."""
    found: dict[str, list[list[str]]] = {}
    for target in targets:
        rules = [_rule(target, rule) for rule in target.guard.rules]
        for origin in sorted(_bases_of(target)):
            if rules not in found.setdefault(origin, []):
                found[origin].append(rules)
    return found


def _rule(target: Target, rule: RiskRule) -> str:
    body = f" with a body like {_fingerprint_of(target, rule.json_)}" if rule.json_ else ""
    body += f" for the operation {', '.join(rule.operation)}" if rule.operation else ""
    return f"{rule.method or 'any'} {rule.path}{body} is {_DROPPED if rule.drop else rule.risk}"


def allowances_of_target(target: Target) -> Iterator[str]:
    """Yield, in words, what a profile lets out: its bases, logins, accounts and variables."""
    bases, profile = _bases_of(target), target.profile
    providers = target.addresses.declared_origins(
        origin for _, login in target.profile.logins for origin in login.origins
    )
    yield from (f"{origin} as a base" for origin in bases)
    yield from (f"{origin} as an identity provider" for origin in providers)
    yield from (f"sending {name} to {origin}" for name in target.used_variables.names for origin in bases | providers)
    for owner, login in target.profile.logins:  # A login counts as read-only, whatever it sends.
        kind = login.base if isinstance(login, ApiLogin) else "web"
        bases_used = sorted(
            {target.addresses.endpoint(kind, role).url for role in ([owner] if owner else [None, *profile.roles])}
        )
        yield from (f"the login at {base}{login.path or ''} {_fingerprint_of(target, login)}" for base in bases_used)
    for role in profile.roles:
        if role.account:
            yield f"the account of {role.name} {_fingerprint_of(target, role.account)}"
        if role.whoami:
            yield f"the whoami of {role.name} {_fingerprint_of(target, role.whoami)}"
    yield from (f"queries to {url} as read-only" for url in sorted(map(str, target.addresses.graphql_urls)))
    yield from (f"the local file {name}" for name in target.loaded.data_files)
    if tls := profile.defaults.tls:
        yield f"the TLS settings {_fingerprint_of(target, tls)}"
    yield from (f"a stub that listens on {stub.host}" for stub in profile.stubs if not is_loopback(stub.host))


def allowances_of_job(job: Job, target: Target | None) -> Iterator[str]:
    """Yield, in words, what a job lets out beyond its profile: lowered classes and local files."""
    yield from job.allowances
    if not (job.tasks and target):
        # Such a job takes its recipient from the step's args, which no profile shows.
        telling = (check for check in job.planned() if check.lowered_from or check.risk is Risk.EXTERNAL_SEND)
        yield from (f"{check.subject} as {check.risk}" for check in telling)
        return
    for task in job.tasks:
        for action in (task.check, *task.further_actions):
            if action.declared_risk:
                yield from _lowering(action, task, target)
            files = (action.read, *(each.file for _, each in action.uploads), *(each.file for each in action.do))
            yield from (f"the local file {fill(name, task.bindings)}" for name in files if name)


def _lowering(action: Action, task: Task, target: Target) -> Iterator[str]:
    risk, natural = risk_of(action, VariableScope(target.variables, task.role, bindings=task.bindings), target)
    if natural:
        yield f"{fill(action.subject, task.bindings)} as {risk} {_exactly(action, task, target)}"


def _exactly(action: Action, task: Task, target: Target) -> str:
    # Stored packets fix the keys of these two kinds.
    keys = _WHAT_IS_SENT if action.kind in (HTTP, COMMAND) else sorted(keys_of(ACTION_KINDS[action.kind]))
    sent = [getattr(action, key) for key in keys]
    sent += [action.graphql.model_dump(), action.variables] if action.graphql else []
    return _fingerprint_of(target, target.addresses.endpoint(action.base, task.role).url, sent, dict(task.bindings))


def deletions_of(job: Job, target: Target) -> Iterator[str]:
    """Yield, in words, each `remove` that may delete and does not name what the job made.

    A removal runs under its write's approval, so without this any deletion would fit into the class `write`.
    """
    for task in job.tasks:
        if not (task.cleanup and (remove := task.cleanup.remove)):
            continue
        lookup = VariableScope(target.variables, task.role, bindings=task.bindings)
        natural = risk_of(remove.model_copy(update={"risk": None}), lookup, target)[0]
        if natural is Risk.DESTRUCTIVE or remove.kind is PAGE or remove.graphql:  # Either may do anything.
            address = fill(remove.path or remove.route or "", task.bindings)
            # A server may ignore a query, and `..` takes back the segment before it.
            path = posixpath.normpath(unquote(re.split("[?#]", address)[0] if remove.path else address))
            if _names_made_by(job, task, target).isdisjoint(
                names_in([path, *remove.do, remove.graphql and remove.fields_sent])
            ):
                yield f"{fill(remove.subject, task.bindings)} as a cleanup {_exactly(remove, task, target)}"


def _names_made_by(job: Job, task: Task, target: Target) -> set[str]:
    """Return the names whose value can only come from the job's own writes: the marker, UUIDs and captures."""
    made, other = {"marker"}, {*target.profile.vars, *task.bindings}
    other.update(name for role in target.profile.roles for name in role.vars)
    for each in job.tasks:
        (made if each.risk.mutates else other).update(each.check.capture)
        made.update(filter(is_uuid_name, each.names()))
        if each.cleanup and each.cleanup.find:
            made.update(each.cleanup.find.capture)
    return made - other


def allowances_of_code(commands: Mapping[str, str], adapters: Iterable[Path]) -> list[str]:
    """Name each program by its command line, and each adapter by its content."""
    programs = [f"--command {name} {_fingerprint(ascii(line).encode())}" for name, line in commands.items()]
    return programs + [
        f"--adapter {path.name} {_fingerprint(path.read_bytes())}" for path in adapters if path.is_file()
    ]


def excess(wanted: Scope, allowed: Scope, targets: Iterable[Target] = ()) -> list[str]:
    """Return what `wanted`, the scope of these targets, has that `allowed` does not."""
    lists: dict[str, tuple[Sequence[str], Sequence[str]]] = {
        "the origin ": (wanted.origins, allowed.origins),
        "the role ": (wanted.roles, allowed.roles),
        "the risk class ": (wanted.risks, allowed.risks),
        "the variable ": (wanted.variables, allowed.variables),
        "": (wanted.allowances, allowed.allowances),
    }
    found = [noun + item for noun, (asked, given) in lists.items() for item in sorted(set(asked) - set(given))]
    if Risk.DESTRUCTIVE not in allowed.risks:
        found += sorted(set(wanted.deletions) - set(allowed.deletions))
    unmasked = set(allowed.secret_variables) & set(wanted.variables) - set(wanted.secret_variables)
    found += [f"leaving {name} unmasked" for name in sorted(unmasked)]
    # A new rule is harmless if it names a class outside the scope, or drops: then it can only stop requests.
    rules_of_targets = ((target, rule) for target in targets for rule in target.guard.rules)
    harmless = {_rule(target, rule) for target, rule in rules_of_targets if rule.drop or rule.risk not in allowed.risks}
    for origin, profiles in wanted.risk_rules.items():
        for rules in profiles:  # Several profiles may describe one origin; the rules must be those of one of them.
            changes = [_rule_changes(rules, given, harmless) for given in allowed.risk_rules.get(origin, ())]
            fewest: list[str] = min(changes, key=len, default=[])
            found += fewest
    return list(dict.fromkeys(found))


def _rule_changes(rules: Sequence[str], given: Sequence[str], harmless: Collection[str]) -> list[str]:
    telling = [rule for rule in rules if rule in given or rule not in harmless]
    changes = [f"the rule that {rule}" for rule in telling if rule not in given]
    changes += [f"removing the rule that {rule}" for rule in given if rule not in telling]
    return changes or ([] if telling == list(given) else ["another order of the rules under `risks`"])
