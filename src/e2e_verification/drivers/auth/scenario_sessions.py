"""The sessions that one scenario has to itself, so that what it does to them reaches no other check."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import count

from e2e_verification.documents.models.action_kinds import NewLogin
from e2e_verification.documents.models.logins import Account
from e2e_verification.documents.models.profile import Role
from e2e_verification.documents.values import Json, Lookup, literal, render_text
from e2e_verification.drivers.auth.session import UsedSession
from e2e_verification.evidence.records import Control
from e2e_verification.evidence.redaction.redactor import Redactor

_LOGIN_NUMBERS = count(1)


@dataclass
class ScenarioSessions:
    """A session belongs to a role, so each of these is held as a copy of its role."""

    roles: dict[str, Role] = field(default_factory=dict)  # By name: the copy that the scenario's steps now act as.
    logged_out: set[str] = field(default_factory=set)  # The names of those whose last step was a `logout`.
    worked: dict[UsedSession, Control] = field(default_factory=dict)  # The step that showed each to work.

    def role_for(self, role: Role | None) -> Role | None:
        """Return the scenario's copy of a role, or else the role itself."""
        return self.roles.get(role.name, role) if role else None


def role_like(like: Role, name: str) -> Role:
    """Return a new role that is like another but for its account, which has no id or password yet."""
    account = Account.model_construct(
        None, **(like.account.model_dump(include={"mode", "mode_selector"}) if like.account else {})
    )
    return like.model_copy(update={"name": name, "account": account})


def with_own_session(role: Role, account_vars: Mapping[str, Json] | None = None) -> Role:
    """Return a copy of a role that logs in on its own."""
    changes: dict[str, object] = {"login_number": next(_LOGIN_NUMBERS)}
    if account_vars and role.account:  # A saved state would log in as the account that it was saved for.
        account = role.account.model_copy(update={"storage_state_env": None})
        changes |= {"vars": {**role.vars, **account_vars}, "account": account}
    return role.model_copy(update=changes)


def as_logged_in_by(login: NewLogin, role: Role, lookup: Lookup, redactor: Redactor) -> Role:
    """Return the copy of a role that a `login` step asks for, with the id and the password that the step gives."""
    given = {"account.id": login.id, "account.password": login.password}
    values = {name: render_text(written, lookup) for name, written in given.items() if written}
    redactor.add_secret(values.get("account.password", ""))
    return with_own_session(role, {name: literal(value) for name, value in values.items()})
