"""Recognising login pages and reading their forms."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from e2e_verification.documents.parse.markup import parse_markup
from e2e_verification.drivers.urls import hash_route

if TYPE_CHECKING:
    from bs4 import Tag

_PASSWORD_FIELD = re.compile(r"""type\s*=\s*["']?password""")
_LOGIN_WORD = r"(?:log|sign)[-_ ]?(?:in|on)"
_LOGIN_PATH = re.compile(rf"(?:^|[/#])(?:{_LOGIN_WORD}|sso|authorize|sessions?/new)(?:\.\w+)?/?$", re.IGNORECASE)
_LOGIN_LABEL = re.compile(rf"\b{_LOGIN_WORD}\b", re.IGNORECASE)


@dataclass(frozen=True)
class Form:
    """The parts of an HTML form that matter for a login."""

    action: str
    hidden: list[tuple[str, str]]
    password_fields: list[str]
    text_fields: list[str]
    submit_label: str


def has_password_field(html: str) -> bool:
    """Return whether the markup has a password field."""
    return bool(_PASSWORD_FIELD.search(html.lower()))  # Ten times as fast as a pattern that ignores case.


def forms_in(html: str) -> list[Form]:
    """Return the forms in the markup."""
    if "<form" not in html.lower():
        return []
    return [_read(form) for form in parse_markup(html).select("form")]


def _read(form: "Tag") -> Form:
    def named(selector: str) -> list["Tag"]:
        return [field for field in form.select(selector) if field.get("name")]

    buttons = form.select("button:not([type=button i]), input[type=submit i]")
    return Form(
        action=str(form.get("action") or ""),
        hidden=[(str(field["name"]), str(field.get("value") or "")) for field in named("input[type=hidden i]")],
        password_fields=[str(field.get("name") or "") for field in form.select("input[type=password i]")],
        text_fields=[str(field["name"]) for field in named("input:is([type=text i], [type=email i], :not([type]))")],
        submit_label=" ".join(f"{button.get_text()} {button.get('value') or ''}" for button in buttons),
    )


def login_form_among(forms: Sequence[Form], names: Collection[str], login_paths: Collection[str]) -> Form | None:
    """Return the form that a login with these fields is meant for.

    A sign-up beside it must not get them: that is a write.
    """

    def likeness(form: Form) -> tuple[bool, bool, bool, int]:
        strangers = len({*form.text_fields, *form.password_fields}.symmetric_difference(names))
        asks = any(name in names for name in form.password_fields)
        return asks, bool(form.password_fields), is_login_form(form.action, form.submit_label, login_paths), -strangers

    best = max(forms, key=likeness, default=None)
    # Where a script draws the login, the page's only form may be a search or a newsletter.
    related = best and (any(likeness(best)[:3]) or not best.text_fields or set(best.text_fields) <= set(names))
    return best if related else None


def is_login_page(url: str, login_paths: Collection[str] = ()) -> bool:
    """Return whether a URL or path, or the route in its fragment, is that of a login page."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    route = parts.path + hash_route(parts.fragment)
    return bool(_LOGIN_PATH.search(route)) or route.rstrip("/") in login_paths


def shows_login_form(html: str, login_paths: Collection[str] = ()) -> bool:
    """Return whether the markup has a login form. A password field is not enough: an "add user" page is no refusal."""
    return has_password_field(html) and any(
        len(form.password_fields) == 1 and is_login_form(form.action, form.submit_label, login_paths)
        for form in forms_in(html)
    )


def is_login_form(action: str, submit_label: str, login_paths: Collection[str] = ()) -> bool:
    """Return whether a form's action or button says that it logs in."""
    return is_login_page(action, login_paths) or bool(_LOGIN_LABEL.search(submit_label))
