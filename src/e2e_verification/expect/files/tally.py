"""How many cells offend, and in which rows."""

from dataclasses import dataclass, field

MAX_ROW_NUMBERS = 20


@dataclass(slots=True)
class Tally:
    count: int = 0
    rows: list[int] = field(default_factory=list)  # The first few.

    def add(self, row: int) -> None:
        self.count += 1
        if len(self.rows) < MAX_ROW_NUMBERS and row not in self.rows[-1:]:
            self.rows.append(row)

    def where(self) -> str:
        more = ", ..." if len(self.rows) == MAX_ROW_NUMBERS < self.count else ""
        return f"{'row' if len(self.rows) == 1 else 'rows'} {', '.join(map(str, self.rows))}{more}"
