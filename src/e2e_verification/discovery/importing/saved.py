"""The requests of a file, in one form for all the tools that save them."""

from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias
from urllib.parse import SplitResult, urlsplit

Pairs: TypeAlias = list[tuple[str, str]]
MOST_REQUESTS = 50_000


class SavedUpload(NamedTuple):
    """A file in a form. Its content is never read."""

    field: str
    name: str
    content_type: str = ""


@dataclass
class SavedRequest:
    """One request. Its texts may hold pending names, and they still hold the credentials."""

    method: str
    url: str
    headers: Pairs = field(default_factory=list)
    body: str = ""
    fields: Pairs = field(default_factory=list)  # Of a form that the file has field by field, in place of `body`.
    uploads: list[SavedUpload] = field(default_factory=list)
    title: str = ""
    statuses: list[int] = field(default_factory=list)  # What it got, or must get.
    answer_type: str = ""  # The media type of its answer.
    purpose: str = ""  # What a browser wanted it for, such as `document` or `image`.
    is_recorded: bool = False  # It is one of all that a browser sent, and nobody chose it.
    follows_redirects: bool = False
    is_anonymous: bool = False  # The file says that it is sent without the credentials of the others.
    object_names: list[str] = field(default_factory=list)  # Segments of its path that are known to name an object.
    credential_headers: list[str] = field(default_factory=list)  # In lower case: those that the file calls so.
    lost: list[str] = field(default_factory=list)  # What it has that no probe will have.

    def header(self, name: str) -> str:
        """Return the value of a header, whose name is given in lower case."""
        return next((value for key, value in self.headers if key.lower() == name), "")

    def default_header(self, name: str, value: str) -> None:
        """Add a header unless the request has it."""
        if not self.header(name.lower()):
            self.headers.append((name, value))

    @property
    def parts(self) -> SplitResult:
        """The parts of its URL. All are empty if it has none that can be read."""
        try:
            return urlsplit(self.url)
        except ValueError:
            return urlsplit("")

    @property
    def is_from_a_browser(self) -> bool:
        return self.is_recorded or self.header("user-agent").startswith("Mozilla/") or bool(self.header("sec-ch-ua"))

    @property
    def is_a_page(self) -> bool:
        purpose = self.purpose or self.header("sec-fetch-dest")
        return purpose == "document" or (not purpose and self.header("accept").startswith("text/html"))


@dataclass
class SavedFile:
    """All that a file says."""

    kind: str  # In words, such as `HAR file`.
    requests: list[SavedRequest]
    name: str = ""
    secrets: list[str] = field(default_factory=list)  # Values that are known to be secret, wherever they stand.
    cookies: list[str] = field(default_factory=list)  # Those that the answers set, as `name=value`.
    lost: list[str] = field(default_factory=list)


def with_scheme(url: str) -> str:
    """Return an address with `http://` before it if it has no scheme, as curl and Postman do."""
    url = url.strip()
    return url if not url or "://" in url.partition("?")[0] else f"http://{url}"
