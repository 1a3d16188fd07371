"""Compares an observation with its expectation."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from e2e_verification.documents.models.expectations import Expect
from e2e_verification.documents.models.matchers import Matcher
from e2e_verification.documents.values import Lookup, render_text
from e2e_verification.expect.http import compare_status
from e2e_verification.expect.matchers.matching import match, match_text
from e2e_verification.expect.ndjson import NDJSON_SUFFIXES
from e2e_verification.expect.observation import CannotJudge, Comparison, Observation, ProgramOutput, misses, read_json
from e2e_verification.expect.pages import PAGE_KEYS, judge_page
from e2e_verification.expect.reading import shows_no_loss
from e2e_verification.expect.values import NOTHING, show_raw

_PROGRAM_KEYS = ("exit_code", "stdout", "stderr", "files")


def judge(expect: Expect, seen: Observation, lookup: Lookup, *, max_unpacked_mb: int = 4000) -> list[Comparison]:
    """Return one comparison for each expectation. Bad data gives a failing comparison; only Unresolved is raised."""
    comparisons = [*_answer(expect, seen, lookup)]
    if seen.program is not None:
        comparisons += _program(expect, seen.program, seen.text, lookup)
    else:
        comparisons += _misplaced(expect, _PROGRAM_KEYS, "a command")
    if seen.page is not None:
        comparisons += judge_page(expect, seen.page, lookup)
    else:
        comparisons += _misplaced(expect, PAGE_KEYS, "a page")
    if expect.json_ is not None:
        comparisons += _json(expect.json_, seen, lookup)
    if expect.xml:
        from e2e_verification.expect.xml.matching import judge_xml

        comparisons += judge_xml(expect.xml, seen, lookup)
    if expect.schema_ is not None:
        comparisons.append(_schema(expect, render_text(expect.schema_, lookup), seen))
    comparisons += _assertions(expect.assert_, seen, lookup)
    if expect.file is not None:
        from e2e_verification.expect.files.export import judge_export

        comparisons += judge_export(expect.file, seen, lookup, max_unpacked_mb)
    if seen.cut_short and expect.claims_absence:
        comparisons.append(Comparison(False, "a stream that shows what is absent", seen.cut_short, unproven=True))
    if not is_timed_clearly(expect, lookup, seen):
        timed = {each.expected for each in _timings(expect, seen, lookup)}
        doubt = (
            f"it took between {seen.elapsed_ms} and {seen.elapsed_ms + seen.unwatched_ms} ms, as e2e-verify itself was "
            "busy meanwhile; time it in a step of its own, or with --concurrency 1"
        )
        return [
            Comparison(False, each.expected, doubt, unproven=True) if each.expected in timed else each
            for each in comparisons
        ]
    return comparisons


def is_timed_clearly(expect: Expect, lookup: Lookup, seen: Observation) -> bool:
    """Return whether the verdict is the same, whether or not the target needed the time in which we were busy."""
    if not seen.unwatched_ms or (expect.elapsed_ms is None and not expect.assert_):
        return True
    slowest = replace(seen, elapsed_ms=seen.elapsed_ms + seen.unwatched_ms)
    return bool(misses(_timings(expect, seen, lookup))) == bool(misses(_timings(expect, slowest, lookup)))


def _timings(expect: Expect, seen: Observation, lookup: Lookup) -> Iterator[Comparison]:
    if expect.elapsed_ms is not None:
        yield from match(expect.elapsed_ms, seen.elapsed_ms, lookup, "elapsed_ms")
    yield from _assertions([each for each in expect.assert_ if "elapsed_ms" in each], seen, lookup)


def _assertions(expressions: Iterable[str], seen: Observation, lookup: Lookup) -> Iterator[Comparison]:
    for expression in expressions:
        from e2e_verification.expect.assertions.evaluator import judge_assertion

        yield judge_assertion(expression, seen, lookup)


def _answer(expect: Expect, seen: Observation, lookup: Lookup) -> Iterator[Comparison]:
    if expect.status is not None or seen.status is not None:
        yield compare_status(["2xx"] if expect.status is None else expect.status, seen.status, lookup)
    for written, matcher in expect.headers.items():
        name = render_text(written, lookup)
        yield from match_text(matcher, seen.headers.get(name.lower()), lookup, f"header {name}", name=name)
    if expect.text is not None:
        yield from match_text(expect.text, seen.text, lookup, "text", raw=True, lossless=seen.lossless)
    if expect.elapsed_ms is not None:
        yield from match(expect.elapsed_ms, seen.elapsed_ms, lookup, "elapsed_ms")


def _misplaced(expect: Expect, keys: tuple[str, ...], owner: str) -> list[Comparison]:
    # An expectation that has nothing to look at fails; it is never passed over.
    written = expect.model_fields_set
    if written.isdisjoint(keys):
        return []
    stray = [key for key in keys if key in written and getattr(expect, key)]
    return [Comparison(False, f"`{key}` of {owner}", f"what was observed is not {owner}") for key in stray]


def _program(expect: Expect, program: ProgramOutput, stdout: str, lookup: Lookup) -> Iterator[Comparison]:
    if expect.exit_code is None:
        yield Comparison(program.exit_code == 0, "exit code equals 0", f"exit code: {program.exit_code}")
    else:
        yield from match(expect.exit_code, program.exit_code, lookup, "exit code")
    if expect.stdout is not None:
        yield from match_text(expect.stdout, stdout, lookup, "stdout", raw=True, lossless=shows_no_loss(stdout))
    if expect.stderr is not None:
        stderr = program.stderr
        yield from match_text(expect.stderr, stderr, lookup, "stderr", raw=True, lossless=shows_no_loss(stderr))
    for written, matcher in expect.files.items():
        name = render_text(written, lookup)
        yield from _output_file(matcher, name, program.files.get(name, program.files.get(written)), lookup)


def _output_file(matcher: Matcher, name: str, text: str | None, lookup: Lookup) -> list[Comparison]:
    lossless = shows_no_loss(text or "")
    if not matcher.paths:
        return match_text(matcher, text, lookup, f"file {name}", raw=True, lossless=lossless)
    if text is None:
        return [Comparison(False, f"file {name} exists", f"file {name}: missing")]
    try:
        document = read_json(text, lines=name.endswith(NDJSON_SUFFIXES))
    except ValueError as error:
        return [Comparison(False, f"file {name} is JSON", _not_json(text, error))]
    return match(matcher, document, lookup, f"file {name} $", lossless=lossless)


def _json(matcher: Matcher, seen: Observation, lookup: Lookup) -> list[Comparison]:
    try:
        document = seen.json
    except ValueError as error:
        # Not even `exists: false` holds: an error page lacks every field.
        observed = _not_json(seen.text, error)
        return [Comparison(False, part.expected, observed, part.quoted) for part in match(matcher, NOTHING, lookup)]
    return match(matcher, document, lookup, lossless=seen.lossless)


def _schema(expect: Expect, name: str, seen: Observation) -> Comparison:
    from e2e_verification.expect.schemas import compare_with_schema

    expected = f"JSON fits the schema {name}"
    try:
        document = seen.json
    except ValueError as error:
        return Comparison(False, expected, _not_json(seen.text, error))
    try:
        return compare_with_schema(expect.source.locate(name), document, expected)
    except CannotJudge as reason:
        return Comparison(False, expected, str(reason))


def _not_json(text: str, error: ValueError) -> str:
    return f"not JSON ({error}): {show_raw(text)}" if text.strip() else "no JSON, as the text is empty"
