"""What a page's request carried, as one value that a matcher can be held against."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from urllib.parse import parse_qsl, urlsplit

from e2e_verification.documents.values import Json
from e2e_verification.expect.observation import PageRequest, read_json


def sent_by(request: PageRequest) -> Json:
    """Its form's fields or its JSON; without a body, the fields of its query. Raises ValueError for any other body."""
    kind = request.sent_type.partition(";")[0].strip().lower()
    if kind == "multipart/form-data":
        return _by_name(_parts(request))
    text = request.sent.decode(errors="replace")
    if text and kind != "application/x-www-form-urlencoded":
        return read_json(text)
    return _by_name(parse_qsl(text or urlsplit(request.url).query, keep_blank_values=True))


def _parts(request: PageRequest) -> Iterator[tuple[str, str]]:
    """A file stands as its name."""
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
