"""The files that `init` writes."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from e2e_verification.discovery.draft.yaml_file import HEADING, comment, flow
from e2e_verification.discovery.init.detect import GATE_ADVICE, GATE_PASSWORD, Detected
from e2e_verification.discovery.init.login_forms import LoginForm
from e2e_verification.discovery.openapi.logins import ID, KEY, PASSWORD, takes_basic
from e2e_verification.discovery.openapi.spec import Node, mapping
from e2e_verification.documents.values import Json, as_text, dump_json, literal
from e2e_verification.drivers.urls import join

PROFILE, WORKFLOW, ACCESS, ENV_EXAMPLE = "profile.yaml", "workflow.yaml", "access.yaml", ".env.example"
SCHEMAS = {PROFILE: "schemas/profile-v1.schema.json", WORKFLOW: "schemas/workflow-v1.schema.json"}
ANONYMOUS = "anonymous"

_SPELLINGS = {
    "ID": ("ID", "USERNAME", "LOGIN", "USER"),
    "PASSWORD": ("PASSWORD", "PASS"),
    "API_KEY": ("API_KEY", "TOKEN"),
}
_API_LOGIN_TO_DO = f"""\
# TODO: no way to log in to an API was found. If there is one, fill in one of these; see docs/logins.md.
# api_login: {{path: /login, body: {{username: "{ID}", password: "{PASSWORD}"}}, token_path: token}}
# api_login: {{type: basic}}
# api_login: {{type: headers, send: {{Authorization: "Bearer {PASSWORD}"}}}}"""
_BROWSER_LOGIN_TO_DO = """\
# TODO: no login form was found. If there are pages to check, fill this in.
# browser_login: {path: /login, id_selector: "#user", password_selector: "#password", submit_selector: button}"""


def variable_of(role: str, part: str) -> str:
    """Return the name of the environment variable for a part of a role's credentials."""
    return f"E2E_{re.sub(r'[^A-Z0-9]+', '_', role.upper())}_{part}"


@dataclass(frozen=True)
class Starter:
    """Writes the first profile, workflow and variables file from what was detected."""

    found: Detected
    roles: Sequence[str]  # Those that log in.
    known: Collection[str] = ()  # The names of the variables that are set already.
    login_paths: Mapping[str, str] = field(default_factory=dict)  # By role: the path of its login, if not the page's.
    spec_in_place: str = ""  # The way from the profile to an OpenAPI description that is not to be copied.

    @property
    def secrets(self) -> list[str]:
        """The variables that must be set."""
        gate = [GATE_PASSWORD] if self.found.gate else []
        return [*(name for role in self.roles for name in self.secrets_of(role)), *gate]

    def secrets_of(self, role: str) -> list[str]:
        """Return the variables that must be set for one role to log in."""
        parts = {"ID": self._needs_ids, "PASSWORD": self._uses_passwords, "API_KEY": self._uses_keys}
        return [self._variable(role, part) for part, is_used in parts.items() if is_used]

    @property
    def knows_a_secret(self) -> bool:
        return any(self._variable(role, part) in self.known for role in self.roles for part in ("PASSWORD", "API_KEY"))

    @property
    def _needs_ids(self) -> bool:
        return bool(self.found.form and self.found.form.takes_email)

    def _variable(self, role: str, part: str) -> str:
        # No other prefix will do: DB_ADMIN_PASSWORD is not for the application's login.
        stem = variable_of(role, "").removeprefix("E2E_")
        names = (prefix + stem + end for prefix in ("E2E_", "TEST_", "") for end in _SPELLINGS[part])
        usable = (name for name in names if name != f"{stem}ID")  # A bare USER_ID is a number, and no user name.
        return next((name for name in usable if name in self.known), variable_of(role, part))

    def files(self) -> dict[str, str]:
        """Return the starter files' texts, by name."""
        texts = {PROFILE: self._profile(), WORKFLOW: self._workflow(), ENV_EXAMPLE: self._variables()}
        files = {name: "\n".join(lines) + "\n" for name, lines in texts.items()} | {ACCESS: HEADING}
        return files | ({self._spec_name: self.found.spec.text} if self.found.spec and not self.spec_in_place else {})

    @property
    def _spec_name(self) -> str:
        return "openapi.json" if self.found.spec and self.found.spec.text.lstrip()[:1] == "{" else "openapi.yaml"

    @property
    def _name(self) -> str:
        title = as_text(mapping(self.found.spec.root.get("info")).get("title") or "") if self.found.spec else ""
        words = re.findall(r"[a-z0-9]+", (title or urlsplit(self.found.site).hostname or "").lower())
        return "-".join(words)[:40] if any(map(str.isalpha, words)) else "application"

    @property
    def _uses_keys(self) -> bool:
        return KEY in dump_json(self.found.api_login)

    def _profile(self) -> Iterator[str]:
        found = self.found
        yield f"# yaml-language-server: $schema={SCHEMAS[PROFILE]}"
        yield "# What is particular to the application. It names secrets and holds none, so commit it."
        yield from ("version: 1", f"name: {flow(self._name)}")
        yield f"include: [{ACCESS}]  # `e2e-verify discover` drafts the access matrix there."
        if found.spec:
            name, note = (dump_json(self.spec_in_place), "") if self.spec_in_place else (self._spec_name, "A copy. ")
            yield f"openapi: {name}  # {note}`plan` lists the operations that no check touches."
        yield from ("", "defaults:  # E2E_WEB_BASE and E2E_API_BASE point a run at another copy of the application.")
        yield f"  web_base: {flow(literal(found.site))}"
        if found.api is not None:
            yield f"  api_base: {flow(literal(join(found.site, found.api)))}"
        else:
            yield f"  # api_base: {flow(literal(found.site + '/api'))}  # No API was found."
        if found.gate:
            yield f"  basic_auth: {flow({'id': literal(found.gate), 'password_env': GATE_PASSWORD})}"
        by_graphql = "graphql" in (found.api_login or {})
        if endpoints := dict.fromkeys([*found.graphql, *(self.login_paths.values() if by_graphql else ())]):
            yield from ("", f"graphql: {flow([*endpoints])}  # A query to these is a read, and a mutation a write.")
        yield from ("", *self._api_login(), "")
        yield from () if self.login_paths and found.form else (*self._browser_login(), "")
        yield from (*self._roles(), "")
        yield from (
            "# Values for path parameters, where `discover` finds none or the wrong ones.",
            "# vars: {order_id: 7}",
            "",
        )
        yield from self._risks()

    def _risks(self) -> Iterator[str]:
        found = self.found
        yield "# A GET counts as read-only, and `discover` may send it. Name here any that changes something."
        yield "risks:"
        yield '  # - {path: "/reports/*/rebuild", risk: write}'
        for rule in found.tracking:
            yield f"  - {flow(rule | {'drop': True})}  # The pages track visits with it. It is never sent."
        for rule in found.stray_writes:
            what = f"{rule['method']} {rule['path']} {rule.get('operation', '')}".strip()
            yield "  " + comment(f"TODO: a page sends {what} by itself, and the guard stops that.")
            yield "  # Drop it, or, if you know that it changes nothing, put `risk: read-only` for `drop: true`."
            yield f"  # - {flow(rule | {'drop': True})}"

    def _api_login(self) -> Iterator[str]:
        found, form = self.found, self.found.form
        if found.api_login:
            yield "api_login:"
            if found.guessed:
                yield "  # TODO: these field names and token_path are only the usual ones; `doctor --login` tries them."
            if self._uses_keys and found.spec and takes_basic(found.spec):
                yield "  # Without keys, `type: basic` and no `send` works too, but far more slowly."
            if found.challenged and found.api_login == {"type": "basic"} and not found.logged_in_as:
                yield f"  # TODO: is HTTP Basic only a gate before the application's own login? {GATE_ADVICE}."
            is_by_request = not found.api_login.keys() & {"type", "token_path"}
            if is_by_request and not found.token_is_known:
                yield "  # If the answer holds a token and sets no cookie, `doctor --login` gives the line for that."
            yield from _keys(found.api_login)
            yield from _whoami(found.api_whoami)
        elif form and form.scripted:
            yield from ("api_login:", "  type: browser  # Requests carry the cookies of the browser's login.")
            yield "  # If the page keeps a token instead, `doctor --login` gives the line for that."
            yield from _whoami(found.api_whoami)
        elif form:
            yield "api_login:  # Requests carry the cookies that the login form gives."
            yield from _keys(self._form_login(form))
            yield from _whoami(found.page_whoami or found.api_whoami)
        else:
            yield _API_LOGIN_TO_DO

    def _browser_login(self, anchor: str = "") -> Iterator[str]:
        form = self.found.form
        if form is None:
            yield _BROWSER_LOGIN_TO_DO
            return
        yield f"browser_login:{anchor}"
        keys = ("path", "id_selector", "password_selector", "submit_selector")
        yield from _keys({key: literal(getattr(form, key)) for key in keys} | {"csrf": self.found.csrf})
        if self.found.refresh:
            yield f"  refresh: {flow(self.found.refresh)}  # The pages renew the session with it, so it is let out."
        yield from _whoami(self.found.page_whoami)

    def _roles(self) -> Iterator[str]:
        yield "roles:  # Two accounts of one kind show whether one can read the other's data."
        at_the_page = [role for role in self.roles if role not in self.login_paths]
        for role in self.roles:
            account: Node = {} if self._needs_ids else {"id": role}
            account["id_env"] = self._variable(role, "ID")
            account |= {"password_env": self._variable(role, "PASSWORD")} if self._uses_passwords else {}
            yield f"  - name: {flow(role)}"
            yield f"    account: {flow(account)}"
            if self._uses_keys:
                yield f"    vars: {flow({'api_key': '${env:' + self._variable(role, 'API_KEY') + '}'})}"
            if role in self.login_paths:
                yield from (f"    {line}" for line in self._own_login(self.login_paths[role]))
            elif self.login_paths and self.found.form:  # A shared `browser_login` would be every role's.
                lines = self._browser_login(" &pages") if role == at_the_page[0] else ["browser_login: *pages"]
                yield from (f"    {line}" for line in lines)
        yield f"  - name: {ANONYMOUS}  # No account: it never logs in."

    def _own_login(self, path: str) -> Iterator[str]:
        found = self.found
        if not (found.api_login or {}).keys() & {"path", "graphql"}:
            if found.form and not found.form.scripted and not found.api_login:
                yield from ("api_login:", *_keys(self._form_login(found.form) | {"path": path}))
            else:
                yield comment(f"TODO: no login request was seen that could go to {path}; give the role an api_login.")
            return
        login, whoami = dict(found.api_login or {}), dict(found.api_whoami or {})
        login["endpoint" if "graphql" in login else "path"] = path
        whoami |= {"endpoint": path} if "graphql" in login and "graphql" in whoami else {}
        yield "api_login:  # The shared login at another address. The role does not use the login page."
        yield from _keys(login | {"whoami": whoami or None})

    def _form_login(self, form: LoginForm) -> Node:
        fields: Node = {literal(form.id_field): ID, literal(form.password_field): PASSWORD}
        return {"type": "form", "base": "web", "path": literal(form.path), "form": fields, "csrf": self.found.csrf}

    @property
    def _uses_passwords(self) -> bool:
        return bool(self.found.form) or not self._uses_keys

    def _workflow(self) -> Iterator[str]:
        yield f"# yaml-language-server: $schema={SCHEMAS[WORKFLOW]}"
        yield "# What CI runs. A step that writes or downloads also needs a `risk` and an `approval`."
        yield from ("version: 1", f"name: {flow(self._name)}", f"profile: {PROFILE}", "steps:")
        yield "  - {id: validate, harness: config-validate}"
        yield "  - {id: access, harness: access, needs: [validate]}"
        yield "  # Once the profile says what is `private`, this step looks for it everywhere; see docs/leaks.md."
        yield "  # - {id: scan, harness: leak-scan, needs: [validate]}"

    def _variables(self) -> Iterator[str]:
        yield "# Copy this to .env and fill it in. Never commit that file; in CI, set the same variables as secrets."
        yield from (f"{name}=" for name in self.secrets)
        if not self._needs_ids:
            yield from ("", "# Only for an account whose user name is not that of its role:")
            yield from (f"# {self._variable(role, 'ID')}=" for role in self.roles)


def _keys(keys: dict[str, Json]) -> Iterator[str]:
    return (f"  {key}: {flow(value)}" for key, value in keys.items() if value is not None)


def _whoami(read: Node | None) -> Iterator[str]:
    if read:
        yield "  # It holds only while the role is logged in, which tells a refusal from a dead session."
        yield f"  whoami: {flow(read)}"
    else:
        yield "  # TODO: no `whoami` was found, a read that only a logged-in role gets. `doctor --login` looks for one."
