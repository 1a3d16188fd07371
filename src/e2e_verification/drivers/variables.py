"""What `${name}` stands for while a run is under way."""

import base64
import hmac
import os
import re
import time
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date, timedelta

from e2e_verification.documents.marker import RANDOM_PASSWORD, follows_from_marker, is_uuid_name, made_at, uuid_of
from e2e_verification.documents.models.logins import ApiLogin
from e2e_verification.documents.models.profile import Defaults, Profile, Role
from e2e_verification.documents.values import Json, Unresolved, as_text, dump_json, names_in, render, render_text
from e2e_verification.evidence.redaction.redactor import Redactor
from e2e_verification.loading.documents import LoadedProfile

GATE_TOKEN = "defaults:basic_auth"  # A name that no document can define.
_UTC_TIME = "%Y-%m-%dT%H:%M:%SZ"
_TODAY = re.compile(r"today([+-]\d+)?")


def variables_in(texts: Iterable[str]) -> set[str]:
    """Return the environment variables that these strings of a document read."""
    names = (name for text in texts if "${env:" in text for name in names_in(text))
    return {name.removeprefix("env:").partition(":-")[0] for name in names if name.startswith("env:")}


def basic_token(user: str, password: str) -> str:
    """Return what follows the word `Basic` in an Authorization header."""
    return base64.b64encode(f"{user}:{password}".encode()).decode()


class UsedVariables:
    """The environment variables that a profile reads. Making one has the redactor mask those that are secret.

    That happens before anything is observed, since a server may echo a secret that no check of this run uses.
    """

    def __init__(self, loaded: LoadedProfile, environ: Mapping[str, str], redactor: Redactor) -> None:
        profile, self._environ, self._redactor = loaded.profile, environ, redactor
        accounts = [role.account for role in profile.roles if role.account]
        passwords = {name for account in accounts for name in (account.password_env, account.totp_env) if name}
        clients = (login.client for _, login in profile.logins if isinstance(login, ApiLogin) and login.client)
        passwords |= {client.secret_env for client in clients if client.secret_env}
        passwords |= {gate.password_env} if (gate := profile.defaults.basic_auth) else set()
        named = {name for account in accounts for name in (account.id_env, account.storage_state_env) if name}
        owners: list[Defaults | Role] = [profile.defaults, *profile.roles]
        bases = [base for owner in owners for base in (owner.api_base, owner.web_base) if base]
        self._public = variables_in([*bases, *profile.defaults.allowed_origins]) | set(profile.redact.public)
        written = variables_in(loaded.literals)
        self.names = written | passwords | named
        self._password_key = "\n".join(environ.get(name, "") for name in sorted(passwords)).strip().encode()
        self.secret = (written - self._public) | passwords
        redactor.configure(profile.redact.fields, profile.redact.patterns, loaded.literals)
        unmasked = {name for name in self.secret if not redactor.add_secret(environ.get(name, ""))}
        self.warnings = [
            f"the password in {name} is under 8 characters, too short to hide well: it is masked by name only"
            for name in sorted(unmasked & passwords)
            if environ.get(name)
        ]

    def password_for(self, marker: str) -> str:
        """Return a scenario's `${random.password}`.

        It is made from the marker and the accounts' passwords, so a later process has it too, and no file does.
        """
        self._password_key = self._password_key or os.urandom(32)
        digest = hmac.digest(self._password_key, marker.encode(), "sha256")
        password = f"Pw7-{base64.b32encode(digest).decode()[:20].lower()}"  # One of each kind that a policy may want.
        self._redactor.add_secret(password)
        return password

    def add(self, names: set[str]) -> None:
        """Add the variables that a further document reads, such as a UI audit."""
        for name in names - self.names - self._public:
            self.secret.add(name)
            self._redactor.add_secret(self._environ.get(name, ""))
        self.names |= names


@dataclass
class Variables:
    """The values that are the same for every check of a profile."""

    profile: Profile
    environ: Mapping[str, str]
    today: date
    # Values that exist only once something has been set up: the bases, the stubs' addresses.
    providers: dict[str, Callable[[Role | None], str]] = field(default_factory=dict)
    password_for: Callable[[str], str] | None = None  # Given a scenario's marker.
    _constant: dict[int, bool] = field(default_factory=dict)  # By the id of a var's value, which the profile keeps.

    def use(self, profile: Profile) -> None:
        """Take the values from another profile from now on."""
        self.profile, self._constant = profile, {}

    def is_constant(self, written: Json) -> bool:
        """Return whether a var has nothing to substitute. A long list is then not copied for every check."""
        if isinstance(written, str):
            return "${" not in written
        if id(written) not in self._constant:
            self._constant[id(written)] = "${" not in dump_json(written)
        return self._constant[id(written)]

    def env(self, name: str) -> str:
        """Return an environment variable's value, or raise Unresolved."""
        if value := self.environ.get(name):
            return value
        raise Unresolved(f"the variable {name} is not set; export it, or load it with --env-file")

    def scope(self, role: Role | None = None) -> "VariableScope":
        """Return the lookup for a role's checks."""
        return VariableScope(self, role)


@dataclass(frozen=True)
class VariableScope:
    """The `Lookup` of one check: captures, then `for_each`, the vars of the role and the profile, built-in names."""

    variables: Variables
    role: Role | None = None
    values: Mapping[str, Json] = field(default_factory=dict)  # Final: never expanded again.
    bindings: Mapping[str, Json] = field(default_factory=dict)  # As the document wrote them.
    # When set, a secret is replaced by what this makes of its name; for lines that people may copy.
    disguise: Callable[[str], str] | None = None
    secret_names: frozenset[str] = frozenset()
    # Names such as `uuid` that the scenario has taken for a capture. If that failed, no built-in value stands in.
    captured_names: frozenset[str] = frozenset()

    def with_values(self, values: Mapping[str, Json]) -> "VariableScope":
        """Return the same lookup with these values, which win over all others."""
        return replace(self, values={**self.values, **values})

    def with_fallback(self, values: Mapping[str, Json]) -> "VariableScope":
        """Return the same lookup with those of these values that no capture or var has the name of."""
        own = (self.values, self.bindings, self.role.vars if self.role else {}, self.variables.profile.vars)
        missing = {name: value for name, value in values.items() if not any(name in names for names in own)}
        return self.with_values(missing) if missing else self

    def __call__(self, name: str) -> Json:
        if name in self.values:
            secret = name == "token" or name in self.secret_names
            return self.disguise(name.upper()) if self.disguise and secret else self.values[name]
        if name in self.bindings:
            return render(self.bindings[name], replace(self, bindings={}))
        for owner in (self.role, self.variables.profile):
            if owner and name in owner.vars:
                written = owner.vars[name]
                return written if self.variables.is_constant(written) else render(written, self._built_in)
        return self._built_in(name)

    def _built_in(self, name: str) -> Json:
        if name.startswith("env:"):
            variable, has_default, default = name.removeprefix("env:").partition(":-")
            return default if has_default and not self.variables.environ.get(variable) else self._secret(variable)
        if name in self.variables.providers:
            return self.variables.providers[name](self.role)
        if offset := _TODAY.fullmatch(name):
            return (self.variables.today + timedelta(days=int(offset[1] or 0))).isoformat()
        if name == GATE_TOKEN and (gate := self.variables.profile.defaults.basic_auth):
            if self.disguise:
                return self.disguise("BASIC_AUTH")
            return basic_token(render_text(gate.id, self), self.variables.env(gate.password_env))
        if name not in self.captured_names | self.secret_names and (value := self._of_a_marker(name)):
            return value
        if name == "role" and self.role:
            return self.role.name
        if name == "totp" or name.startswith("account."):
            return self._of_account(name)
        raise Unresolved(f"${{{name}}} has no value: the check that captures it did not, or the value was secret")

    def _of_a_marker(self, name: str) -> str | None:
        """Return a value that follows from the scenario's marker, or as `FIXTURE.NAME` from a fixture's."""
        for key, value in self.values.items():
            owner = key.removesuffix("marker")
            own_name = name.removeprefix(owner)
            if key.rpartition(".")[2] == "marker" and name.startswith(owner) and follows_from_marker(own_name):
                return self._derived(own_name, as_text(value))
        return None

    def _derived(self, name: str, marker: str) -> str:
        if name == RANDOM_PASSWORD and self.variables.password_for:
            password = self.variables.password_for(marker)
            return self.disguise("RANDOM_PASSWORD") if self.disguise else password
        started_at = made_at(marker)
        if started_at is None or name == RANDOM_PASSWORD:  # `cleanup --stale` searches by a part of a marker.
            raise Unresolved(f"${{{name}}} has no value without the scenario's marker; search by ${{marker}} alone")
        return uuid_of(marker, name) if is_uuid_name(name) else time.strftime(_UTC_TIME, time.gmtime(started_at))

    def _secret(self, variable: str) -> str:
        if self.disguise and variable not in self.variables.profile.redact.public:
            return self.disguise(variable)
        return self.variables.env(variable)

    def _of_account(self, name: str) -> str:
        account = self.role.account if self.role else None
        if account is None:
            raise Unresolved(f"${{{name}}} has no value for a role without an account")
        if name == "account.mode":
            return account.mode
        if name == "account.id" and (account.id or account.id_env):
            return self.variables.environ.get(account.id_env or "") or account.id or self._secret(account.id_env or "")
        if name == "account.password" and account.password_env:
            return self._secret(account.password_env)
        if name == "totp" and account.totp_env:
            return self.disguise("TOTP") if self.disguise else _one_time_code(self._secret(account.totp_env))
        raise Unresolved(f"${{{name}}} has no value: the role's account names no variable for it")


def _one_time_code(seed: str) -> str:
    import pyotp

    try:
        with warnings.catch_warnings(action="ignore"):  # That a seed is short is the application's choice.
            return pyotp.TOTP(seed.replace(" ", "")).now()
    except ValueError:
        raise Unresolved("the account's totp_env does not hold a base32 seed") from None
