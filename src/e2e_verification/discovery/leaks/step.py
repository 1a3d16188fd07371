"""`leak_scan`: a scenario's step that looks for what the scenario has just made, or has just unshared."""

import re
from dataclasses import replace

from e2e_verification.checks.action import ActionResult, Executor
from e2e_verification.checks.private.texts import PrivateText
from e2e_verification.discovery.leaks.coverage import prove_real
from e2e_verification.discovery.leaks.known_reads import KnownRead
from e2e_verification.discovery.leaks.objects import SoughtObject
from e2e_verification.discovery.leaks.scan import scan_for
from e2e_verification.discovery.openapi.spec import spec_of
from e2e_verification.documents.errors import DocumentError
from e2e_verification.documents.marker import MARKER_PATTERN
from e2e_verification.documents.models.action_kinds import SHORTEST_PRIVATE_TEXT
from e2e_verification.documents.values import as_text
from e2e_verification.drivers.clock import Stopwatch
from e2e_verification.drivers.errors import Blocked
from e2e_verification.drivers.permit import Ticket
from e2e_verification.evidence.verdicts import Reason, ReasonCode, Status, Verdict
from e2e_verification.expect.observation import Comparison, Observation
from e2e_verification.reports.wording import counted

_LONGEST_ID, _MOST_CAPTURES = 100, 4


class LeakScanExecutor(Executor):
    """Searches the application for the step's texts. Each hit gets a row of its own."""

    async def check_ready(self) -> None:
        try:
            spec_of(self.target.profile)
        except DocumentError as error:
            raise Blocked(str(error)) from None

    async def execute(self, ticket: Ticket | None) -> ActionResult:
        context, texts, stopwatch = self.context, self._texts(), Stopwatch()
        assert context.private is not None
        watch = replace(context.private, own_texts=texts)
        reads = [KnownRead(action, self.scope) for action in context.earlier_reads]
        coverage = await scan_for([self._object_of(texts)], watch, context.step, reads)
        result = ActionResult(
            self.action.subject,
            Observation(elapsed_ms=stopwatch.elapsed_ms),
            [Comparison(True, "no other role is shown the text")],
        )
        result.notes, result.measurements = [coverage.summary, *coverage.notes], coverage.measurements
        result.controls = [*(prove_real(text, watch) for text in texts), *coverage.controls]
        own = {text.row_id for text in texts}
        hits = [row for row in watch.rows.values() if row.id in own and row.status is Status.FAIL]
        if hits:
            routes = counted(len({row.sighting.route for row in hits if row.sighting}), "route")
            roles = ", ".join(dict.fromkeys(row.role for row in hits))
            reason = Reason(ReasonCode.LEAK, "it is shown to {roles}, at {routes}", roles=roles, routes=routes)
            result.verdict = Verdict(Status.FAIL, reason)
        return result

    def _texts(self) -> list[PrivateText]:
        written, step = self.action.leak_scan or [], self.context.check_id
        names = [each.id or (f"{step}/{at}" if written[1:] else step) for at, each in enumerate(written, 1)]
        texts = [PrivateText.of(each, name, self.scope) for each, name in zip(written, names, strict=True)]
        for text in texts:
            if text.written.text and len(text.text.strip()) < SHORTEST_PRIVATE_TEXT:
                raise Blocked("the text to look for is so short that any answer may hold it")
            if not re.search(
                MARKER_PATTERN, text.text
            ):  # That is our own, and cleanup's messages must be able to name it.
                self.target.redactor.add_private(text.text, text.pattern)
        return texts

    def _object_of(self, texts: list[PrivateText]) -> SoughtObject:
        scope, redactor = self.scope, self.target.redactor
        captures = {
            name: as_text(value)
            for name, value in {**scope.bindings, **scope.values}.items()
            if isinstance(value, int | str) and name not in scope.secret_names and name.rpartition(".")[2] != "marker"
            if not (isinstance(value, bool) or redactor.known_secrets(value) or redactor.is_secret_name(name))
        }
        captures = {name: as_text(scope(name)) for name, value in captures.items() if 0 < len(value) < _LONGEST_ID}
        given = {name: value for text in texts for name, value in text.ids.items()}
        own = [value for name, value in captures.items() if "." not in name]  # The others are a parent's.
        return SoughtObject(
            texts, captures | given, list(dict.fromkeys([*given.values(), *own[::-1][:_MOST_CAPTURES]]))
        )
