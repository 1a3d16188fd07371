"""Reads an HTML form as a browser would submit it."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from bs4 import BeautifulSoup, Tag

from e2e_verification.documents.parse.markup import parse_markup

_SUBMIT = "button:not([type=button i], [type=reset i]), input:is([type=submit i], [type=image i])"
_NOT_SENT = "button, input:is([type=submit i], [type=image i], [type=reset i], [type=button i], [type=file i])"
_MOST_LISTED = 8


class FormNotFound(Exception):
    """The selector names no form of the page, or several. The message says what the page has."""


@dataclass(frozen=True)
class Submission:
    """What a browser would send for a form."""

    method: str
    action: str  # As the page writes it.
    base: str  # The page's `<base href>`, if it has one.
    is_multipart: bool
    fields: dict[str, list[str]]
    hidden: set[str]  # The names of the hidden ones.


def parse_page(markup: str) -> BeautifulSoup:
    """Return a page without the parts that a browser keeps out of its forms."""
    page = parse_markup(markup)
    for inert in page.select("template, noscript"):
        inert.extract()
    return page


def hidden_fields(page: BeautifulSoup) -> dict[str, str]:
    """Return the values of a page's hidden fields, in whichever form they stand."""
    return {str(each["name"]): str(each.get("value") or "") for each in page.select("input[type=hidden i][name]")}


def submission_of(page: BeautifulSoup, selector: str, given: Collection[str]) -> Submission:
    """Return what the form of a selector, or of the button that it names, sends. `given` are the check's fields."""
    matched = page.select(selector)
    forms = {id(form): form for each in matched if (form := _form_of(each, page))}
    if len(forms) != 1:
        listed = ", ".join(map(_selector_of, (list(forms.values()) or page.select("form"))[:_MOST_LISTED]))
        problem = f"{len(forms)} forms" if forms else "no form"
        raise FormNotFound(f"matches {problem}; the page has {listed or 'none, or a script draws it'}")
    [form] = forms.values()
    controls = [each for each in page.select("input, select, textarea, button") if _form_of(each, page) is form]
    controls = [each for each in controls if not each.css.match(":disabled")]
    buttons = [each for each in controls if each.css.match(_SUBMIT)]
    chosen = [each for each in buttons if each is matched[0]] or [each for each in buttons if each.get("name") in given]
    button = next(iter(chosen or buttons), None)  # Enter presses the first.
    fields: dict[str, list[str]] = {}
    for control in controls:
        if control.get("name") and (control is button or not control.css.match(_NOT_SENT)):
            fields.setdefault(str(control["name"]), []).extend(values_of(control))

    def setting(name: str) -> str:
        return str((button and button.get(f"form{name}")) or form.get(name) or "").strip()

    base = page.select_one("base[href]")
    return Submission(
        "POST" if setting("method").upper() == "POST" else "GET",
        setting("action"),
        str(base["href"]) if base else "",
        setting("enctype").lower() == "multipart/form-data",
        {name: [re.sub(r"\r\n?|\n", "\r\n", each) for each in values] for name, values in fields.items()},
        {str(each.get("name")) for each in controls if each.css.match("input[type=hidden i]")},
    )


def _form_of(element: Tag, page: BeautifulSoup) -> Tag | None:
    if element.name == "form":
        return element
    return page.find("form", id=element["form"]) if element.get("form") else element.find_parent("form")


def values_of(control: Tag) -> Iterator[str]:
    """Yield what a browser sends for one control."""
    if control.name == "textarea":
        yield re.sub(r"^\r?\n", "", control.get_text())
    elif control.name == "select":
        options = control.select("option")
        chosen = [each for each in options if each.has_attr("selected")]
        if not control.has_attr("multiple"):
            chosen = chosen[-1:] or [each for each in options if not each.has_attr("disabled")][:1]
        for option in chosen:
            if not option.has_attr("disabled"):
                yield str(option.get("value", " ".join((option.find(string=True) or "").split())))
    elif not control.css.match("[type=checkbox i], [type=radio i]"):
        yield str(control.get("value") or "")
    elif control.has_attr("checked"):
        yield str(control.get("value", "on"))


def _selector_of(form: Tag) -> str:
    if form.get("id"):
        return f"#{form['id']}"
    return f'form[action="{str(form["action"]).partition("?")[0]}"]' if form.get("action") else "form"
