"""Drafts a scenario from a recording: a check for each page and each write, with what it then showed."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from urllib.parse import urlsplit

from e2e_verification.discovery.draft.names import json_path, unused_name
from e2e_verification.documents.models.profile import Role
from e2e_verification.documents.risk import Risk
from e2e_verification.documents.values import Json, as_text, dump_json, json_or, leaves_of, literal
from e2e_verification.drivers.browser.selectors.checking import goes_by_position
from e2e_verification.drivers.browser.visit import DATA_KINDS, Exchange
from e2e_verification.drivers.classing import FRAME
from e2e_verification.drivers.target import Target
from e2e_verification.drivers.urls import ID_SEGMENT
from e2e_verification.evidence.redaction.names import MASK
from e2e_verification.recording.cleanup import CleanupDrafter, DraftedCleanup, Keys
from e2e_verification.recording.objects import MadeObject, body_of, places_of
from e2e_verification.recording.recorded import PageShown, RecordedStep, Recording
from e2e_verification.recording.substitutions import Substitutions

_PLAIN_LINE = re.compile(r"(?=.*[^\W\d]{3})\D{3,60}")  # A number is likely to be another in a replay.
_FOREIGN = "it changes something that the recording did not make; say how that is put back"
_UNNAMED = "no step names the object, so it could reach another; put the marker or the id into its selector"


@dataclass
class DraftedCheck:
    """One step of the scenario."""

    id: str
    keys: Keys
    cleanup: DraftedCleanup | None = None
    remarks: list[str] = field(default_factory=list)  # What a person must look at.


@dataclass
class DraftedScenario:
    """The checks of a recording, with the classes that they need and the objects that they make."""

    checks: list[DraftedCheck]
    risks: set[Risk]
    objects: list[MadeObject]
    variables: list[str]  # Those of the environment that stand for typed secrets.


def draft_scenario(recording: Recording, target: Target, role: Role) -> DraftedScenario:
    """Return the scenario that does again what was recorded."""
    return _ScenarioDrafter(recording, target, role).draft()


class _ScenarioDrafter:
    """Goes through a recording in order, and keeps track of which ids a replay has captured by then."""

    def __init__(self, recording: Recording, target: Target, role: Role) -> None:
        self._recording, self._target, self._role = recording, target, role
        self._texts = Substitutions(recording, target.variables.scope(role), target.redactor)
        self._captured: list[MadeObject] = []
        self._covers: dict[MadeObject, DraftedCheck] = {}
        self._checks: list[DraftedCheck] = []

    def draft(self) -> DraftedScenario:
        for steps in self._groups():
            self._checks.append(self._check_of(steps))
        risks = {Risk(str(check.keys["risk"])) for check in self._checks if "risk" in check.keys}
        risks |= {Risk.DOWNLOAD for step in self._recording.steps if step.downloads}
        names = (each.removeprefix("env:") for each in self._texts.variables.values() if each.startswith("env:"))
        return DraftedScenario(self._checks, risks, self._texts.objects, list(names))

    def _groups(self) -> Iterator[list[RecordedStep]]:
        """Yield the steps of each check. One ends where a replay must wait for the page to catch up."""
        steps: list[RecordedStep] = []
        for step in self._recording.steps:
            steps.append(step)
            if step.verb == "open" or step.has_an_effect or self._has_moved(step):
                yield steps
                steps = []
        if steps:
            yield steps

    def _before(self, step: RecordedStep) -> PageShown:
        index = self._recording.steps.index(step)
        return self._recording.steps[index - 1].after if index else PageShown("")

    def _has_moved(self, step: RecordedStep) -> bool:
        return _without_query(self._before(step).url) != _without_query(step.after.url)

    def _check_of(self, steps: Sequence[RecordedStep]) -> DraftedCheck:
        last, check = steps[-1], DraftedCheck("", {})
        if last.verb == "open":
            check.keys["route"] = self._texts.route(str(last.value), last, [])
        if last.risks:
            check.keys["risk"] = max(last.risks, key=lambda each: each.gravity).value
        if len(last.risks) > 1:
            check.remarks.append(f"one step sent {' and '.join(sorted(last.risks))}; give them one class under `risks`")
        if mocks := _unique([self._mock_of(each, last) for each in last.exchanges if each.mocked]):
            check.keys["mock"] = mocks
        if do := [each for step in steps for each in self._page_steps(step, self._captured, check.remarks)]:
            check.keys["do"] = list(do)
        check.keys["expect"] = self._expectation(steps, check)
        self._capture_from_the_address(last, check)
        self._name(check, last)
        if any(risk.needs_cleanup for risk in last.risks):
            check.cleanup = self._cleanup_of(last, check)
        return check

    def _name(self, check: DraftedCheck, last: RecordedStep) -> None:
        made = self._object_of(last)
        if made and made.step is last:
            name = f"create-{made.name}"
        elif made:
            name = f"{'delete' if made.deletion and made.deletion[0] is last else 'change'}-{made.name}"
        else:
            name = "download" if last.downloads else "send" if last.has_an_effect and last.verb != "open" else "page"
        name = "open" if last.verb == "open" else name.replace("_", "-")
        check.id = unused_name(name, {each.id for each in self._checks})

    def _page_steps(self, step: RecordedStep, captured: Sequence[MadeObject], remarks: list[str]) -> Iterator[Keys]:
        places = {"on" if step.verb == "press" else step.verb: step.selectors, "to": step.to, "frame": step.frame}
        selectors = {key: self._texts.selector(each, step, captured) for key, each in places.items() if each}
        for selector in filter(goes_by_position, selectors.values()):
            remarks.append(f"`{selector}` goes by position; give the element a label or a test id")
        keys: Keys = {**selectors}
        value = literal(step.value) if isinstance(step.value, str) else ""
        match step.verb:
            case "open":
                return
            case "fill":
                keys["value"] = self._texts.value_of(step)
            case "select":
                options = [
                    self._texts.text(each) if self._texts.may_be_written(each) else MASK
                    for each in ([step.value] if isinstance(step.value, str) else step.value)
                ]
                keys["value"] = options[0] if len(options) == 1 else list(options)
            case "upload":
                keys["file"] = value
                remarks.append(f"put the file {step.value} beside this one")
            case "press" | "tab":
                keys = {step.verb: value} | (keys if step.selectors else {})
            case "goto":
                keys["goto"] = self._texts.route(str(step.value), step, captured)
            case "reload" | "back":
                keys[step.verb] = True
        for answer in step.dialogs:
            yield {"dialog": answer}
        if "*" in str(keys.get("goto")) or MASK in dump_json(keys):
            remarks.append(f"a secret or an unknown id is left out of `{step.verb}`; put a variable in its place")
        yield keys

    def _request_of(self, exchange: Exchange, step: RecordedStep) -> Keys:
        path = self._texts.address(urlsplit(exchange.url).path, step, self._captured)
        keys: Keys = {"method": exchange.method, "path": path}
        return keys | ({"operation": exchange.operations[0]} if exchange.operations else {})

    def _mock_of(self, exchange: Exchange, step: RecordedStep) -> Keys:
        mock = self._recording.mocks[id(exchange)]
        answer: Keys = {"body": json_or(mock.body.decode())} if mock.body else {"status": mock.status}
        return self._request_of(exchange, step) | answer

    def _expectation(self, steps: Sequence[RecordedStep], check: DraftedCheck) -> Keys:
        last, before = steps[-1], self._before(steps[0])
        if last.downloads:
            return {"file": {"bytes": {"gt": 0}}}
        expect: Keys = {}
        if requests := _unique(list(self._requests_of(steps))):
            expect["requests"] = requests
        if self._has_moved(last):
            path = self._texts.route(_without_query(last.after.url), last, self._captured)
            expect["path"] = path.partition("*")[0].rstrip("/=") or "/"  # An id that is not captured yet ends it.
        # After a write only the marker is sure to show again, and no notice that goes by itself.
        if line := self._new_line(before, last, only_marked=bool(requests)):
            expect["text"] = {"contains": line}
        return expect or self._expectation_without_a_change(steps, check)

    def _requests_of(self, steps: Sequence[RecordedStep]) -> Iterator[Keys]:
        last = steps[-1]
        for write in (each for each in last.writes if each.method != FRAME):
            keys = self._request_of(write, last)
            keys["path"] = "/".join(self._any_new_id(each, write) for each in str(keys["path"]).split("/"))
            yield keys | ({"status": write.status} if write.status else {})
        for write in (each for each in last.exchanges if each.mocked and last.verb != "open"):
            sent: Keys = {}
            for step in (each for each in steps if each.text and each.text not in self._texts.variables):
                for place in list(places_of(step.text, body_of(write)))[:1]:
                    sent[json_path(place, every_item=False)] = self._texts.value_of(step)
            yield self._request_of(write, last) | ({"sent": sent} if sent else {})

    def _any_new_id(self, segment: str, write: Exchange) -> str:
        """Return `*` for an id that no answer had before the first write, and that is thus likely to be a new one."""
        known = (each for each in takewhile(lambda each: not each.ticket, self._recording.exchanges))
        is_new = ID_SEGMENT.fullmatch(segment) and not any(segment in each.url + each.body for each in known)
        return (
            "*" if is_new and write is not next(each for each in self._recording.exchanges if each.ticket) else segment
        )

    def _new_line(self, before: PageShown, last: RecordedStep, *, only_marked: bool) -> str:
        """Return a text that the steps have brought onto the page, at best the marker or a heading."""
        after = last.after
        lines = [" ".join(each.split()) for each in re.split(r"[\n\t]", "\n".join([*after.headings, after.text]))]
        earlier = " ".join(before.text.split())
        new = [each for each in lines if each not in earlier]
        made = self._texts.made_before(last, or_by=True)
        typed = sorted((text for each in made for text in each.texts), key=len, reverse=True)
        if text := next((text for text in typed if text not in earlier and any(text in each for each in new)), ""):
            return self._texts.text(text)
        plain = (each for each in new if _PLAIN_LINE.fullmatch(each) and not self._texts.is_marked(each))
        return "" if only_marked else literal(next((each for each in plain if self._may_expect(each, after)), ""))

    def _may_expect(self, line: str, page: PageShown) -> bool:
        # Beside its label, the page's text gives a secret away that nothing would know in a line of its own.
        return self._texts.may_be_written(line) and line in " ".join(self._target.redactor.scrub(page.text).split())

    def _expectation_without_a_change(self, steps: Sequence[RecordedStep], check: DraftedCheck) -> Keys:
        last = steps[-1]
        reads = (each for step in reversed(steps) for each in step.exchanges if each.kind in DATA_KINDS and each.status)
        if last.verb in ("check", "uncheck") or (last.text and last.text not in self._texts.variables):
            state: Keys = {"value": self._texts.value_of(last)} if last.text else {"checked": last.verb == "check"}
            return {"elements": {self._texts.selector(last.selectors, last, self._captured): state}}
        if read := next(reads, None):
            return {"requests": [self._request_of(read, last) | {"status": read.status}]}
        check.remarks.append("the page showed nothing new; say under `expect` what these steps must lead to")
        return {
            "path": self._texts.route(_without_query(last.after.url), last, self._captured).partition("/*")[0] or "/"
        }

    def _capture_from_the_address(self, last: RecordedStep, check: DraftedCheck) -> None:
        captures: Keys = {}
        for made in self._texts.made_before(last, or_by=True):
            if made not in self._captured and made.id and (found := re.search(made.id_pattern, last.after.url)):
                before = re.findall(r"[/?&#][\w-]*[/=]$", last.after.url[: found.start()])
                parent = next(filter(self._texts.may_be_written, before), "/")
                value = r"\d+" if made.id.isdecimal() else r"[\w-]{4,}"
                captures[made.capture] = {"url": f"{re.escape(parent)}({value})"}
                self._captured.append(made)
        if captures:
            check.keys["capture"] = captures

    def _object_of(self, step: RecordedStep) -> MadeObject | None:
        objects = self._texts.objects
        changed = (made for made in objects if any(each is step for each, _ in made.changes))
        return next((made for made in objects if made.step is step), next(changed, None))

    def _cleanup_of(self, step: RecordedStep, check: DraftedCheck) -> DraftedCleanup:
        made = self._object_of(step)
        if made is None:
            return DraftedCleanup({"remove": {"method": "PUT", "path": "..."}, "verify": {"path": "..."}}, [_FOREIGN])
        if made.step is step:
            self._covers[made] = check
            cleanup = self._cleanup_of_new(made)
        else:
            cover = self._covers.get(made)
            gaps = (
                []
                if cover and cover.cleanup and not cover.cleanup.gaps
                else ["take it into use with that of its object"]
            )
            if not self._leads_to(made, step):
                gaps.append(_UNNAMED)
            cleanup = DraftedCleanup({"covered_by": cover.id if cover else "..."}, gaps)
        if others := [each for each in step.writes if not made.has_write(each)]:
            subject = self._request_of(others[0], step)
            cleanup.gaps.append(f"it also sent {subject['method']} {subject['path']}; see that this is undone too")
        return cleanup

    def _leads_to(self, made: MadeObject, last: RecordedStep) -> bool:
        """Return whether a step's page, or the steps to it from the page before, name an object."""
        steps, address = self._recording.steps, self._before(last).url
        written: list[Json] = [self._texts.route(address, last, self._captured)]
        for step in reversed(steps[steps.index(made.step) + 1 : steps.index(last) + 1]):
            written += self._page_steps(step, self._captured, [])
            if step is not last and self._has_moved(step):
                break
        return made.is_named_in(address) or self._names(made, written)

    def _names(self, made: MadeObject, written: Json) -> bool:
        names = [f"${{{made.capture}}}", *map(self._texts.text, made.texts)]
        return any(name in as_text(leaf.value) for leaf in leaves_of(written) for name in names)

    def _cleanup_of_new(self, made: MadeObject) -> DraftedCleanup:
        drafter = CleanupDrafter(made, self._recording, self._texts, self._target, self._role)
        find = drafter.find()
        has_id = bool(find) or made in self._captured
        seen = {
            "find": find,
            "remove": (has_id and drafter.remove_by_request()) or self._remove_in_the_page(made, has_id=has_id),
            "verify": (has_id and drafter.verify_by_id()) or drafter.verify_by_page(),
        }
        parts: Keys = {key: part for key, part in seen.items() if part}
        missing = [key for key in ("remove", "verify") if key not in parts]
        missing += ["find"] if missing and not has_id else []
        guesses = drafter.guesses()
        if find and not missing and made not in self._captured:  # A comment captures nothing.
            self._captured.append(made)
        gaps = [f"the recording does not show `{key}`, so that is a guess" for key in missing]
        return DraftedCleanup({key: parts.get(key, guesses[key]) for key in seen if key in (*parts, *missing)}, gaps)

    def _remove_in_the_page(self, made: MadeObject, *, has_id: bool) -> Keys | None:
        """Return the recorded steps of the deletion, from the last page that can be opened by its address."""
        if made.deletion is None:
            return None
        captured, last = [made] if has_id else [], made.deletion[0]
        steps = self._recording.steps[: self._recording.steps.index(last) + 1]
        for start in range(len(steps) - 1, steps.index(made.step), -1):
            landed = steps[start - 1]
            route = self._texts.route(landed.after.url, landed, captured)
            if (self._has_moved(landed) or landed.writes) and "*" not in route:
                do = [
                    each
                    for step in steps[start:]
                    if not step.writes or step is last
                    for each in self._page_steps(step, captured, [])
                ]
                removal: Keys = {"route": route, "do": list(do)}
                if self._names(made, removal):  # Else the first button that fits may be another object's.
                    return removal
        return None


def _without_query(url: str) -> str:
    return re.sub(r"\?[^#]*", "", url).rstrip("#")


def _unique(entries: Sequence[Keys]) -> list[Json]:
    return list({dump_json(each): each for each in entries}.values())
