"""The expectations that only a page can meet."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from urllib.parse import parse_qsl, unquote, urlsplit

from e2e_verification.documents.models.expectations import ElementExpect, Expect, RequestExpect
from e2e_verification.documents.models.matchers import Matcher
from e2e_verification.documents.values import Json, Lookup, render, render_text
from e2e_verification.expect.http import ends_at, path_matches, spelled_statuses, status_matches
from e2e_verification.expect.matchers.matching import match, match_text
from e2e_verification.expect.observation import (
    CannotJudge,
    Comparison,
    Element,
    PageRequest,
    PageState,
    Quoted,
    misses,
    read_json,
)
from e2e_verification.expect.patterns import Pattern
from e2e_verification.expect.values import NOTHING, is_number, listed

PAGE_KEYS = ("path", "title", "visible", "hidden", "elements", "requests", "response_url_regex", "console_errors")


def judge_page(expect: Expect, page: PageState, lookup: Lookup) -> Iterator[Comparison]:
    """Yield a comparison for each expectation that is about a page."""
    if expect.path is not None:
        wanted = render_text(expect.path, lookup)
        yield Comparison(ends_at(page.path, wanted), f"page ends at {wanted}", f"page ended at {page.path or '/'}")
    if expect.title is not None:
        yield from match_text(expect.title, page.title, lookup, "title")
    for selector in expect.visible:
        yield _visibility(render_text(selector, lookup), page.elements.get(selector), wanted=True)
    for selector in expect.hidden:
        yield _visibility(render_text(selector, lookup), page.elements.get(selector), wanted=False)
    for selector, state in expect.elements.items():
        yield from _element(render_text(selector, lookup), state, page.elements.get(selector), lookup)
    for request in expect.requests:
        yield _request(request, page, lookup)
    if expect.response_url_regex is not None:
        yield _response_url(expect.response_url_regex, page, lookup)
    if expect.console_errors is not None:
        yield from match(_on_errors(expect.console_errors, lookup), [*page.console_errors], lookup, "console errors")


def _visibility(name: str, element: Element | None, *, wanted: bool) -> Comparison:
    expected = f"{name} is {'visible' if wanted else 'hidden'}"
    if element is None:
        return Comparison(False, expected, f"{name} was not looked for")
    state = "is visible" if element.visible else "is hidden" if element.count else "is not on the page"
    return Comparison(element.visible == wanted, expected, f"{name} {state}")


def _element(name: str, wanted: ElementExpect, element: Element | None, lookup: Lookup) -> Iterator[Comparison]:
    if element is None:
        yield Comparison(False, f"{name} can be examined", f"{name} was not looked for")
        return
    there = element.count > 0
    if wanted.count is not None:
        yield from match(wanted.count, element.count, lookup, f"count of {name}")
    if wanted.text is not None:
        yield from match_text(wanted.text, element.text if there else None, lookup, f"text of {name}")
    if wanted.value is not None:
        yield from match_text(wanted.value, element.value if there else None, lookup, f"value of {name}", name=name)
    if wanted.enabled is not None:
        states = {True: "is enabled", False: "is disabled", None: "is not on the page"}
        enabled = element.enabled if there else None
        yield Comparison(enabled == wanted.enabled, f"{name} {states[wanted.enabled]}", f"{name} {states[enabled]}")
    if wanted.checked is not None:
        states = {True: "is checked", False: "is not checked", None: "is neither checked nor unchecked"}
        observed = states[element.checked] if there else "is not on the page"
        yield Comparison(element.checked == wanted.checked, f"{name} {states[wanted.checked]}", f"{name} {observed}")
    if wanted.attributes and not there:  # Or a mistyped selector would prove that an attribute is absent.
        yield Comparison(False, f"the attributes of {name} can be examined", f"{name} is not on the page")
    for attribute, matcher in wanted.attributes.items() if there else ():
        value = element.attributes.get(render_text(attribute, lookup).lower())
        yield from match_text(matcher, value, lookup, f"{attribute} of {name}", name=f"{name} {attribute}")


def unmatched_selectors(expect: Expect, page: PageState, lookup: Lookup) -> list[str]:
    """Return the selectors, with their substitutions made, that must match something and match nothing."""
    absent = {selector: element for selector, element in page.elements.items() if not element.count}
    unmatched = [selector for selector in expect.visible if selector in absent]
    for selector, state in expect.elements.items():
        if selector in absent and misses(_element(selector, state, absent[selector], lookup)):
            unmatched.append(selector)
    return [render_text(selector, lookup) for selector in dict.fromkeys(unmatched)]


def _request(wanted: RequestExpect, page: PageState, lookup: Lookup) -> Comparison:
    """Return a comparison that holds if one of the page's requests fits in every respect."""
    expected = f"page requests {render_text(wanted.subject, lookup)}"
    if wanted.status:
        expected += f" with status {' or '.join(spelled_statuses(wanted.status, lookup))}"
    quoted: list[Quoted] = []
    for matcher, subject in ((wanted.json_, "$"), (wanted.sent, "sent")):
        if matcher is not None:
            parts = match(matcher, NOTHING, lookup, subject)
            expected += " where " + " and ".join(part.expected for part in parts)
            quoted += [each for part in parts for each in part.quoted]
    faults = []
    for request in page.requests:
        if is_about(wanted, request, lookup):
            miss = next((each for each in _compare_request(wanted, request, lookup) if not each.holds), None)
            if miss is None:
                return Comparison(True, expected, "", quoted)
            faults.append(f"{_subject_of(request)} gave {miss.observed}")
            quoted += miss.quoted
    return Comparison(False, expected, listed(faults) if faults else f"no such request; {_requested(page)}", quoted)


def is_about(wanted: RequestExpect, request: PageRequest, lookup: Lookup) -> bool:
    """Return whether a request has the method, the path and the operation that an entry of `requests` names."""
    return (
        wanted.method in (None, request.method.upper())
        and path_matches(unquote(render_text(wanted.path, lookup)), unquote(_path_of(request)))
        and (wanted.operation is None or render_text(wanted.operation, lookup) in request.operations)
    )


def _compare_request(wanted: RequestExpect, request: PageRequest, lookup: Lookup) -> Iterator[Comparison]:
    if wanted.status and not status_matches(wanted.status, request.status, lookup):
        yield Comparison(False, "", "no answer" if request.status is None else f"status {request.status}")
    try:
        if wanted.sent is not None:
            yield from match(wanted.sent, sent_by(request), lookup, "sent")
    except ValueError:
        yield Comparison(False, "", "a body that is neither JSON nor a form")
    try:
        if wanted.json_ is not None:
            yield from match(wanted.json_, read_json(request.body), lookup)
    except ValueError:
        yield Comparison(False, "", "an answer that is not JSON")


def _response_url(written: str, page: PageState, lookup: Lookup) -> Comparison:
    expected = f"the URL of a response matches /{render_text(written, lookup)}/"
    try:
        pattern = Pattern.written(written, lookup)
        holds = any(pattern.found_in(request.url) for request in page.requests if request.status is not None)
    except CannotJudge as reason:
        return Comparison(False, expected, str(reason))
    return Comparison(holds, expected, "" if holds else f"none does; {_requested(page)}")


def _path_of(request: PageRequest) -> str:
    return urlsplit(request.url).path or "/"


def _subject_of(request: PageRequest) -> str:
    return f"{request.method} {_path_of(request)} {' '.join(request.operations)}".rstrip()


def _requested(page: PageState) -> str:
    newest_first = dict.fromkeys(_subject_of(request) for request in reversed(page.requests))
    return f"the page requested {listed([*newest_first], separator=', ') or 'nothing'}"


def _on_errors(matcher: Matcher, lookup: Lookup) -> Matcher:
    # A number, or bounds on one, can only mean how many errors there are.
    keys = matcher.model_fields_set
    counts = is_number(render(matcher.equals, lookup)) or (keys and keys <= {"lt", "lte", "gt", "gte", "between"})
    return Matcher.model_construct(length=matcher) if counts else matcher


def sent_by(request: PageRequest) -> Json:
    """Return a request's form fields or JSON, or else its query's fields. Raises ValueError for any other body."""
    kind = request.sent_type.partition(";")[0].strip().lower()
    if kind == "multipart/form-data":
        return _by_name(_parts(request))
    text = request.sent.decode(errors="replace")
    if text and kind != "application/x-www-form-urlencoded":
        return read_json(text)
    return _by_name(parse_qsl(text or urlsplit(request.url).query, keep_blank_values=True))


def _parts(request: PageRequest) -> Iterator[tuple[str, str]]:
    # A file stands as its name.
    from email import message_from_string, policy

    message = f"Content-Type: {request.sent_type}\r\n\r\n{request.sent.decode(errors='replace')}"
    for part in message_from_string(message, policy=policy.HTTP).iter_parts():
        name = str(part.get_param("name", "", "content-disposition"))
        yield name, part.get_filename() or str(part.get_payload())


def _by_name(fields: Iterable[tuple[str, str]]) -> Json:
    grouped: dict[str, list[Json]] = defaultdict(list)
    for name, value in fields:
        grouped[name].append(value)
    return {name: values[0] if len(values) == 1 else values for name, values in grouped.items()}
