"""Tells which kinds of object are not to be made on a guess, since a deletion may not undo all that making one does."""

from e2e_verification.discovery.resources.inputs import InputType, leaf_fields, words_of
from e2e_verification.discovery.resources.kinds import ObjectKind
from e2e_verification.drivers.acting_addresses import is_action
from e2e_verification.drivers.target import Target

_GRANTS = "it is an account, a right or a key"
_ACTS = "making one may send, pay or start something"
_OF_ACCESS = """user account admin administrator member membership collaborator role permission policy grant acl access
    token key secret credential password session oauth tenant"""
_OF_ACTS = """hook webhook flow workflow operation trigger automation job cron schedule pipeline deployment migration
    backup mirror fork import export instance server cluster database schema relation extension plugin payment charge
    payout transfer transaction subscription invitation invite notification mail email sms campaign"""
_REASONS = dict.fromkeys(_OF_ACCESS.split(), _GRANTS) | dict.fromkeys(_OF_ACTS.split(), _ACTS)


def why_not_to_try(kind: ObjectKind, target: Target) -> str:
    """Return why a kind of object gets no draft, if it is dangerous or cannot be sent."""
    words, fields = kind.noun.split("_"), leaf_fields(kind.creation)
    needed = [each.field for each in fields if each.is_required]
    if reason := next((_REASONS[each] for each in reversed(words) if each in _REASONS), ""):
        return reason
    if any("password" in words_of(each.field.name) for each in fields if len(each.way) <= 2):
        return _GRANTS
    if any(target.redactor.is_secret_name(each.name) and each.type is InputType.TEXT for each in needed):
        return _GRANTS
    if is_action(kind.address):
        return _ACTS
    return "it needs a file" if any(each.type is InputType.FILE for each in needed) else ""
