"""Puts into a recorded text the marker, captured ids and variables, in place of what would differ in a replay."""

import re
from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import parse_qsl, quote, unquote, urlencode

from e2e_verification.documents.values import Json, Unresolved, as_text, literal
from e2e_verification.drivers.browser.selectors.checking import QUOTED, goes_by_position, quoted_in
from e2e_verification.drivers.browser.snapshot import route_of
from e2e_verification.drivers.variables import VariableScope
from e2e_verification.evidence.redaction.redactor import Redactor
from e2e_verification.recording.objects import MadeObject, made_objects, slug_of
from e2e_verification.recording.recorded import RecordedStep, Recording

_SHORTEST_SEARCH = 3


def mask_typed_secrets(steps: list[RecordedStep], redactor: Redactor) -> list[RecordedStep]:
    """Tell the redactor of the secrets that have been typed so far, and return the steps that typed them."""
    found = []
    for step in (each for each in steps if each.text):
        labels = (*step.labels, *quoted_in("".join(step.selectors[:1])))
        names = (re.sub(r"\W+", "_", each.strip(" :*")) for each in labels)
        is_masked = redactor.scrub_written(step.text) != step.text or redactor.is_private(step.text)
        if step.is_secret or is_masked or any(map(redactor.is_secret_name, names)):
            redactor.add_secret(step.text)
            found.append(step)
    return found


class Substitutions:
    """Writes the texts, selectors and addresses of one recording as a document must have them."""

    def __init__(self, recording: Recording, scope: VariableScope, redactor: Redactor) -> None:
        self._recording, self._scope, self._redactor = recording, scope, redactor
        self.variables: dict[str, str] = {}  # By typed secret: the variable that stands for it.
        self._markers: dict[str, str] = {}  # By typed text.
        fills = [step for step in recording.steps if step.text]
        for step in mask_typed_secrets(recording.steps, redactor):
            self.variables.setdefault(step.text, self._variable_for(step))
        plain = [step for step in fills if step.text not in self.variables]
        self.objects = made_objects(recording, plain, self.may_be_written)
        for text in (text for made in self.objects for text in made.texts):
            self._markers.setdefault(text, self._marker_for(text))

    def _variable_for(self, step: RecordedStep) -> str:
        with suppress(Unresolved):
            if step.text == self._scope("account.password"):
                return "account.password"
        words = re.findall("[A-Z0-9]+", next(filter(self.may_be_written, step.labels), "").upper())[:3]
        name = "_".join(["env:E2E_TYPED", *(words or ["SECRET"])])
        return f"{name}_{len(self.variables) + 1}" if name in self.variables.values() else name

    def _marker_for(self, text: str) -> str:
        if (longer := self.text(text)) != literal(text):
            return longer
        # With several objects, no one's text may be the start of another's.
        number = len(self._markers) + 1
        marker = "${marker}" if number == 1 and len(self.objects) == 1 else f"${{marker}}-{number}"
        return f"{marker}@{literal(text.partition('@')[2])}" if re.fullmatch(r"\S+@\S+", text) else marker

    def may_be_written(self, text: str) -> bool:
        """Return whether a text of the page holds nothing that is secret, private or personal."""
        rest = re.sub("|".join(map(re.escape, self._markers)) or "(?!)", "", text)
        return self._redactor.scrub(rest) == rest and not any(secret in text for secret in self.variables)

    def is_marked(self, text: str) -> bool:
        """Return whether the marker stands for a part of this text."""
        return self.text(text) != literal(text)

    def text(self, text: str) -> str:
        """Return a text with the marker in place of what was typed into a new object."""
        typed = "|".join(map(re.escape, sorted(self._markers, key=len, reverse=True))) or "(?!)"
        pieces = re.split(rf"(?<!\w)({typed})(?!\w)", text)
        return "".join(self._markers[each] if index % 2 else literal(each) for index, each in enumerate(pieces))

    def value_of(self, step: RecordedStep) -> str:
        """Return what a step is to type."""
        if step.text in self.variables:
            return f"${{{self.variables[step.text]}}}"
        known = (text for made in self.made_before(step) for text in made.texts)
        searched = next((each for each in known if step.text.casefold() in each.casefold()), None)
        is_search = len(step.text) >= _SHORTEST_SEARCH and step.text not in self._markers
        return self.text(searched if searched and is_search else step.text)

    def selector(self, candidates: Sequence[str], step: RecordedStep, captured: Sequence[MadeObject]) -> str:
        """Return the best of an element's selectors that holds no secret, and no id that is not captured."""
        earlier = self._recording.steps[: self._recording.steps.index(step)]
        made = self.made_before(step)

        def substituted(found: re.Match[str]) -> str:
            text = re.sub(r"\\(.)", r"\1", found["text"])
            if found["key"] == "href":
                text = self._in_address(text, made, captured)
            else:
                text = _with_ids(literal(text) if self._is_the_pages_own(text, earlier) else self.text(text), captured)
            return found["key"] + found["sign"] + '"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"'

        def holds_a_bare_id(selector: str) -> bool:
            has_wildcard = re.search(r'href="[^"]*\*', selector)
            has_id = any(re.search(_as_a_word(each.id), selector) for each in made if each.id)
            return bool(has_wildcard) or (has_id and not goes_by_position(selector))

        allowed = [each for each in candidates if all(map(self.may_be_written, (each, *quoted_in(each))))]
        written = [QUOTED.sub(substituted, each) for each in allowed or [_without_scope(candidates[-1])]]
        return next((each for each in written if not holds_a_bare_id(each)), written[-1])

    def _is_the_pages_own(self, text: str, earlier: Sequence[RecordedStep]) -> bool:
        """Return whether a text was shown before anything in it was typed, as a button's label may be."""
        first = next((index for index, step in enumerate(earlier) if step.text and step.text in text), len(earlier))
        return any(text in step.after.text.splitlines() for step in earlier[:first]) and text not in self._markers

    def route(self, url: str, step: RecordedStep, captured: Sequence[MadeObject]) -> str:
        """Return the route of a page that was shown after a step."""
        return self.address(route_of(url, as_text(self._scope("web_base"))), step, captured)

    def address(self, address: str, step: RecordedStep, captured: Sequence[MadeObject]) -> str:
        """Return an address without its secrets. An id that is not captured yet stands as `*`."""
        rest, hash_sign, fragment = address.partition("#")
        path, _, query = rest.partition("?")
        pairs = parse_qsl(query, keep_blank_values=True)
        if len(kept := self.without_secrets(pairs)) < len(pairs):
            query = urlencode(kept, quote_via=quote)
        segments = (each if self.may_be_written(unquote(each)) else "*" for each in path.split("/"))
        address = "/".join(segments) + (query and f"?{query}")
        address += hash_sign + fragment if self.may_be_written(unquote(fragment)) else ""
        return self._in_address(address, self.made_before(step, or_by=True), captured)

    def without_secrets(self, pairs: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
        """Return the parameters of a query that may be written."""
        is_secret = self._redactor.is_secret_field
        return [(name, value) for name, value in pairs if self.may_be_written(value) and not is_secret(name, value)]

    def _in_address(self, address: str, made: Sequence[MadeObject], captured: Sequence[MadeObject]) -> str:
        steps = self._recording.steps
        first = steps[: steps.index(made[0].step)] if made else steps
        old = {piece for step in first for piece in re.split("[/?&=#]", step.after.url)}
        slugs = {slug_of(text): self._markers[text] for each in made for text in each.texts}
        pieces = re.split("([/?&=#])", address)
        marked = [slugs.get(slug_of(unquote(each))) if slug_of(each) and each not in old else None for each in pieces]
        address = "".join(marker or literal(piece) for piece, marker in zip(pieces, marked, strict=True))
        for each in (each for each in made if each.id):
            address = re.sub(each.id_pattern, f"${{{each.capture}}}" if each in captured else "*", address)
        return address

    def json(self, value: Json, made: MadeObject) -> Json:
        """Return the body or the variables of a request about an object, without its secret fields."""
        if isinstance(value, dict):
            kept = (key for key, inner in value.items() if not self._redactor.is_secret_field(key, inner))
            return {literal(key): self.json(value[key], made) for key in kept}
        if isinstance(value, list):
            return [self.json(each, made) for each in value]
        if isinstance(value, str) and not self.may_be_written(value):
            return ""
        if isinstance(value, str) and as_text(value) != made.id:
            return self.text(value)
        return f"${{{made.capture}}}" if as_text(value) == made.id else value

    def made_before(self, step: RecordedStep, *, or_by: bool = False) -> list[MadeObject]:
        """Return the objects that were made before a step, and with `or_by` those that it made itself."""
        steps = self._recording.steps
        return [each for each in self.objects if steps.index(each.step) < steps.index(step) + or_by]


def _as_a_word(object_id: str) -> str:
    return rf"(?<![\w.:])(?<!\}}-){re.escape(object_id)}(?![\w.:])"  # Not the number of ${marker}-2.


def _with_ids(text: str, objects: Sequence[MadeObject]) -> str:
    """Return a text with a capture for each id that is plainly one. In `1 selected`, the number is none."""
    for each in (each for each in objects if each.id):
        before = rf"^\W*(?={re.escape(each.id)}\W*$)|#|{re.escape(each.kind)}\W+" if each.id.isdecimal() else ""
        text = re.sub(f"(?i)({before}){_as_a_word(each.id)}", rf"\1${{{each.capture}}}", text)
    return text


def _without_scope(by_position: str) -> str:
    return re.sub(r".* >> (?=(?!visible=)\S+ >> (visible=true >> )?nth=\d+$)", "", by_position)
