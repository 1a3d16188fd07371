"""`init`: from a URL to a starter profile."""

import asyncio
import os
import re
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

from e2e_verification.app.assets import asset_root
from e2e_verification.app.options import Options
from e2e_verification.discovery.draft.names import relative_name
from e2e_verification.discovery.fetch import fetch_spec
from e2e_verification.discovery.init.detect import API_PATH, GATE_PASSWORD, Detected, Detector
from e2e_verification.discovery.init.learn import Learner
from e2e_verification.discovery.init.starter import (
    ACCESS,
    ANONYMOUS,
    ENV_EXAMPLE,
    PROFILE,
    SCHEMAS,
    WORKFLOW,
    Starter,
    variable_of,
)
from e2e_verification.discovery.openapi.logins import ID, PASSWORD, by_key
from e2e_verification.discovery.openapi.spec import Node, read_spec
from e2e_verification.documents.errors import DocumentError, InvalidInput, Source
from e2e_verification.documents.models.base import CamelCase
from e2e_verification.documents.parse.text_files import read_env_file
from e2e_verification.documents.values import literal
from e2e_verification.drivers.auth.login_forms import is_login_page
from e2e_verification.drivers.errors import Blocked, Failed
from e2e_verification.drivers.target import Target
from e2e_verification.drivers.urls import is_absolute, join
from e2e_verification.evidence.files import encode
from e2e_verification.evidence.redaction.redactor import Redactor
from e2e_verification.loading.usual_files import naming
from e2e_verification.reports.command_lines import command_line, target_flags
from e2e_verification.reports.wording import defuse, one_line

Ask = Callable[[str, str], str]  # Given the question and the default answer.

_USUAL_ROLES = "admin user"
_ROLE = re.compile(r"[A-Za-z][A-Za-z0-9_.-]*")
_LOGIN_PATH = re.compile(r"/[\w./~-]*")
_URL = re.compile(r"(?P<origin>https?://[^/?#@\s]+)(?P<path>/[^?#\s]*)?(?:[?#].*)?", re.IGNORECASE)


class InitResult(CamelCase):
    """What `init` found and wrote, and what is left to do."""

    files: list[str]
    found: dict[str, str | None]
    to_do: list[str]
    next_commands: list[str]
    env_file: str

    def text(self) -> str:
        """Return it as the terminal shows it."""
        lines = [f"{name + ':':<16}{value or 'not found'}" for name, value in self.found.items()]
        lines += ["", f"Wrote {', '.join(self.files)}"]
        lines += ["", *(f"To do: {each}" for each in self.to_do)] if self.to_do else []
        lines += ["", "Next:", *(f"  {command}" for command in self.next_commands)]
        return defuse("\n".join(one_line(line, 1000) for line in lines))


@dataclass(frozen=True)
class InitRequest:
    """What `init` was told."""

    url: str
    roles: Sequence[str] = ()
    openapi: str = ""
    folder: Path = Path("e2e")
    gate: str = ""


def init_project(options: Options, request: InitRequest, ask: Ask | None) -> InitResult:
    """Look at the application at a URL, and write a starter profile and workflow into the folder."""
    folder, (found, login_page) = request.folder, _taken_apart(request.url)
    _refuse_to_overwrite(folder, [PROFILE, WORKFLOW, ACCESS, ENV_EXAMPLE])
    named = request.roles or (ask("Roles, separated by spaces", _USUAL_ROLES).split() if ask else [])
    names, login_paths = _roles(named or _USUAL_ROLES.split())
    if ":" in request.gate:
        raise InvalidInput(f"--basic-auth takes only the user name; put the password in {GATE_PASSWORD}")
    found.api, found.gate = options.invocation.api_base.rstrip("/") or found.api, request.gate
    if request.openapi and not is_absolute(request.openapi):
        found.spec = read_spec(Path(request.openapi))
    # A variable such as ADMIN_PASSWORD may be for anything, as long as nobody has said that there is such a role.
    accounts = _Accounts.find(options, Starter(found, names, login_paths=login_paths), folder, any_name=bool(named))
    draft = _Draft(accounts, Redactor())
    if found.gate and GATE_PASSWORD not in accounts.made.known:
        raise InvalidInput(f"--basic-auth {found.gate}: set {GATE_PASSWORD}, in the environment or in {accounts.file}")
    asyncio.run(draft.look(request.openapi, login_page))
    if ask:
        _ask_about_the_api(found, ask)
        if found.form is None and (page := ask("No login form was found. The login page's path, if there is one", "")):
            asyncio.run(draft.look_at_page(page))
    if role := accounts.first_role():
        asyncio.run(draft.learner.log_in(role))
    made = accounts.made
    if found.spec and found.spec.file and found.spec.spans_files:
        made = replace(made, spec_in_place=relative_name(found.spec.file, folder))
    files = made.files()
    written = _write(folder, files)
    profile = folder / PROFILE
    lines = enumerate(files[PROFILE].split("\n"), 1)
    to_do = [f"{profile}:{number}: {line.partition('# TODO: ')[2]}" for number, line in lines if "# TODO: " in line]
    invocation = options.invocation.model_copy(update={"api_base": "", "env_files": accounts.files_to_name()})
    flags = [*naming("profile", profile), *target_flags(invocation)]
    # A description may list only what its reader may use, so `discover` reads it as every role.
    described = ["--openapi", join(found.site, found.spec_address)] if found.spec_address else []
    commands = [command_line("doctor", "--login", *flags), command_line("discover", *flags, *described)]
    to_do = [*map(draft.redactor.scrub, found.notes), *to_do, *accounts.to_do()]
    return InitResult(
        files=written, found=_summary(found), to_do=to_do, next_commands=commands, env_file=str(accounts.file)
    )


@dataclass(frozen=True)
class _Accounts:
    """The variables that are set already, and the env file that has or will have the accounts."""

    options: Options  # With that file, if it can be read.
    made: Starter
    file: Path
    problems: list[str]
    any_name: bool

    @classmethod
    def find(cls, options: Options, bare: Starter, folder: Path, *, any_name: bool) -> "_Accounts":
        """Use --env-file, or else the folder's .env, or else that of the working directory if it is for the roles."""
        own, given, problems = folder / ".env", options.invocation.env_files, []
        chosen = Path(given[-1]) if given else own
        for file in () if given else filter(Path.is_file, dict.fromkeys((own, Path(".env")))):
            try:
                names = {name for name, value in read_env_file(file).items() if value}
            except DocumentError as error:
                problems.append(f"{file} cannot be used as it is: {error.problems[0]}")
                if file == own:
                    break
                continue
            if file == own or GATE_PASSWORD in names or replace(bare, known=names).knows_a_secret:
                chosen, given = file, [str(file)]
                break
        options = replace(options, invocation=options.invocation.model_copy(update={"env_files": given}))
        known = {name for name, value in options.environ().items() if value}
        return cls(options, replace(bare, known=known), chosen, problems, any_name)

    @property
    def _missing(self) -> list[str]:
        return [name for name in self.made.secrets if name not in self.made.known]

    def first_role(self) -> str | None:
        """Return the first role that has its account and logs in where the page does."""
        usable = {name for name in self.made.known if self.any_name or name.startswith("E2E_")}
        roles = (role for role in self.made.roles if role not in self.made.login_paths)
        return next((role for role in roles if usable.issuperset(self.made.secrets_of(role))), None)

    def files_to_name(self) -> list[str]:
        """Return the env files for the next commands: none if the environment has it all."""
        return self.options.invocation.env_files or ([str(self.file)] if self._missing else [])

    def to_do(self) -> list[str]:
        """Return what is left to do about the accounts."""
        if not self._missing:
            return self.problems
        if self.file.is_file() or self._missing != self.made.secrets:
            return [*self.problems, f"set {', '.join(self._missing)} in {self.file}"]
        return [*self.problems, f"copy {self.file}.example to {self.file}, and fill in each role's account"]


class _Draft:
    """Looks at the application through the guard of the profile that has been drafted so far."""

    def __init__(self, accounts: _Accounts, redactor: Redactor) -> None:
        self._options, self._made, self._found = accounts.options, accounts.made, accounts.made.found
        self.redactor = redactor
        self.learner = Learner(self._found, self._target)

    @asynccontextmanager
    async def _target(self) -> AsyncIterator[Target]:
        found, targets = self._found, self._options.targets(self.redactor)
        addressing = replace(targets.addressing, web_base=found.site, api_base=join(found.site, found.api or ""))
        with TemporaryDirectory() as folder:
            for name, text in self._made.files().items():
                Path(folder, name).write_bytes(encode(text))
            target = targets.get(str(Path(folder, PROFILE)), Source(), addressing)
        target.addresses.base("api")
        try:
            yield target
        finally:
            await target.resources.close()

    async def look(self, openapi: str, login_page: str) -> None:
        """Read the application as a stranger, and watch its login page."""
        found = self._found
        try:
            async with self._target() as target:
                if found.site != found.origin and await Detector(target, found).takes_graphql(
                    target.addresses.base("web")
                ):
                    found.site, found.api, found.graphql = found.origin, "", [literal(urlsplit(found.site).path)]
            async with self._target() as target:
                if is_absolute(openapi):
                    found.spec = await fetch_spec(target, openapi, roles=())
                    found.spec_address = "" if "?" in openapi else openapi
                await Detector(target, found).look(login_page)
        except Failed as failed:
            raise Blocked(f"{found.site} cannot be read: {failed}") from None
        await self.learner.watch_form()

    async def look_at_page(self, page: str) -> None:
        """Look for the login form on a page that the user has named."""
        async with self._target() as target:
            await Detector(target, self._found).find_form(page)
        await self.learner.watch_form()


def _taken_apart(url: str) -> tuple[Detected, str]:
    # People paste the address of the site, of its API or of its login page.
    parts = _URL.fullmatch(url.strip())
    if parts is None:
        raise InvalidInput("the URL must be like https://shop.example.test, without a user name or password in it")
    origin, path = parts["origin"], parts["path"] or ""
    if is_login_page(path):
        return Detected(origin), path
    api = API_PATH.search(path := path.rstrip("/"))
    return Detected(origin + path[: api.start()], api[0]) if api else Detected(origin + path), ""


def _roles(given: Sequence[str]) -> tuple[list[str], dict[str, str]]:
    """Return the roles' names, and the paths of those that were given as NAME=PATH."""
    paths = {name: path for name, _, path in (each.strip(",").partition("=") for each in given) if name != ANONYMOUS}
    by_variable: dict[str, str] = {}
    for name, path in paths.items():
        if not _ROLE.fullmatch(name):
            raise InvalidInput(f"--role {name}: use ASCII letters, digits, - and _, and one --role for each role")
        if (other := by_variable.setdefault(variable_of(name, "ID"), name)) != name:
            raise InvalidInput(f"--role {name}: its variables would be those of {other}; choose another name")
        if path and not _LOGIN_PATH.fullmatch(path):
            raise InvalidInput(f"--role {name}=...: after = comes the path of its login, such as {name}=/shop/login")
    return list(paths), {name: path for name, path in paths.items() if path}


def _ask_about_the_api(found: Detected, ask: Ask) -> None:
    if found.api is None:
        found.api = ask("No API was found. Its path, such as /api, if there is one", "").rstrip("/") or None
    if found.api is None:
        return
    if found.api_login is None:
        found.api_login = _asked_login(ask)
    if found.api_login and found.api_whoami is None:
        path = ask("A path in the API that answers every role, but only once it is logged in", "")
        found.api_whoami = {"path": path} if path else None


def _asked_login(ask: Ask) -> Node | None:
    answer = ask("How does the API log in? The path that gives a token, or basic, or bearer for a fixed token", "")
    if answer.startswith("/"):
        body: Node = {
            ask("The field for the user name", "username"): ID,
            ask("And for the password", "password"): PASSWORD,
        }
        return {"path": answer, "body": body, "token_path": ask("Where the answer holds the token", "token")}
    known: dict[str, Node] = {"basic": {"type": "basic"}, "bearer": by_key("Authorization", "Bearer ")}
    return known.get(answer.lower())


def _refuse_to_overwrite(folder: Path, names: Sequence[str]) -> None:
    if there := [str(folder / name) for name in names if os.path.lexists(folder / name)]:
        raise InvalidInput(f"{', '.join(there)}: already there, and nothing is overwritten; choose another --dir")


def _write(folder: Path, files: dict[str, str]) -> list[str]:
    contents = {name: encode(text) for name, text in files.items()}
    for name in [name for name in contents if name.startswith("openapi.") and (folder / name).is_file()]:
        if read_spec(folder / name).text == files[name]:  # It is the one that --openapi named.
            del contents[name]
    _refuse_to_overwrite(folder, list(contents))
    extras = {name: (asset_root() / name).read_bytes() for name in SCHEMAS.values()} | {".gitignore": b".env\n"}
    contents |= {name: content for name, content in extras.items() if not os.path.lexists(folder / name)}
    for name, content in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (folder / name).open("xb") as file:
            file.write(content)
    return [str(folder / name) for name in contents]


def _summary(found: Detected) -> dict[str, str | None]:
    by_the_form: Node = {"type": "browser" if found.form.scripted else "form"} if found.form else {}
    login = found.api_login or by_the_form
    kind = "graphql" if "graphql" in login else login.get("type", "token")
    further = {
        "GraphQL": ", ".join(found.graphql),
        "Refresh": found.refresh,
        "Dropped": ", ".join(f"{rule['method']} {rule['path']}" for rule in found.tracking),
        "Logged in as": found.logged_in_as,
    }
    return {
        "API": None if found.api is None else found.api or "/",
        "OpenAPI": f"{len(found.spec.operations):,} operations" if found.spec else None,
        "API login": f"{kind} {login.get('path') or login.get('endpoint') or ''}".strip() if login else None,
        "Login form": found.form.path if found.form else None,
    } | {name: value for name, value in further.items() if value}
