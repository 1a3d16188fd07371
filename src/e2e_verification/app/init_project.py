"""`init`: from a URL to a starter profile."""

import asyncio
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from e2e_verification.app.assets import asset_root
from e2e_verification.app.next_commands import target_flags
from e2e_verification.app.options import Options
from e2e_verification.discovery.fetch import fetch_spec
from e2e_verification.discovery.init.detect import API_PATH, Detected, Detector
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
from e2e_verification.documents.errors import DocumentError, InvalidInput
from e2e_verification.documents.models.base import CamelCase
from e2e_verification.documents.parse.text_files import read_env_file
from e2e_verification.drivers.auth.login_forms import is_login_page
from e2e_verification.drivers.errors import Blocked, Failed
from e2e_verification.drivers.target import Target
from e2e_verification.drivers.urls import is_absolute
from e2e_verification.evidence.files import encode
from e2e_verification.evidence.redaction.redactor import Redactor
from e2e_verification.reports.wording import command_line, defuse, one_line

Ask = Callable[[str, str], str]  # Given the question and the default answer.

_USUAL_ROLES = "admin user"
_ROLE = re.compile(r"[A-Za-z][A-Za-z0-9_.-]*")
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


def init_project(
    options: Options, url: str, roles: Sequence[str], openapi: str, folder: Path, ask: Ask | None
) -> InitResult:
    """Look at the application at a URL, and write a starter profile and workflow into the folder."""
    found, login_page = _taken_apart(url)
    _refuse_to_overwrite(folder, [PROFILE, WORKFLOW, ACCESS, ENV_EXAMPLE])
    names = _role_names(roles or (ask("Roles, separated by spaces", _USUAL_ROLES) if ask else _USUAL_ROLES).split())
    found.api = options.invocation.api_base.rstrip("/") or found.api
    if openapi and not is_absolute(openapi):
        found.spec = read_spec(Path(openapi))
    asyncio.run(_look(_target(options, found), found, openapi, login_page))
    if ask:
        _ask_about_the_api(found, ask)
        if found.form is None and (page := ask("No login form was found. The login page's path, if there is one", "")):
            asyncio.run(_look_at_page(_target(options, found), found, page))
    made, env_file, advice = _with_accounts(found, names, folder)
    if found.spec and found.spec.file and found.spec.spans_files:
        made = replace(made, spec_in_place=Path(os.path.relpath(found.spec.file, folder)).as_posix())
    files = made.files()
    written = _write(folder, files)
    profile = folder / PROFILE
    lines = enumerate(files[PROFILE].split("\n"), 1)
    to_do = [f"{profile}:{number}: {line.partition('# TODO: ')[2]}" for number, line in lines if "# TODO: " in line]
    flags = [
        "--config",
        str(profile),
        "--env-file",
        str(env_file),
        *target_flags(options.invocation.model_copy(update={"api_base": ""})),
    ]
    commands = [command_line("doctor", "--login", *flags), command_line("discover", *flags)]
    to_do = [*found.notes, *to_do, *advice]
    return InitResult(files=written, found=_summary(found), to_do=to_do, next_commands=commands, env_file=str(env_file))


def _with_accounts(found: Detected, roles: list[str], folder: Path) -> tuple[Starter, Path, list[str]]:
    """Return the starter, its env file, and what is left to do there. One that has a role's secret already is used."""
    own, advice = folder / ".env", []
    for file in filter(Path.is_file, dict.fromkeys((own, Path(".env")))):
        try:
            known = {name for name, value in read_env_file(file).items() if value}
        except DocumentError as error:
            advice.append(f"{file} cannot be used as it is: {error.problems[0]}")
            known = set()
        made = Starter(found, roles, known)
        missing = [name for name in made.secrets if name not in known]
        if file == own or missing != made.secrets:
            if missing:
                advice.append(f"set {', '.join(missing)} in {file}")
            return made, file, advice
    return Starter(found, roles), own, [*advice, f"copy {own}.example to {own}, and fill in each role's account"]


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


def _role_names(given: Sequence[str]) -> list[str]:
    names = [name for name in dict.fromkeys(each.strip(",") for each in given) if name != ANONYMOUS]
    by_variable: dict[str, str] = {}
    for name in names:
        if not _ROLE.fullmatch(name):
            raise InvalidInput(f"--role {name}: use ASCII letters, digits, - and _, and one --role for each role")
        if (other := by_variable.setdefault(variable_of(name, "ID"), name)) != name:
            raise InvalidInput(f"--role {name}: its variables would be those of {other}; choose another name")
    return names


def _target(options: Options, found: Detected) -> Target:
    targets = options.targets(Redactor())
    api = found.api if found.api and is_absolute(found.api) else found.site
    targets.addressing = replace(targets.addressing, web_base=found.site, api_base=api)
    target = targets.without_profile()
    target.addresses.base("api")
    return target


async def _look(target: Target, found: Detected, openapi: str, login_page: str) -> None:
    try:
        if is_absolute(openapi):
            found.spec = await fetch_spec(target, openapi)
        await Detector(target, found).look(login_page)
    except Failed as failed:
        raise Blocked(f"{found.site} cannot be read: {failed}") from None
    finally:
        await target.resources.close()


async def _look_at_page(target: Target, found: Detected, page: str) -> None:
    try:
        await Detector(target, found).find_form(page)
    finally:
        await target.resources.close()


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
    login = found.api_login or {}
    return {
        "API": None if found.api is None else found.api or "/",
        "OpenAPI": f"{len(found.spec.operations):,} operations" if found.spec else None,
        "API login": f"{login.get('type', 'token')} {login.get('path', '')}".strip() if login else None,
        "Login form": found.form.path if found.form else None,
    }
