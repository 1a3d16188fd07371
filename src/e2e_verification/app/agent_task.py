"""`agent-task`: a packet from a model plan, a run and a workflow."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from e2e_verification.agents.briefing import Briefing
from e2e_verification.agents.packet import FollowUp, Situation, make_packet
from e2e_verification.app.assets import asset_root
from e2e_verification.app.options import Options
from e2e_verification.app.planner import plan_of
from e2e_verification.documents.errors import InvalidInput
from e2e_verification.documents.risk import Risk
from e2e_verification.documents.values import Json, dump_json
from e2e_verification.evidence.files import encode
from e2e_verification.evidence.outputs import OutputKind, write_output
from e2e_verification.evidence.reader import StoredRun, read_run
from e2e_verification.evidence.records import CONTRACT_VERSION, Invocation
from e2e_verification.evidence.redaction.redactor import Redactor
from e2e_verification.evidence.verdicts import Status
from e2e_verification.reports.command_lines import choice_flags, command_line, flags, target_flags

_MOST_RERUNS = 5


def make_agent_task(options: Options, stage: str, output: Path | None) -> dict[str, Json]:
    """Return a stage's task packet, with the scope of `--workflow` if it is given, else that of the run."""
    resolved, redactor, environ = options.resolved_models(), Redactor(), options.environ()
    stored = read_run(options.run_dir) if options.run_dir else None
    if stored and output and output.resolve().is_relative_to(stored.path.resolve()):
        raise InvalidInput(f"--output {output}: a new file in the run directory would break its seal; put it elsewhere")
    scope = stored.run.scope if stored and stored.run.scope.risks else None
    if scope:
        for name in scope.secret_variables:
            redactor.add_secret(environ.get(name, ""))
    within = ["--within", str(output.absolute())] if output else []
    follow_ups = list(_follow_ups(stored, within)) if stored else []
    if options.invocation.workflow_file:
        scope = plan_of(options, redactor).scope()
        command = command_line("run", *_same_target(options.invocation), *flags("--command", options.commands), *within)
        follow_ups.append(FollowUp(command, "Run the workflow. A step that needs an approval sends nothing."))
    evidence = Briefing(stored, redactor).document() if stored else None
    packet = make_packet(resolved, stage, asset_root(), Situation(evidence, scope, follow_ups), redactor)
    if output:
        OutputKind.PACKET.check_place(output, "Choose another --output.")
        write_output(output, encode(dump_json(packet, indent=2) + "\n"))
    return packet


def _follow_ups(stored: StoredRun, within: list[str]) -> Iterator[FollowUp]:
    run, run_dir = stored.run, ["--run-dir", str(stored.path.absolute())]
    if run.contract_version != CONTRACT_VERSION:
        yield FollowUp(command_line("report", *run_dir, "--format", "text"), "Read the run's summary.")
        return
    if run.residue:
        yield FollowUp(command_line("cleanup", *run_dir), "List the test data that is left, and how to remove it.")
    yield FollowUp(command_line("audit", *run_dir), "Check that the evidence is sealed, whole and free of secrets.")
    unsettled = [step for step in run.steps.values() if step.status in (Status.FAIL, Status.BLOCKED)]
    for step in [each for each in unsettled if each.risk is Risk.READ_ONLY and each.started_at][:_MOST_RERUNS]:
        given = run.invocation
        again = ["run" if given.workflow_file else given.command, *_same_target(given), *choice_flags(given)]
        again += ["--step", step.step_id] if given.workflow_file else []
        yield FollowUp(command_line(*again, *within), f"See whether {step.step_id} ends the same way in a new run.")
    if not run.finished_at:
        command = command_line("resume", *run_dir, *_adapters(run.invocation), *within)
        yield FollowUp(command, "The run was cut off: go on with it. A step that needs an approval waits for it.")
    if wanted := [name for step in unsettled for name in step.metadata.missing_approvals]:
        command = command_line("resume", *run_dir, *_adapters(run.invocation), *within, *flags("--approve", wanted))
        yield FollowUp(command, "For the operator: run the steps that wait for an approval.", requires_approval=True)


def _same_target(given: Invocation) -> list[str]:
    """Return the flags that name the same documents and target, from any working directory."""
    flag, document = ("--workflow", given.workflow_file) if given.workflow_file else ("--config", given.config_file)
    return [flag, _found(given, document), *target_flags(given, partial(_found, given)), *_adapters(given)]


def _adapters(given: Invocation) -> list[str]:
    return flags("--adapter", (_found(given, name) for name in given.adapters))


def _found(given: Invocation, name: str) -> str:
    return name and str(Path(given.directory, name).absolute())
