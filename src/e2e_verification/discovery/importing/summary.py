"""What `import` prints."""

from e2e_verification.documents.models.base import CamelCase
from e2e_verification.reports.wording import counted, defuse, listed, one_line


class LeftOut(CamelCase):
    """The requests that got no probe for one reason."""

    reason: str
    count: int
    description: str
    addresses: list[str] = []


class NotCarried(CamelCase):
    """Something that the file has and the draft lacks."""

    what: str
    probes: list[str] = []


class ImportView(CamelCase):
    """What was read, what was drafted, and what to do next."""

    source: str
    format: str
    requests: int
    output: str
    routes_file: str | None
    role: str
    reads: int
    writes: int
    routes: int
    left_out: list[LeftOut]
    not_carried: list[NotCarried]
    notes: list[str]
    variables: list[str]
    profile_lines: list[str]
    next_commands: list[str]

    def text(self) -> str:
        """Return the summary for a terminal."""
        drafted = f"{counted(self.reads, 'read')} and {counted(self.writes, 'write')}"
        lines = [
            f"Read {counted(self.requests, 'request')} from {self.source}, a {self.format}. Nothing was sent.",
            f"Wrote {self.output}: {drafted} as {self.role}, each REVIEW at best while it has `draft: true`.",
            *([f"Wrote {self.routes_file}: {counted(self.routes, 'route')} for `surfaces`."] if self.routes else []),
        ]
        sections = {
            "Left out": [
                f"{counted(each.count, 'request')} {each.description}{_in_brackets(each.addresses)}"
                for each in self.left_out
            ],
            "Not carried over": [f"{each.what}{_in_brackets(each.probes)}" for each in self.not_carried],
            "Notes": self.notes,
            "Set these variables, in the environment or in an --env-file": self.variables,
            "Put this into the profile": self.profile_lines,
            "Next": self.next_commands,
        }
        for heading, entries in sections.items():
            lines += ["", f"{heading}:", *(f"  {entry}" for entry in entries)] if entries else []
        return defuse("\n".join(one_line(line, 2000) for line in lines))


def _in_brackets(names: list[str]) -> str:
    return f" ({listed(names)})" if names else ""
