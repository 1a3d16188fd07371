"""What the engine asks of a harness: given a step, the jobs that it consists of. No network is touched."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from e2e_verification.checks.job import Job
from e2e_verification.documents.errors import DocumentError, Source
from e2e_verification.documents.models.fields import missing_file
from e2e_verification.documents.models.profile import Profile
from e2e_verification.documents.models.workflow import Step, Workflow
from e2e_verification.documents.values import Json
from e2e_verification.drivers.endpoints import Addressing, Endpoint
from e2e_verification.drivers.target import RuntimeSettings, Target
from e2e_verification.evidence.verdicts import Reason, ReasonCode
from e2e_verification.loading.documents import LoadedProfile, load_profile


@dataclass
class Targets:
    """The targets of a plan. Steps that name the same profile and address share one, and so its logins."""

    settings: RuntimeSettings
    addressing: Addressing
    environment: str | None = None
    profiles: dict[str, LoadedProfile] = field(default_factory=dict)
    opened: dict[tuple[str, Addressing], Target] = field(default_factory=dict)
    # Those of an earlier plan, which are still logged in.
    earlier: Mapping[tuple[str, Addressing], Target] = field(default_factory=dict)

    def get(self, name: str, source: Source, addressing: Addressing) -> Target:
        """Return the target of the profile that a document names."""
        path = source.locate(name)
        key = str(path.resolve())
        if key not in self.profiles:
            self.profiles[key] = load_profile(path, self.environment)
        if (key, addressing) not in self.opened:
            loaded, earlier = self.profiles[key], self.earlier.get((key, addressing))
            kept = earlier if earlier and earlier.take_over(loaded, self.settings) else None
            self.opened[key, addressing] = kept or Target(loaded, addressing, self.settings)
        return self.opened[key, addressing]

    def without_profile(self) -> Target:
        """Return a target that has no roles, and at most the bases that the operator named."""
        empty = LoadedProfile(Profile.model_construct(version=1, name=""), Path(), "")
        return self.adopt("", Target(empty, self.addressing, self.settings))

    def adopt(self, name: str, target: Target) -> Target:
        """Add a target that no profile describes, and return the one of that name."""
        return self.opened.setdefault((name, target.addresses.addressing), target)


@dataclass(frozen=True)
class HarnessContext:
    """What a harness is given: its step, the workflow, and the targets."""

    step: Step
    workflow: Workflow
    targets: Targets

    def target(self, config: str | None, addressing: Addressing) -> Target:
        """Return the target of this profile, by default the workflow's."""
        source, name = self.step.source, config or self.workflow.profile
        if not name:
            raise DocumentError([source.problem("no profile: set the workflow's `profile`, or args.config")])
        place, keys = (source, ("args", "config")) if config else (self.workflow.source, ("profile",))
        if problems := [place.problem(fault.message, *keys) for fault in missing_file(source, name)]:
            raise DocumentError(problems)
        return self.targets.get(name, source, addressing)


@dataclass
class StepPlan:
    """What a harness returns: a step's jobs, and how they are to be run."""

    jobs: Sequence[Job]
    target: Target | None = None
    blocked: Reason | None = None  # Why the step cannot run at all.
    is_left_out: bool = False  # The command line chooses none of its checks.
    endpoints: Sequence[Endpoint] = ()  # Those to look for before the first check.
    preflight_dns: bool = True
    preflight_connect: bool = True
    headed: bool = False
    trace_on_failure: bool = False
    documents: Sequence[Json] = ()  # Further files that the checks come from; a change to one is a changed profile.
    files: Sequence[Path] = ()  # Where those were read from.
    asked_for: Callable[[Job], bool] = lambda _: True  # Which of the profile's checks are missed if no step runs them.


Harness: TypeAlias = Callable[[HarnessContext], StepPlan]


def nothing_checked(why: str) -> Reason:
    """Return the reason for a step that has no check to run."""
    return Reason(ReasonCode.NOTHING_CHECKED, "nothing was checked{why}", why=why)
