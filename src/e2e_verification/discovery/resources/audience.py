"""Guesses who makes an object, and who may then read, change and delete it.

Where nothing shows that a role may write, it is left out: a list that is too short fails at once, and one that is too
long would pass for ever.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from e2e_verification.discovery.resources.kinds import ObjectKind
from e2e_verification.documents.values import as_text


class Allowed(NamedTuple):
    """Some roles, and how sure that is."""

    roles: list[str]
    remark: str


@dataclass(frozen=True)
class Audience:
    """The roles of one drafted resource."""

    owner: Allowed
    read: Allowed
    update: Allowed
    delete: Allowed
    is_private: bool  # Some role was seen to get only a part of these objects.


def audience_of(kind: ObjectKind, reach: Mapping[str, int], parent: Audience | None) -> Audience | None:
    """Return who may do what; None if no role with an account was seen to read.

    `reach` has the roles with an account, and how many surfaces each gets through at.
    """
    observed, makers = kind.observed, kind.offered.get("create")
    audiences = [[role for role, cell in each.items() if cell.outcome == "through"] for each in observed.reads]
    readers = list(dict.fromkeys([*observed.lists, *(role for each in audiences for role in each)]))
    readers = [role for role in readers or (parent.read.roles if parent else ()) if _is_in(role, parent)]
    able = [role for role in reach if role in readers and (makers is None or role in makers)]
    if not able:
        return None
    most_privileged = max((role for role in reach if role in readers), key=reach.__getitem__)
    ids = {role: {as_text(each.get(kind.key)) for each in own} for role, own in observed.lists.items()}
    with_their_own = [role for role in able if _has_its_own(role, ids, audiences, may_create=makers is not None)]
    if parent and parent.owner.roles[0] in able:
        owner = Allowed(parent.owner.roles, "it makes the parent")
    elif with_their_own:
        owner = Allowed(with_their_own[:1], "a guess: it has some of its own")
    else:
        why = "its own description has this write" if makers is not None else "a guess: of its readers it reaches most"
        owner = Allowed([max(able, key=reach.__getitem__)], why)
    [name] = owner.roles
    if own := [each for each in audiences if name in each]:
        seen = [role for role in min(own, key=len) if role in readers]
        read = Allowed(seen, f"seen at one that {name} reads")
    else:
        read = Allowed(
            readers, "a guess: there was none to read, and these get " + ("the list" if ids else "the parent")
        )
    sure = [role for role in read.roles if role in (name, most_privileged)]
    update, delete = (_writers(kind.offered.get(each), read.roles, sure) for each in ("update", "delete"))
    return Audience(owner, read, update, delete, is_private=bool(with_their_own))


def _is_in(role: str, parent: Audience | None) -> bool:
    return parent is None or role in parent.read.roles


def _has_its_own(role: str, ids: Mapping[str, set[str]], audiences: Sequence[list[str]], *, may_create: bool) -> bool:
    """Say whether a role's objects seem to be its own. One that merely gets fewer may get those that are published."""
    reached = {each: {str(at) for at, own in enumerate(audiences) if each in own} for own in audiences for each in own}
    for by_role in (ids, reached):
        own = by_role.get(role, set())
        if any(own and other - own and (may_create or own - other) for other in by_role.values()):
            return True
    return False


def _writers(offered: Collection[str] | None, readers: list[str], sure: list[str]) -> Allowed:
    if offered is not None and (roles := [role for role in readers if role in offered]):
        return Allowed(roles, "a guess: the readers whose own description has this write")
    others = ", ".join(role for role in readers if role not in sure)
    return Allowed(sure, f"a guess: add {others} if they may" if others else "a guess: all who read it")
