"""What is private, and where and how far a leak scan looks for it."""

from collections.abc import Iterator

from e2e_verification.documents.models.action_kinds import Sought
from e2e_verification.documents.models.actions import Action
from e2e_verification.documents.models.base import Fault, Located, Model
from e2e_verification.documents.models.fields import Flag, Positive, Text, Texts, missing_file

PRIVATE_ROW = "private/"  # Before an entry's id, the id of its rows.


class Private(Sought):
    """A text that only some roles may see, in any answer."""

    id: Text
    """The name in reports and in `known`, after `private/`."""
    seen_at: Action | None = None
    """A read at which an allowed role sees it. That shows that the text is real."""
    draft: Flag = False
    """Nobody has reviewed this generated entry yet, so it gives REVIEW, whether or not the text is found."""

    def faults(self) -> Iterator[Fault]:
        yield from super().faults()
        read = self.seen_at
        if read is None:
            return
        if read.path is None and read.route is None:
            yield Fault("needs `path`, `graphql` or `route`", "seen_at")
        elif read.role not in self.allow and (read.role or not self.allow):
            yield Fault("must be read by a role in `allow`", "seen_at", "role")


class Surfaces(Located):
    """Files that list an application's addresses."""

    routes: Texts = []
    """A file with one path from the root of the site on each line, such as /pages/{page_id}/history/."""
    har: Texts = []
    """A browser's recording. Only its addresses and its GraphQL queries are used, and never its credentials."""

    def faults(self) -> Iterator[Fault]:
        for key in ("routes", "har"):
            for name in getattr(self, key):
                yield from missing_file(self.source, name, key)


class ScanLimits(Model):
    """The limits of one leak scan. A scan that is stopped by its time or by `max_pages` is REVIEW."""

    max_seconds: Positive = 1800
    """Stop the scan after this time."""
    max_pages: Positive = 5000
    """The most pages to crawl."""
    max_depth: Positive = 6
    """The most links to follow in a row."""
    max_list_pages: Positive = 50
    """The most pages of one list to read."""
