"""What `discover` prints about the resources that it drafted."""

from collections.abc import Iterator

from e2e_verification.documents.models.base import CamelCase
from e2e_verification.reports.wording import counted

WORKFLOW_STEP = (
    "{id: resources, harness: scenarios, risk: write, approval: test-data, also: {destructive: test-data}, "
    "args: {tags: [resource]}}"
)


class ResourcesView(CamelCase):
    """The resources of a discovery, by id, and the writes that got none, by reason."""

    added: list[str] = []
    as_comments: list[str] = []
    known: int = 0
    left_out: dict[str, list[str]] = {}
    workflow_step: str = WORKFLOW_STEP

    @property
    def has_any(self) -> bool:
        return bool(self.added or self.as_comments)

    def lines(self, output: str) -> Iterator[str]:
        """Yield what was added, and how to run it."""
        if not self.has_any:
            return
        added = f": {', '.join(self.added)}" if self.added else ""
        more = f"; {len(self.as_comments):,} more are there as comments" if self.as_comments else ""
        yield f"Added {counted(len(self.added), 'resource')} to {output}{added}{more}."
        yield "They write and delete, so none was tried. This workflow step runs them, with --approve test-data:"
        yield f"  - {self.workflow_step}"
