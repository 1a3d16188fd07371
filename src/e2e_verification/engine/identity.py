"""Tells whether the variables that shape requests, such as a tenant's name, still have the values of a stored run.

Any of them may be secret, so a run keeps only a slow, salted digest of each.
"""

import hashlib
import secrets
from collections import defaultdict
from collections.abc import Iterator, Mapping

from e2e_verification.documents.models.base import Model
from e2e_verification.documents.models.profile import Defaults, Role
from e2e_verification.documents.values import dump_json, names_in
from e2e_verification.drivers.target import Target
from e2e_verification.drivers.variables import variables_in
from e2e_verification.engine.plan import Plan
from e2e_verification.evidence.records import VariableDigest
from e2e_verification.evidence.redaction.credentials import CREDENTIAL_NAME
from e2e_verification.evidence.redaction.patterns import find_credentials

# The keys of documents that send nothing to the target. Its addresses are compared as they are.
_NO_REQUEST = frozenset({"expect", "proof", "title", "tls", "stubs", "environments", "api_base", "web_base"})
# scrypt's N. The variables of a run share one derivation's work, down to a floor.
_WORK, _LEAST_WORK = 2**14, 2**12

_Use = tuple[str, tuple[str, ...]]  # A `${name}`, and the keys that it stands under.


def digests_of(plan: Plan, kept: Mapping[str, VariableDigest], *, is_shard: bool) -> dict[str, VariableDigest]:
    """Return the digests in `kept`, and one of each further variable that has a value."""
    values = _values(plan)
    cost = max(_LEAST_WORK, _WORK >> max(0, len(values) - 1).bit_length())
    # `merge` has no values, so shards must come to the same salt, each on its own.
    seed = " ".join([plan.loaded.workflow.name, *plan.addresses]) if is_shard else secrets.token_hex(16)
    digests = dict(kept)
    for name, value in sorted(values.items()):
        if value and name not in kept:
            salt = hashlib.sha256(f"{seed}{name}".encode(errors="replace")).hexdigest()[:32]
            digests[name] = VariableDigest(salt=salt, cost=cost, digest=_derive(value, salt, cost))
    return digests


def changed_variables(plan: Plan, stored: Mapping[str, VariableDigest]) -> list[str]:
    """Return the variables that had another value in the stored run. One that has none today can send nothing."""
    values = _values(plan) if stored else {}
    return [
        name
        for name, old in stored.items()
        if values.get(name) and _derive(values[name], old.salt, old.cost) != old.digest
    ]


def _derive(value: str, salt: str, cost: int) -> str:
    raw = value.encode(errors="backslashreplace")
    return hashlib.scrypt(raw, salt=salt.encode(errors="replace"), n=cost, r=8, p=1, dklen=16).hex()


def _values(plan: Plan) -> dict[str, str]:
    """Return what each such variable puts into requests: its value, else its default, else nothing."""
    further = [each for planned in plan.steps for each in (planned.step.args, *planned.step_plan.documents)]
    defaults: defaultdict[str, set[str]] = defaultdict(set)
    for target in plan.used_targets:
        for variable, default in _uses(target, further):
            defaults[variable].add(default)
    values = {}
    for variable, written in defaults.items():
        given = {plan.targets.settings.environ.get(variable) or default for default in written} - {""}
        values[variable] = dump_json([*sorted(given)]) if given else ""
    return values


def _uses(target: Target, further: object) -> Iterator[tuple[str, str]]:
    """Yield each variable that shapes the target's requests and is no credential, with its default."""
    profile, is_secret = target.profile, target.redactor.is_secret_name
    owners: list[Defaults | Role] = [profile.defaults, *profile.roles]
    bases = {base for owner in owners for base in (owner.api_base, owner.web_base)}
    written = variables_in(target.loaded.literals - bases)
    # A large profile is walked only if it may have such a variable.
    walked = profile if any(not is_secret(name) or name in profile.redact.public for name in written) else None
    uses = list(_names_under([walked, further], ()))
    credentials = _credentials(target, uses)
    for variable, default in {_split(name) for name, _ in uses if name.startswith("env:")}:
        value = target.settings.environ.get(variable, "")
        is_credential = variable in credentials or is_secret(variable) or any(find_credentials(value))
        if variable in profile.redact.public or not is_credential:
            yield variable, default


def _credentials(target: Target, uses: list[_Use]) -> set[str | None]:
    """Return the variables that the documents use as credentials."""
    profile = target.profile
    names = {
        name
        for name, keys in uses
        if any(map(target.redactor.is_secret_name, keys))
        or "account" in keys[:2]
        or (keys[-2:-1] == ("headers",) and CREDENTIAL_NAME.search(keys[-1]))
    }
    # `Authorization: Bearer ${key}` makes a credential of what the var `key` reads.
    for written in (profile.vars, *(role.vars for role in profile.roles)):
        names.update(names_in([value for name, value in written.items() if name in names]))
    accounts = [role.account for role in profile.roles if role.account]
    passwords = {name for account in accounts for name in (account.password_env, account.totp_env)}
    return passwords | {_split(name)[0] for name in names if name.startswith("env:")}


def _split(name: str) -> tuple[str, str]:
    variable, _, default = name.removeprefix("env:").partition(":-")
    return variable, default


def _names_under(value: object, keys: tuple[str, ...]) -> Iterator[_Use]:
    """Yield each `${name}` in a part of a document, with the keys that it stands under."""
    if isinstance(value, Model):
        fields = value.model_fields_set - value.internal - _NO_REQUEST
        value = {key: getattr(value, key) for key in fields}
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _names_under([key, item], (*keys, key))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _names_under(item, keys)
    elif isinstance(value, str):
        yield from ((name, keys) for name in names_in(value))
