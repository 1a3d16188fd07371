"""An answer or a file as XML, and what an XPath selects in it."""

import math
import re
from decimal import Decimal
from functools import cached_property

from lxml import etree

from e2e_verification.documents.values import Lookup, as_text, render, render_text
from e2e_verification.documents.xpath import query_of
from e2e_verification.expect.http import content_type_of
from e2e_verification.expect.observation import CannotJudge, Observation, Quoted
from e2e_verification.expect.values import NOTHING, Found, is_number

_DOCTYPE = re.compile(r"(?:\s|<\?.*?\?>|<!--.*?-->)*+<!DOCTYPE", re.DOTALL)
_ENTITIES = "XML with entities is not read, as they can name local files or grow without bound"


class XmlDocument:
    """Parsed XML. Nothing that it refers to is fetched, and no entity is expanded."""

    def __init__(self, seen: Observation) -> None:
        """Parse the text, or raise CannotJudge."""
        text = seen.text.lstrip("\ufeff \t\r\n")
        if not text:
            raise CannotJudge("no XML, as the text is empty")
        if "<!ENTITY" in text and _DOCTYPE.match(text):
            raise CannotJudge(_ENTITIES)
        # The text has been decoded already, and is within `max_response_mb`.
        parser = etree.XMLParser(encoding="utf-8", resolve_entities=False, no_network=True, huge_tree=True)
        try:
            self._root = etree.fromstring(text.encode(errors="replace"), parser)
        except etree.XMLSyntaxError as error:
            raise CannotJudge(f"not XML ({error.msg})") from None
        # An error page may be well-formed, and lacks every element.
        sent_as_html = content_type_of(seen.headers).startswith("text/html")
        if _local_name(self._root.tag).lower() == "html" or (sent_as_html and not text.startswith("<?xml")):
            raise CannotJudge("not XML, but HTML")
        if next(self._root.iter(etree.Entity), None) is not None:
            raise CannotJudge(_ENTITIES)

    def select(self, path: str, lookup: Lookup) -> Found:
        """Return the list of the texts of the nodes that a path selects, or the value of a function such as `count`."""
        found = self._evaluate(path, lookup)
        if isinstance(found, float):
            return _number(found)
        if isinstance(found, list):
            return [_text_of(node) for node in found]
        return found if isinstance(found, bool) else str(found)

    def quoted(self, path: str, lookup: Lookup) -> list[Quoted]:
        """Return each selected text with the names of the nodes that it comes from, by which a secret is known."""
        found = self._evaluate(path, lookup)
        nodes = found if isinstance(found, list) else [found] if isinstance(found, str) else []
        return [Quoted(text := _text_of(each), _names_of(text, self._element_around(each))) for each in nodes]

    def _element_around(self, node: object) -> etree._Element:
        if isinstance(node, etree._ElementUnicodeResult):  # What a function such as `string` gives has no parent.
            node = node.getparent().getparent() if node.is_tail else node.getparent()  # type: ignore[union-attr]
        return node if isinstance(node, etree._Element) else self._root

    def _evaluate(self, path: str, lookup: Lookup) -> object:
        query = query_of(path, lambda prefix: sorted(self._namespaces.get(prefix, ())))
        variables = {f"v{index}": _value_of(each, lookup) for index, each in enumerate(query.values)}
        try:
            return etree.XPath(query.expression)(self._root, **variables)
        except (etree.XPathError, ValueError) as error:
            raise CannotJudge(f"{path} cannot be followed: {error}") from None

    @cached_property
    def _namespaces(self) -> dict[str, set[str]]:
        declared: dict[str, set[str]] = {}
        for _, (prefix, uri) in etree.iterwalk(self._root, events=("start-ns",)):  # type: ignore[misc]
            declared.setdefault(str(prefix), set()).add(str(uri))
        return declared


def _value_of(written: str, lookup: Lookup) -> str | float:
    if written[0] in "'\"":
        return render_text(written[1:-1], lookup)
    value = render(written, lookup)
    # A float would take a long id for its neighbours.
    return float(value) if is_number(value) and len(str(value)) < 16 else as_text(value)


def _number(value: float) -> Found:
    if not math.isfinite(value):
        return NOTHING
    return int(value) if value.is_integer() else Decimal(f"{value:.15g}")


def _names_of(text: str, within: etree._Element) -> tuple[str, ...]:
    """Return the names of the elements and attributes whose values a text holds, or of which it is a part."""
    names: set[str] = set()
    for element in within.iter(etree.Element):
        # As in <property name="password" value="..."/>.
        labels = [label for label in map(element.get, ("name", "key")) if label and label != text]
        for name, value in ((element.tag, _text_of(element)), *element.items()):
            if value and value not in labels and (value in text or (text in value and not len(element))):
                names.update([_local_name(name), *labels])
    return tuple(names)


def _local_name(name: object) -> str:
    return str(name).rpartition("}")[2]


def _text_of(node: object) -> str:
    if isinstance(node, etree._Element):
        return ("".join(node.itertext()) if isinstance(node.tag, str) else node.text or "").strip()
    return str(node).strip()
