"""What `try` prints: each role's answer, and a check to paste."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from pydantic import Field

from e2e_verification.checks.access.verdict import Outcome
from e2e_verification.discovery.draft.yaml_file import ListEntry
from e2e_verification.documents.models.base import CamelCase
from e2e_verification.documents.values import Json, json_or, literal
from e2e_verification.evidence.redaction.names import MASK
from e2e_verification.reports.wording import defuse, one_line, visible

_MOST_FIELDS = 3
_FIELD = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_LASTING = re.compile(r"[^\W\d][^\d\n]{0,40}")  # What holds a digit is mostly a count, a date or a key.
_WORDS = {"through": "gets through", "refused": "is refused", "error": "gets an error", "unknown": "unclear"}


class RoleAnswer(CamelCase):
    """What one role got. All of it is redacted."""

    role: str
    outcome: Outcome = "unknown"
    status: int | None = None
    elapsed_ms: int = 0
    detail: str = ""
    problem: str = ""  # Why there is no answer.
    headers: dict[str, str] = {}
    body: str = ""
    picture: str = ""
    own_words: list[str] = Field(default=[], exclude=True)  # Of a page, without the menus around it.

    def line(self, width: int) -> str:
        """Return it in one line."""
        got = f"{self.status}  {_WORDS[self.outcome]:<13} {self.elapsed_ms:>5} ms  {self.detail}"
        return one_line(f"{self.role:<{width}}  {f'no answer: {self.problem}' if self.problem else got}".strip(), 900)


class TriedRead(CamelCase):
    """All that `try` prints."""

    request: str
    answers: list[RoleAnswer]
    check: str = ""

    def text(self) -> str:
        """Return it as the terminal shows it. Of several roles, it shows no body."""
        width = max(len(each.role) for each in self.answers)
        blocks = [[one_line(self.request, 900), *(each.line(width) for each in self.answers)]]
        if len(self.answers) == 1:
            answer = self.answers[0]
            blocks += [[one_line(f"{name}: {value}") for name, value in answer.headers.items()], [visible(answer.body)]]
        blocks.append([f"Picture: {each.picture}" for each in self.answers if each.picture])
        if self.check:
            blocks.append(
                ["# This is what happens today. Make it say what should happen, and add it to the profile.", self.check]
            )
        return defuse("\n\n".join(filter(None, map("\n".join, blocks))))


def check_to_paste(keys: Mapping[str, Json], answers: Sequence[RoleAnswer], *, as_a_row: bool) -> str:
    """Return YAML for these answers: a row of the access matrix, or a probe for each role."""
    if as_a_row:
        allowed: list[Json] = [each.role for each in answers if each.outcome == "through"]
        unclear: list[Json] = [each.role for each in answers if each.outcome not in ("through", "refused")]
        row = {"id": _name(keys), **keys, "allow": allowed, **({"undecided": unclear} if unclear else {})}
        section, entries = "access", [ListEntry(row)]
    else:
        section = "browser_probes" if "route" in keys else "api_probes"
        entries = [ListEntry(_probe(keys, each), is_block=True) for each in answers if not each.problem]
    lines = [f"  {line}" for entry in entries for line in entry.lines()]
    return "\n".join([f"{section}:", *lines]) if any(not each.problem for each in answers) else ""


def _name(keys: Mapping[str, Json]) -> str:
    words = re.findall("[a-z0-9]+", str(keys.get("path") or keys.get("route") or keys["graphql"]).lower())
    return "-".join(words[:5]) or "home"


def _probe(keys: Mapping[str, Json], answer: RoleAnswer) -> dict[str, Json]:
    expect: dict[str, Json] = {"status": answer.status}
    if "graphql" in keys and answer.outcome == "refused":
        expect = {"refused": True}
    elif answer.outcome == "through" and (facts := dict(islice(_facts(json_or(answer.body), "$"), _MOST_FIELDS))):
        expect["json"] = facts
    elif (
        "route" in keys
        and answer.outcome == "through"
        and (heading := next(filter(_LASTING.fullmatch, answer.own_words), ""))
    ):
        expect["text"] = {"contains": literal(heading)}
    name, role = (f"{_name(keys)}-as-{answer.role}", {"role": answer.role}) if answer.role else (_name(keys), {})
    return {"id": name, **role, **keys, "expect": expect}


def _facts(value: Json, path: str) -> Iterator[tuple[str, Json]]:
    """Yield matchers for those parts of an answer that are likely to be the same tomorrow, outermost first."""
    if isinstance(value, list):
        yield path, {"length": {"gte": 1}} if value else {"type": "array"}
    elif isinstance(value, dict):
        fields = [(f"{path}.{name}", inner) for name, inner in value.items() if _FIELD.fullmatch(name)]
        for place, inner in sorted(fields, key=lambda field: isinstance(field[1], dict)):
            yield from _facts(inner, place)
    elif isinstance(value, bool) or (isinstance(value, int) and path.endswith(".id")):
        yield path, value
    elif isinstance(value, str) and _LASTING.fullmatch(value) and MASK not in value and "*" not in value:
        yield path, literal(value)
