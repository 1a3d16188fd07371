"""Build HTML in which text cannot become markup. Every run writes a page, and compiling a template would cost it more
than its checks do."""

from collections.abc import Iterable
from html import escape
from typing import TypeAlias

from e2e_verification.evidence.verdicts import Status
from e2e_verification.reports.wording import visible

Content: TypeAlias = "str | Iterable[Content] | None"

_VOID = frozenset({"meta", "link", "img", "input"})


class Html(str):
    """Text that is markup already."""

    __slots__ = ()


def tag(selector: str, /, *children: Content, **attributes: str | bool | None) -> Html:
    """`tag("td.leak", "text", data_role="x")`. The selector and the attributes' names are ours; all else is escaped."""
    name, _, classes = selector.partition(".")
    opening = f'{name} class="{classes.replace(".", " ")}"' if classes else name
    for key, value in attributes.items():
        if value:
            opening += " " + key.replace("_", "-") + ("" if value is True else f'="{escape(visible(value))}"')
    return Html(f"<{opening}>" if name in _VOID else f"<{opening}>{_join(children)}</{name}>")


def _join(content: Content) -> str:
    if isinstance(content, str):
        return content if isinstance(content, Html) else escape(visible(content), quote=False)
    return "".join(map(_join, content)) if content else ""


def badge(status: Status) -> Html:
    return tag(f"span.badge.{status.lower()}", status.value)


def section(anchor: str, heading: str, *children: Content, note: str = "") -> Html:
    title = tag("h2", heading, tag("span.note", " ", note) if note else None, id=f"{anchor}-title")
    return tag("section", title, children, id=anchor, aria_labelledby=f"{anchor}-title")


def table(label: str, headings: Iterable[str], rows: Content, kind: str = "plain") -> Html:
    """A table that scrolls sideways by itself on a narrow screen, also by keyboard."""
    head = tag("thead", tag("tr", (tag("th", heading, scope="col") for heading in headings)))
    return tag(
        "div.scroll", tag(f"table.{kind}", head, tag("tbody", rows)), role="group", aria_label=label, tabindex="0"
    )


def definitions(kind: str, pairs: Iterable[tuple[str, Content]]) -> Html:
    return tag(f"dl.{kind}", (tag("div", tag("dt", label), tag("dd", text), data_label=label) for label, text in pairs))
