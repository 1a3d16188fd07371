"""A page's login form: its fields by name for HTTP, and by selector for a browser."""

import re
from dataclasses import dataclass

from bs4 import Tag

from e2e_verification.documents.parse.markup import parse_markup
from e2e_verification.documents.values import dump_json
from e2e_verification.drivers.auth.login_forms import has_password_field

_TEXT_FIELD = "input:is([type=text i], [type=email i], [type=tel i], :not([type]))"
_SUBMITS = ("button[type=submit]", "input[type=submit]", "button:not([type])", "button")
_PLAIN_ID = re.compile(r"[A-Za-z][A-Za-z_-]*\d?")  # Frameworks number the ids that they make up anew for each page.
_USER_FIELD = re.compile(r"user|login|mail|account|ident", re.IGNORECASE)


@dataclass(frozen=True)
class LoginForm:
    """A login form: its page, its fields and their selectors."""

    path: str
    id_selector: str
    password_selector: str
    submit_selector: str
    id_field: str
    password_field: str
    scripted: bool  # A script draws or sends it, so it works only in a browser.
    takes_email: bool = False  # The browser accepts nothing else as the user name.
    mentions_email: bool = False


def login_form_in(html: str, path: str, *, scripted: bool = False) -> LoginForm | None:
    """Return the login form of a page, or None."""
    soup = parse_markup(html if has_password_field(html) else "")
    for password in soup.select("input[type=password i]"):
        form = password.find_parent("form")
        scope = form or soup
        texts = scope.select(_TEXT_FIELD)
        user = next((each for each in texts if _USER_FIELD.search(str(each.attrs))), next(iter(texts), None))
        submit = next((each for each in _SUBMITS if scope.select_one(each)), None)
        if user and submit and len(scope.select("input[type=password i]")) == 1:  # With two, it sets a password.
            button = scope.select(submit)[0]
            within = "form:has(input[type=password]) " if form and len(soup.select(submit)) > 1 else ""
            names = [str(field.get("name") or "") for field in (user, password)]
            posts = form is not None and str(form.get("method")).lower() == "post" and all(names)
            return LoginForm(
                path,
                _selector(user) or (f"input[type={dump_json(str(user['type']))}]" if user.get("type") else "input"),
                _selector(password) or "input[type=password]",
                _by_id(button) or within + submit,
                names[0],
                names[1],
                scripted or not posts,
                str(user.get("type")).lower() == "email",
                "mail" in str(user.attrs).lower(),
            )
    return None


def _by_id(tag: Tag) -> str:
    return f"#{tag['id']}" if _PLAIN_ID.fullmatch(str(tag.get("id") or "")) else ""


def _selector(field: Tag) -> str:
    return _by_id(field) or (f"input[name={dump_json(str(field['name']))}]" if field.get("name") else "")
