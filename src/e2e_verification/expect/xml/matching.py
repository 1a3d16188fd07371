"""`expect.xml`: matchers applied to what each XPath selects."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from e2e_verification.documents.models.matchers import Matcher
from e2e_verification.documents.values import Json, Lookup, render, render_text
from e2e_verification.expect.jsonpath import Matches
from e2e_verification.expect.matchers.matching import LIST_MATCHERS, match_text
from e2e_verification.expect.observation import CannotJudge, Comparison, Observation, Unproven
from e2e_verification.expect.values import NOTHING, Found, is_number, read_number
from e2e_verification.expect.xml.document import XmlDocument


def judge_xml(wanted: Mapping[str, Matcher], seen: Observation, lookup: Lookup) -> Iterator[Comparison]:
    """Yield a comparison for each matcher of each path. None holds of a text that is not XML."""
    try:
        document = XmlDocument(seen)
    except CannotJudge as reason:
        yield Comparison(False, "XML", str(reason))
        return
    for path, matcher in wanted.items():
        name = render_text(path, lookup)
        try:
            found = document.select(path, lookup)
        except CannotJudge as reason:
            yield Comparison(False, f"{name} can be compared", str(reason))
            continue
        for key in sorted(matcher.model_fields_set):
            part = Matcher.model_construct(**{key: getattr(matcher, key)})
            # A condition in the path may have missed a text that has lost characters.
            in_doubt = not seen.lossless and "[" in path and (part.claims_absence or "not(" in path.replace(" ", ""))
            for each in match_text(*_applied_to(found, part, lookup), lookup, name, name=name, lossless=seen.lossless):
                if not each.holds:
                    yield replace(each, quoted=[*each.quoted, *document.quoted(path, lookup)])
                else:
                    yield Comparison(False, each.expected, str(Unproven()), unproven=True) if in_doubt else each


def _applied_to(texts: Found, matcher: Matcher, lookup: Lookup) -> tuple[Matcher, Found]:
    """Return what is compared. XML does not tell one value from a list of one, so the matcher says which is meant."""
    if texts in ("", []) and matcher.not_:  # A mistyped path must not pass.
        return matcher, NOTHING
    if not isinstance(texts, list):
        return matcher, texts
    if _is_about_a_list(matcher, lookup):
        return matcher, Matches(_as_compared(texts, matcher, lookup))
    if len(texts) < 2:
        return matcher, texts[0] if texts else NOTHING
    if "contains" in matcher.model_fields_set:
        return Matcher.model_construct(any=matcher), texts
    return Matcher.model_construct(each=matcher), texts


def _is_about_a_list(matcher: Matcher, lookup: Lookup) -> bool:
    keys = matcher.model_fields_set
    if "length" in keys or not keys.isdisjoint(LIST_MATCHERS) or isinstance(render(matcher.equals, lookup), list):
        return True
    return matcher.not_ is not None and _is_about_a_list(matcher.not_, lookup)


def _as_compared(texts: list[Json], matcher: Matcher, lookup: Lookup) -> list[Json]:
    """Return numbers for texts that spell them, where the list is ordered or compared with numbers."""
    if matcher.not_:
        return _as_compared(texts, matcher.not_, lookup)
    operand = render(matcher.equals or matcher.same_items, lookup)
    if not (matcher.sorted or (isinstance(operand, list) and any(map(is_number, operand)))):
        return texts
    return [text if (number := read_number(str(text))) is None else number for text in texts]
