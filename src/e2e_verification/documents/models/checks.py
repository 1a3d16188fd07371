"""Checks, their cleanup, access rows and scenarios."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple, TypeAlias

from pydantic import Field, WithJsonSchema

from e2e_verification.documents.jsonpath import path_fault
from e2e_verification.documents.models.action_kinds import PAGE
from e2e_verification.documents.models.actions import Action
from e2e_verification.documents.models.base import Fault, Located, Model, ValidationContext, Value
from e2e_verification.documents.models.expectations import Capture, CheckStep, Expect
from e2e_verification.documents.models.fields import Flag, JsonPath, Seconds, Statuses, Text, Texts
from e2e_verification.documents.models.matchers import Matcher
from e2e_verification.documents.values import Json, as_text, names_in

REFUSAL_CODES = ("FORBIDDEN", "UNAUTHENTICATED", "UNAUTHORIZED")
CANARY = "canary."  # In a resource, ${canary.NAME} is a text of its own that holds the marker.
_SHORT_STEP = {"selector", "action", "value"}
_BESIDE_ACCESS = {"id", "title", "tags", "for_each", "continue", "access"}

# A file's name is replaced by its rows before this is validated.
Entries: TypeAlias = Annotated[
    list[dict[str, Value]],
    WithJsonSchema({"anyOf": [{"type": "array", "items": {"type": "object"}}, {"type": "string"}]}),
]


class Find(Action):
    """A read that locates what a write made, by its marker."""

    items: JsonPath = "$[*]"
    """The JSONPath of the candidates in the answer."""
    match: dict[str, Value]
    """By JSONPath within an item: the value that it must equal. One of the values must use ${marker}."""
    next: JsonPath | None = None
    """The JSONPath of the next page's URL, where no Link header gives it."""
    settle_seconds: Seconds | None = None
    """How long after the request's deadline a write is sure to show. Without it, finding nothing proves nothing."""

    def faults(self) -> Iterator[Fault]:
        yield from super().faults()
        if self.route is not None or self.do or self.stub is not None:
            yield Fault("`find` reads JSON: give it path, graphql, command or read")
        if self.graphql and self.next:
            yield Fault("follows a URL, which GraphQL has not; narrow the query to ${marker} instead", "next")
        for path in self.match:
            if fault := path_fault(path):
                yield Fault(f"not a JSONPath such as $.note: {fault}", "match", path)
        if not any(name == "marker" or name.startswith(CANARY) for name in names_in(list(self.match.values()))):
            yield Fault("must use ${marker}, or cleanup could remove what someone else made", "match")


class Cleanup(Located):
    """How a write is undone: `remove` with `verify`, or `covered_by`, or `none`."""

    find: Find | None = None
    """Locates what the write made, when its answer was lost or another process cleans up."""
    owned: Action | None = None
    """A read that must hold just before `remove`."""
    remove: Action | None = None
    """The action that undoes the write."""
    verify: Action | None = None
    """A read that describes the clean state."""
    covered_by: Text | None = None
    """The earlier step whose cleanup undoes this write too, or FIXTURE/STEP for one of a fixture."""
    none: Text | None = None
    """Why nothing is undone. The scenario is then at best REVIEW."""

    @property
    def parts(self) -> dict[str, Action]:
        parts = {"find": self.find, "owned": self.owned, "remove": self.remove, "verify": self.verify}
        return {key: action for key, action in parts.items() if action is not None}

    def faults(self) -> Iterator[Fault]:
        written = self.written()
        alone = next((key for key in ("none", "covered_by") if key in written), None)
        if alone:
            for key in sorted(written - {alone}):
                yield Fault(f"does not go with `{alone}`", key)
        elif self.remove is None:
            yield Fault("needs `remove` with `verify`, or `covered_by: STEP`, or `none: REASON`")
        elif self.verify is None:
            yield Fault("`remove` needs `verify`, a read that describes the clean state")


class Unchanged(Action):
    """A read of what a write would change. It is made before each try and after it, with `until` for that long."""

    select: Capture | None = None
    """The part of the answer to compare, written like a capture; by default the whole answer."""

    @property
    def compares_a_part(self) -> bool:
        return self.select is not None

    def faults(self) -> Iterator[Fault]:
        yield from super().faults()
        if self.capture:
            yield Fault("does not apply to `unchanged`; name the value to compare with `select`", "capture")
        usable = self.kind.capture_keys.split()
        for key in self.select.written() - {"secret", "may_be_empty", *usable} if self.select else ():
            yield Fault(f"`{key}` cannot be taken from {self.kind.noun}; use {' or '.join(usable)}", "select")


class FieldsUnchanged(Unchanged):
    """A resource's `read` as `unchanged`. It compares what a write is about, in JSON and in a page alike."""

    fields: list[str] = []  # By name, at any depth or in a form.
    values: list[Value] = []  # What is sent for them, for a page that shows them as text and in no form.
    texts: list[Value] = []  # Whether the answer shows each.
    gone: Expect | None = None  # Whether it holds.

    @property
    def compares_a_part(self) -> bool:
        return True


class ResourcePart(NamedTuple):
    """Which part of a resource a check was expanded from."""

    resource: str
    action: str
    field: str = ""  # Of a write that may succeed, as long as this field stays as it is.
    tried: Json = None  # The value that is sent for it.
    goes_on_after_a_leak: bool = False
    shows_the_marker: bool = False  # Of a `create`: the read of what it made must, or that is another object.


class Denied(Model):
    """What a refusal looks like."""

    status: Statuses = Field(default_factory=lambda: list[int | str]((401, 403, 404)))
    """The statuses of a refusal."""
    redirect: Texts = []
    """Paths that a refused role is sent to."""
    text: Texts = []
    """Texts that show a refusal."""
    json_: Matcher | None = Field(default=None, alias="json")
    """A matcher for the JSON body of a refusal."""
    codes: Texts = Field(default_factory=lambda: list(REFUSAL_CODES))
    """The codes of the GraphQL errors that refuse."""

    def overlaid_by(self, own: "Denied | None") -> "Denied":
        """Return it with the keys that one request writes for itself."""
        return self.model_copy(update={key: getattr(own, key) for key in own.model_fields_set}) if own else self


class Gone(Expect):
    """What a read of a deleted object gets: a refusal, or nothing."""

    denied: Denied | None = None  # That read's own.

    @property
    def claims_absence(self) -> bool:
        return True


if TYPE_CHECKING:
    PartOf: TypeAlias = ResourcePart | None
else:
    PartOf = Any  # Only loading sets it, so there is nothing to validate.


class Labelled(Action):
    """An action with a name, which can be selected and repeated."""

    internal = Action.internal | {"part_of"}
    part_of: PartOf = Field(default=None, exclude=True, repr=False)

    id: str = ""
    """The name in reports, `--only` and `known`."""
    title: str = ""
    """What is checked, in words."""
    tags: Texts = []
    """Labels that a workflow step can select by."""
    for_each: Entries = []
    """Run once for each mapping, with its keys as ${names}; or for each row of a CSV or XLSX file."""
    cleanup: Cleanup | None = None
    """How this write is undone. A write without it is never sent, unless it must be refused."""
    unchanged: Unchanged | None = None
    """For a write that must be refused: a read whose answer must be the same before and after it."""

    @classmethod
    def with_files(cls, written: dict[str, Any], context: ValidationContext) -> dict[str, Any]:
        return context.data_files.with_entries(super().with_files(written, context), context.place)

    def names(self) -> set[str]:
        """Return every `${name}` that it refers to, but for those within the entries of `for_each`.

        Each entry makes a task of its own, and there may be thousands.
        """
        return set(names_in([getattr(self, key) for key in self.model_fields_set - {"for_each"}]))

    @property
    def captured(self) -> set[str]:
        """The names that later steps get from it: its own captures, and those of its cleanup's `find`."""
        return {*self.capture, *(self.cleanup.find.capture if self.cleanup and self.cleanup.find else ())}

    @property
    def further_actions(self) -> dict[str, Action]:
        """The actions beside its own, by their keys: `unchanged`, and the parts of `cleanup`."""
        parts = self.cleanup.parts if self.cleanup else {}
        return {"unchanged": self.unchanged, **parts} if self.unchanged else parts

    def faults(self) -> Iterator[Fault]:
        yield from super().faults()
        yield from _repetition_faults(self)


class AccessRow(Labelled):
    """A request, page or control, tried as every role."""

    allow: Texts = []
    """The roles that must get through. Every other role must be refused."""
    skip: Texts = []
    """Roles that are not tried."""
    undecided: Texts = []
    """Roles of which nobody has decided yet whether they may get through. Their cells are REVIEW."""
    confirm: Text | None = None
    """For a write: the allowed role that sends the same request last, to show that the request is good."""
    control: Text | None = None
    """The selector of a control on the page at `route`. A role gets through when it is visible."""
    proof: Text | None = None
    """Text that only the allowed roles may get."""
    denied: Denied | None = None
    """What a refusal of this row looks like, in place of the profile's `denied`."""
    denied_only: Flag = False
    """Try only the roles that must be refused."""
    draft: Flag = False
    """Nobody has reviewed this generated row yet, so it gives REVIEW in place of PASS."""

    @property
    def subject(self) -> str:
        return f"{super().subject} {self.control}" if self.control else super().subject

    @property
    def control_role(self) -> str | None:
        """The role of those parts of `unchanged` and `cleanup` that name none."""
        return self.confirm or next(iter(self.allow), None)

    def denied_in(self, shared: Denied) -> Denied:
        """Return what a refusal of this row looks like: the profile's `denied`, with the row's own keys over it."""
        return shared.overlaid_by(self.denied)

    def faults(self) -> Iterator[Fault]:
        if self.path is None and self.route is None:
            yield Fault("an access row needs `path`, `graphql` or `route`")
            return
        yield from super().faults()
        for key in sorted(self.written() & {"role", "until"}):
            yield Fault("does not apply to an access row, which is tried once as every role", key)
        if self.expect.refused:
            yield Fault("does not apply to an access row, where `allow` says who is refused", "expect", "refused")
        if self.capture and self.cleanup is None:
            yield Fault("serves only the `cleanup` of an access row, and this row has none", "capture")
        if self.confirm and self.confirm not in self.allow:
            yield Fault(f"'{self.confirm}' must get through, so it must be in `allow`", "confirm")
        if self.confirm and self.denied_only:
            yield Fault("tries an allowed role, and `denied_only` tries none; keep one of them", "confirm")
        if self.control and self.route is None:
            yield Fault("a control lies on a page, so it needs `route`", "control")
        if "allow" not in self.model_fields_set and not self.denied_only:
            yield Fault("needs `allow`, the roles that must get through ([] for none)")
        for key, other in (("skip", "allow"), ("undecided", "allow"), ("undecided", "skip")):
            for role in sorted(set(getattr(self, key)) & set(getattr(self, other))):
                yield Fault(f"'{role}' is also in `{other}`; keep one of them", key)
        if self.proof and self._sends(self.proof):
            yield Fault("is part of the request, so a refusal may echo it; choose text that only the data has", "proof")

    def _sends(self, text: str) -> bool:
        from urllib.parse import unquote_plus

        address = self.path or self.route or ""
        typed = [step.value for step in self.do]
        parts: list[Value] = [address, unquote_plus(address), self.text, *typed]
        parts += [self.query, self.headers, self.variables, self.fields_sent]
        return any(text in as_text(part) for part in parts if part)


class Check(Labelled):
    """A role, one action and an expectation."""

    roles: Texts = []
    """Run once as each of these roles, in place of `role`."""
    continue_: Flag = Field(default=False, alias="continue")
    """Go on with the scenario even if this read does not pass."""
    renew: Flag | None = None
    """In a scenario: `false` keeps the role's session even if it is dead, to show that it is."""
    access: list[AccessRow] = []
    """In a scenario, in place of an action: rows to try as every role."""
    selector: Text | None = None
    """Short for one step of `do`: the element to act on."""
    action: Literal["click", "check", "fill", "select", "press"] | None = None
    """What to do with `selector`; by default click."""
    value: str | None = None
    """What `action` fills in or selects, or the key that it presses."""
    draft: Flag = False
    """Nobody has reviewed this generated check yet, so it gives REVIEW in place of PASS."""

    @property
    def is_about_a_session(self) -> bool:
        """Whether it makes, ends or keeps a session, which its scenario must then have to itself."""
        return bool(self.login or self.logout or self.renew is False)

    def normalise(self) -> None:
        super().normalise()
        if self.selector is None or self.do or self.kind is not PAGE:
            return
        if self.action == "press" and self.value:
            step = {"press": self.value, "on": self.selector}
        elif self.action in ("fill", "select"):
            step = {self.action: self.selector, "value": self.value or ""}
        elif self.action != "press" and not self.value:
            step = {self.action or "click": self.selector}
        else:
            return
        self._replace(_SHORT_STEP, do=[CheckStep.model_construct(None, **step)])

    def faults(self) -> Iterator[Fault]:
        if self.access:
            for key in sorted(self.written() - _BESIDE_ACCESS):
                yield Fault("does not go with `access`; put it in a row, or in a step of its own", key)
            return
        yield from super().faults()
        if self.renew is not None and not self.kind.sends_requests:
            yield Fault(f"does not apply to {self.kind.noun}", "renew")
        if self.selector or self.action or self.value:
            yield self._short_step_fault()

    def _short_step_fault(self) -> Fault:
        if self.selector is None:
            return Fault("needs `selector`", "action" if self.action else "value")
        if self.kind is not PAGE:
            return Fault("applies only to a page, which `route` opens", "selector")
        if self.do:
            return Fault("is short for a step of `do`; write it there", "selector")
        if self.action == "press":
            return Fault("`press` needs `value`, the name of a key", "action")
        return Fault("goes only with the actions fill, select and press", "value")


class Scenario(Located):
    """Steps that run in order and share captures, a marker and cleanup."""

    id: Text
    """The name in reports, `--only` and `known`."""
    title: str = ""
    """What is checked, in words."""
    role: Text | None = None
    """The role of the steps that name none."""
    roles: Texts = []
    """Run once as each of these roles, in place of `role`."""
    tags: Texts = []
    """Labels that a workflow step can select by."""
    for_each: Entries = []
    """Run once for each mapping, with its keys as ${names}; or for each row of a CSV or XLSX file."""
    uses: Texts = []
    """The fixtures that must be there. Their captures are its ${names}, and ${FIXTURE.marker} is their marker."""
    requires: list[Check] = []
    """Reads that run first, and block the scenario when they do not hold."""
    steps: list[Check] = Field(min_length=1)
    """The checks, in order. The first that does not pass ends the scenario."""

    @classmethod
    def with_files(cls, written: dict[str, Any], context: ValidationContext) -> dict[str, Any]:
        return context.data_files.with_entries(written, context.place)

    def faults(self) -> Iterator[Fault]:
        return _repetition_faults(self)


class SharedFixture(Scenario):
    """A setup that is made once for the scenarios that use it, and cleaned up after the last of them."""

    refused_keys = {
        "roles": "a fixture is made once; give it one `role`",
        "for_each": "a fixture is made once; put `for_each` on a step",
        "tags": "a fixture is selected with the scenarios that use it; tag those",
        "uses": "a fixture cannot use another; put those steps into it",
    }
    internal = Scenario.internal | frozenset(refused_keys)

    id: Text
    """The name in `uses`, in reports and in `known`."""

    @property
    def captured(self) -> set[str]:
        """The names that it captures for the scenarios that use it."""
        return {name for step in (*self.requires, *self.steps) for name in step.captured}

    @property
    def covers(self) -> dict[str, Check]:
        """Its steps by their names in `covered_by`: FIXTURE/STEP, or FIXTURE if just one has a `remove`."""
        removing = [step for step in self.steps if step.cleanup and step.cleanup.remove]
        alone = {self.id: removing[0]} if len(removing) == 1 else {}
        return alone | {f"{self.id}/{step.id}": step for step in self.steps if step.id}


def _repetition_faults(part: Labelled | Scenario) -> Iterator[Fault]:
    fields = part.model_fields_set
    if "roles" in fields and part.role is not None:
        yield Fault("write `role` or `roles`, not both", "roles")
    for key in ("roles", "for_each"):
        if key in fields and not getattr(part, key):
            yield Fault("is empty, so nothing would run", key)
