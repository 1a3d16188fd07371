"""`file-issue`: one issue on GitHub or Gitea for a run's failures, or a comment on the open one for the same."""

import asyncio
import math
import re
import time
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlencode

from e2e_verification.checks.context import StepContext
from e2e_verification.checks.controls import downgrade
from e2e_verification.checks.job import Job, JobResult
from e2e_verification.checks.scenario.declarative import DeclarativeRunner
from e2e_verification.checks.scenario.job import job_of
from e2e_verification.checks.scenario_state import ScenarioState
from e2e_verification.checks.tasks import PlannedCheck, Task
from e2e_verification.discovery.fetch import get
from e2e_verification.documents.errors import DocumentError
from e2e_verification.documents.models.base import Fault, Model
from e2e_verification.documents.models.checks import Check
from e2e_verification.documents.models.fields import Text, Texts, Variable
from e2e_verification.documents.risk import Risk
from e2e_verification.documents.values import (
    Json,
    Unresolved,
    as_text,
    literal,
    map_texts,
    names_in,
    parse_json,
    render_text,
)
from e2e_verification.drivers.errors import CHECK_ERRORS, Blocked, reason_of
from e2e_verification.drivers.http.links import next_link
from e2e_verification.drivers.http.messages import Response
from e2e_verification.drivers.http.retry import seconds_to_wait
from e2e_verification.drivers.target import Target
from e2e_verification.engine.harness import HarnessContext, StepPlan
from e2e_verification.evidence.reader import read_run
from e2e_verification.evidence.records import CheckRecord
from e2e_verification.evidence.verdicts import Reason, ReasonCode, Status
from e2e_verification.harnesses.selection import standalone_target
from e2e_verification.loading.documents import validate_part
from e2e_verification.reports.issue import issue_of

Object = dict[str, Json]
_REPOSITORY = re.compile(r"(?!\.+/)[\w.-]+/(?!\.+$)[\w.-]+", re.ASCII)
_MOST_PAGES, _LONGEST_WAIT_SECONDS = 1000, 120
_SENDS = frozenset({Risk.EXTERNAL_SEND})


class FileIssueArgs(Model):
    """The `args` of `file-issue`."""

    api: Text
    """The tracker's API: https://api.github.com, or Gitea's, which ends in /api/v1."""
    repository: Text
    """OWNER/NAME. It has no default."""
    token_env: Variable
    """The environment variable that holds the token."""
    labels: Texts = []
    """The labels of a new issue."""

    def faults(self) -> Iterator[Fault]:
        for key in ("api", "repository", "labels"):
            for name in names_in(getattr(self, key)):
                if not name.startswith("env:"):
                    yield Fault(f"${{{name}}} has no value here; only ${{env:NAME}} has", key)
        if "${" not in self.repository and not _REPOSITORY.fullmatch(self.repository):
            yield Fault("must be OWNER/NAME", "repository")


def harness(context: HarnessContext) -> StepPlan:
    """Plan the one job that files the issue."""
    step = context.step
    args = validate_part(FileIssueArgs, step.args, step.source, "args")
    if step.risk is not Risk.EXTERNAL_SEND:
        message = "filing an issue reaches other people; write `risk: external-send`, with an `approval`"
        raise DocumentError([step.source.problem(message, "risk")])
    target = _tracker(args, context)
    job = _Filing(id="issue", risks=_SENDS, source=step.source, target=target, args=args)
    return StepPlan([job], target, endpoints=[target.addresses.endpoint("api")])


def _tracker(args: FileIssueArgs, context: HarnessContext) -> Target:
    """Return a target for the tracker.

    Nothing said of the application's address can move it, so the token goes to `api` only.
    """
    token = f"Bearer ${{env:{args.token_env}}}"
    headers = {"authorization": token, "accept": "application/vnd.github+json, application/json"}
    public = [name.removeprefix("env:").partition(":-")[0] for name in names_in([args.repository, *args.labels])]
    written = {"defaults": {"api_base": args.api, "headers": headers}, "redact": {"public": public}}
    return standalone_target(context, "tracker", written, {token, args.api, args.repository, *args.labels})


@dataclass(kw_only=True)
class _Filing(Job):
    """Files an issue for the run's failures so far, or comments on the open one."""

    target: Target
    args: FileIssueArgs

    def planned(self) -> list[PlannedCheck]:
        return [PlannedCheck(self.id, "", f"POST /repos/{self.args.repository}/issues", Risk.EXTERNAL_SEND)]

    async def run(self, context: StepContext, job_result: JobResult) -> None:
        stored = read_run(context.directory.path)
        issue = issue_of(stored, self.target.redactor)
        if issue is None:
            if not any(step.status.stands for step in stored.run.steps.values()):
                raise Blocked("no other step has checked anything, so there is nothing to file")
            job_result.rows.append(
                self.row(Status.PASS, Reason(ReasonCode.NOTHING_TO_DO, "no check has failed, so nothing was filed"))
            )
            return
        repository = _Repository(self, context, job_result)
        number = await repository.open_issue_with(issue.fingerprint)
        if number is not None:
            await repository.post(self.id, f"issues/{number}/comments", {"body": issue.body})
            return
        names = [render_text(label, self.target.variables.scope()) for label in self.args.labels]
        labels: list[Json] = await repository.label_ids(names) if names and repository.is_gitea else [*names]
        body: Object = {"title": issue.title, "body": issue.body, **({"labels": labels} if labels else {})}
        row, made = await repository.post(self.id, "issues", body)
        if row.status.stands and isinstance(given := made.get("labels"), list) and len(given) < len(set(names)):
            wording = "the issue was filed without all of its labels; the token may not set them"
            downgrade(row, Status.REVIEW, Reason(ReasonCode.WRITE_NOT_STORED, wording))


class _Repository:
    """The requests to one repository of the tracker."""

    def __init__(self, job: _Filing, context: StepContext, job_result: JobResult) -> None:
        self._job, self._context, self._job_result = job, context, job_result
        self._name = render_text(job.args.repository, job.target.variables.scope())
        if not _REPOSITORY.fullmatch(self._name):
            raise Blocked(f"the repository '{self._name}' is not OWNER/NAME")
        self.is_gitea = job.target.addresses.base("api").endswith("/api/v1")
        self._url = f"{job.target.addresses.base('api')}/repos/{self._name}"

    async def open_issue_with(self, fingerprint: str) -> int | None:
        """Return the open issue that holds the fingerprint. A tracker's own search finds a new issue late."""
        async for issue in self._listed("issues", {"state": "open", **({"type": "issues"} if self.is_gitea else {})}):
            number, lines = issue.get("number"), as_text(issue.get("body")).splitlines()
            is_open_issue = not issue.get("pull_request") and issue.get("state", "open") == "open"
            if is_open_issue and type(number) is int and fingerprint in lines:
                return number
        return None

    async def label_ids(self, names: list[str]) -> list[Json]:
        """Return Gitea's ids of the labels, making those that it lacks. One that cannot be made is left out."""
        ids = {as_text(label.get("name")): label.get("id") async for label in self._listed("labels", {})}
        for name in names:
            if name not in ids:
                row, made = await self.post(f"label-{name}", "labels", {"name": name, "color": "#b60205"})
                ids[name] = made.get("id") if row.status.stands else None
        return [ids[name] for name in names if ids[name] is not None]

    async def post(self, check_id: str, path: str, body: Object) -> tuple[CheckRecord, Object]:
        """Send a POST as a scenario of one external send, so that it is guarded, journaled and never repeated."""
        check = Check.model_validate(
            {"method": "POST", "path": literal(f"{self._url}/{path}"), "risk": Risk.EXTERNAL_SEND}
        )
        # A `${` in what a target said is text, not a way to have a variable posted.
        check = check.model_copy(update={"body": map_texts(body, literal), "source": self._job.source})
        task = Task(check_id, check, None, risk=Risk.EXTERNAL_SEND, risks=_SENDS)
        state = ScenarioState(self._context, self._job.target, JobResult())
        try:
            last = await DeclarativeRunner(job_of(self._job.target, check_id, [task]), state).run()
        finally:
            self._job_result.rows += state.job_result.rows
        row, made = state.job_result.rows[0], {}
        seen = last.seen if last and not check_id.endswith("-again") else None
        if seen and await _waited_for_rate_limit(seen.status, seen.headers):
            # The tracker refused it, so nothing is sent twice. The journal knows each id only once.
            self._job_result.rows.remove(row)
            return await self.post(f"{check_id}-again", path, body)
        with suppress(ValueError):
            if last and last.seen and isinstance(last.seen.json, dict):
                made = last.seen.json
        if row.status.stands and "html_url" in made:
            row.notes = [*row.notes, as_text(made["html_url"])]
        return row, made

    async def _listed(self, what: str, query: Object) -> AsyncIterator[Object]:
        """Yield all items of a list, and learn on the way where a renamed repository is now."""
        page_size = {"limit": 50} if self.is_gitea else {"per_page": 100}
        url: str | None = f"{self._url}/{what}?{urlencode(query | page_size)}"
        visited: set[str] = set()
        try:
            while url:
                if url in visited or len(visited) >= _MOST_PAGES:
                    raise Blocked(Reason(ReasonCode.BAD_ANSWER, "the list does not come to a last page"))
                reply = await get(self._job.target, url)
                if await _waited_for_rate_limit(reply.status, reply.headers):
                    reply = await get(self._job.target, url)
                if reply.earlier and not visited:
                    self._url = str(reply.request.url.copy_with(query=None)).removesuffix(f"/{what}")
                for item in _items_of(reply):
                    if isinstance(item, dict):
                        yield item
                visited.add(url)
                following = next_link(reply.headers)
                url = str(reply.request.url.join(following)) if following else None
        except Unresolved:
            raise
        except CHECK_ERRORS as error:
            wording = "the {what} of {name} could not be listed, so nothing was filed: {cause}"
            raise Blocked(reason_of(error).within(wording, what=what, name=self._name)) from None


def _items_of(reply: Response) -> list[Json]:
    if not reply.ok:
        raise Blocked(Reason(ReasonCode.BAD_ANSWER, "did not get its list: status {status}", status=reply.status))
    with suppress(ValueError):
        if isinstance(items := parse_json(reply.text), list):
            return items
    raise Blocked(Reason(ReasonCode.BAD_ANSWER, "did not get JSON that is a list"))


async def _waited_for_rate_limit(status: int | None, headers: Mapping[str, str]) -> bool:
    """Wait as long as a refusal's headers ask, and return whether they did and that was within the limit."""
    reset = headers.get("x-ratelimit-reset", "") if headers.get("x-ratelimit-remaining") == "0" else ""
    until_reset = int(reset) + 1 - time.time() if reset.isdecimal() else math.inf
    seconds = seconds_to_wait(headers.get("retry-after", ""), until_reset)
    if status not in (403, 429) or seconds > _LONGEST_WAIT_SECONDS:
        return False
    await asyncio.sleep(seconds)
    return True
