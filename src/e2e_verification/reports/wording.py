"""Turn recorded values into text for people, the same way in every format."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime

from e2e_verification.documents.models.leaks.private import PRIVATE_ROW
from e2e_verification.documents.values import as_text
from e2e_verification.evidence.records import CheckRecord
from e2e_verification.evidence.redaction.redactor import CUT
from e2e_verification.evidence.verdicts import Status
from e2e_verification.expect.observation import Comparison

# Controls, what XML cannot hold, and the characters that make a line read in another order than it is written.
_INVISIBLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_QUOTED = re.compile(r"'[^']*'|\"[^\"]*\"")
# GitHub Actions, Azure Pipelines and TeamCity obey these when they meet them in a log.
_LOG_COMMAND = re.compile(r"(?m)^[^\S\n]*+:(?=:)|##(?=\w{0,10}\[)")


def visible(text: str) -> str:
    """Return the text with whatever a terminal would obey, or a parser refuse, spelt out as an escape."""
    if text.isprintable():
        return text
    return _INVISIBLE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def shorten(text: str, limit: int) -> str:
    """Return the text, cut at the limit and marked if it is longer."""
    return text if len(text) <= limit else text[:limit] + CUT


def one_line(text: str, limit: int = 300) -> str:
    """Return the text as one visible line of bounded length."""
    return shorten(visible(text).replace("\n", "\\n"), limit)


def code_block(text: str) -> str:
    """Return the text as a Markdown code block, whose fence is longer than any in the text."""
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    return f"{fence}text\n{visible(text)}\n{fence}"


def counted(number: int, noun: str) -> str:
    """Return a number with its noun, as in `3 checks`."""
    return f"{number:,} {noun}" + ("" if number == 1 else "es" if noun.endswith("s") else "s")


def duration(milliseconds: float) -> str:
    """Return a length of time in the unit that suits it."""
    if milliseconds < 1000:
        return f"{milliseconds:.0f} ms"
    if milliseconds < 120_000:
        return f"{milliseconds / 1000:.1f} s"
    minutes, seconds = divmod(round(milliseconds / 1000), 60)
    return f"{minutes} min {seconds} s"


def milliseconds_between(start: str, end: str | None) -> float | None:
    """Return the time between two timestamps, if both can be read."""
    try:
        return (datetime.fromisoformat(end or "") - datetime.fromisoformat(start)).total_seconds() * 1000
    except (ValueError, TypeError):
        return None


def utc_time(stamp: str) -> str:
    """Return a timestamp as people read it."""
    try:
        return datetime.fromisoformat(stamp).astimezone(UTC).strftime("%Y-%m-%d %H:%M:%S UTC")
    except (ValueError, OverflowError):
        return stamp


def assessed(status: Status) -> str:
    """Return a functional or usability status in words."""
    return "not assessed" if status is Status.SKIP else status.value


def name_of(check: CheckRecord, *, route: bool = True) -> str:
    """Return a check's id with its role. Sightings share those, so each has its route too, unless `route` is false."""
    name = f"{check.id} as {check.role}" if check.role else check.id
    return f"{name} at {check.sighting.route}" if check.sighting and route else name


def kind_of(sighting: CheckRecord) -> str:
    """Return what kind of private thing a row is about."""
    return sighting.title or f"the text of '{sighting.id.removeprefix(PRIVATE_ROW)}'"


def measured(check: CheckRecord) -> str:
    """Return a check's measurements, one on each line."""
    return "\n".join(f"{name}: {as_text(value)}" for name, value in check.measurements.items())


def details(check: CheckRecord) -> list[tuple[str, str]]:
    """Return what there is to say about a check, as labels and texts."""
    pairs = [
        ("Title", check.title),
        ("Request", "" if check.subject == check.id else check.subject),
        ("Sent by", check.sent_by),
        ("Reason", check.reason),
        ("Expected", check.expected),
        ("Observed", check.observed),
        ("Steps", "\n".join(f"{number}. {step}" for number, step in enumerate(check.steps_done, 1))),
    ]
    if check.usability_status is not Status.SKIP or check.usability:
        verdicts = f"functional {assessed(check.functional_status)}, usability {assessed(check.usability_status)}"
        pairs += [("Verdicts", verdicts), ("Usability", "\n".join(check.usability))]
    if check.proven_by:
        pairs.append(("Proven by", "\n".join(map(str, check.proven_by))))
    if check.known or check.flaky or check.notes or check.measurements:
        notes = ["Flaky: it passed only on a retry.", *check.notes] if check.flaky else check.notes
        pairs += [("Known", check.known), ("Notes", "\n".join(notes)), ("Measured", measured(check))]
    pairs += [("Excerpt", check.excerpt), ("Profile", check.source), ("Repeat", curl_line(check))]
    return [pair for pair in pairs if pair[1]]


def own_reason(check: CheckRecord) -> str:
    """Return a check's reason, unless that only joins what it expected and what it observed."""
    expected, observed = (each.partition("\n")[0] for each in (check.expected, check.observed))
    return "" if check.reason == str(Comparison(False, expected, observed)) else check.reason


def curl_line(check: CheckRecord) -> str:
    """Return a check's `curl` line. Without its secrets it stops, as a refusal would look like a fix."""
    return f"(set -u; {check.curl})" if needs_secrets(check) else check.curl


def needs_secrets(check: CheckRecord) -> bool:
    """Return whether a check's `curl` line has a shell variable. A `$` in single quotes, as in GraphQL, is none."""
    return any(part.startswith('"') and "$" in part for part in _QUOTED.findall(check.curl))


def listed(items: Sequence[str], most: int = 3) -> str:
    """Return some items as a sentence lists them, as in `a, b, c and 4 more`."""
    *first, last = [*items[:most], f"{len(items) - most:,} more"] if len(items) > most + 1 else items or [""]
    return f"{', '.join(first)} and {last}" if first else last


def first_lines(items: Sequence[object], most: int, width: int = 300) -> list[str]:
    """Return the first items as indented lines, and a count of those that only `--json` has."""
    more = [f"  ... and {len(items) - most:,} more; --json lists them all"] if len(items) > most else []
    return [*(f"  {one_line(str(item), width)}" for item in items[:most]), *more]


def defuse(text: str) -> str:
    """Return the text so that no CI system takes a line of it for a command."""
    return _LOG_COMMAND.sub(r"\g<0> ", text)
