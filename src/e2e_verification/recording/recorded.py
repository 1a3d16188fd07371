"""What a person did in a page, what the page showed after each step, and what it sent."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from e2e_verification.documents.risk import Risk
from e2e_verification.drivers.browser.visit import Exchange, Intercept

_GOES_ON_IN_A_FIELD = ("fill", "select", "press")


@dataclass(frozen=True)
class PageShown:
    """What a page showed at one moment."""

    url: str
    text: str = ""
    values: tuple[str, ...] = ()  # Of its fields.
    headings: tuple[str, ...] = ()

    def shows(self, text: str) -> bool:
        """Return whether the text is on the page or in one of its fields."""
        return any(text in each for each in (self.text, *self.values))


@dataclass(eq=False)
class RecordedStep:
    """One thing that a person did. Its verb is that of a page step, or `open` for the first page."""

    verb: str
    after: PageShown  # Just before the next step.
    value: str | list[str] = ""
    element: str = ""  # The same for each step on one element.
    selectors: list[str] = field(default_factory=list)  # The best first.
    to: list[str] = field(default_factory=list)
    frame: list[str] = field(default_factory=list)
    is_field: bool = False  # The element takes text.
    is_secret: bool = False
    input_type: str = ""  # Empty for a field that takes only some texts.
    labels: list[str] = field(default_factory=list)
    exchanges: list[Exchange] = field(default_factory=list)  # From this step until the next.
    dialogs: list[str] = field(default_factory=list)  # How each was answered.
    downloads: bool = False

    @property
    def text(self) -> str:
        """What it typed."""
        return self.value if self.verb == "fill" and isinstance(self.value, str) else ""

    @property
    def writes(self) -> list[Exchange]:
        return [each for each in self.exchanges if each.ticket]

    @property
    def risks(self) -> set[Risk]:
        return {each.ticket.risk for each in self.exchanges if each.ticket}

    @property
    def has_an_effect(self) -> bool:
        """Whether it wrote, tried to write, or gave a file."""
        return self.downloads or any(each.ticket or each.mocked for each in self.exchanges)


@dataclass
class Recording:
    """All that a person did, in order."""

    steps: list[RecordedStep]
    mocks: dict[int, Intercept] = field(default_factory=dict)  # By the id of the exchange that each answered.
    remarks: list[str] = field(default_factory=list)  # What could not be recorded.

    @property
    def exchanges(self) -> Iterator[Exchange]:
        return (exchange for step in self.steps for exchange in step.exchanges)

    def add(self, step: RecordedStep) -> None:
        """Add a step, in place of those before it that only led up to it."""
        while (last := self.steps[-1]).verb != "open" and _leads_up_to(last, step):
            step.exchanges[:0] = self.steps.pop().exchanges
        self.steps.append(step)

    def correct(self, verb: str, to: list[str]) -> None:
        """Turn the last click into what it has turned out to be; without a verb, take it out."""
        last = self.steps[-1]
        if last.verb != "click":
            return
        if verb == "dblclick" and self.steps[-2].verb == "click" and not self.steps[-2].dialogs:
            self.steps[-2].exchanges += self.steps.pop().exchanges
            self.steps[-1].verb = verb
        elif verb:
            last.verb, last.to = verb, to
        elif not last.has_an_effect:
            self.steps[-2].exchanges += self.steps.pop().exchanges


def _leads_up_to(earlier: RecordedStep, later: RecordedStep) -> bool:
    if earlier.dialogs or earlier.downloads:
        return False
    if earlier.verb == later.verb and later.verb in ("fill", "select"):
        return earlier.element == later.element
    if earlier.has_an_effect:
        return False
    if earlier.verb == "press" and earlier.value in ("Tab", "Shift+Tab"):
        return later.verb in _GOES_ON_IN_A_FIELD and bool(later.selectors)
    return earlier.verb == "click" and earlier.is_field and later.verb == "fill" and bool(later.input_type)
