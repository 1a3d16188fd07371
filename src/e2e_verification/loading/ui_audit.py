"""Loads a UI audit with all its fixtures, so that every problem shows before a browser starts."""

import os
from dataclasses import dataclass
from pathlib import Path

from e2e_verification.documents.errors import DocumentError, Problem, in_order, no_such_file, suggest
from e2e_verification.documents.models.profile import Profile
from e2e_verification.documents.models.ui_audit import Case, Fixture, Proof, State, StateContract, UiAudit
from e2e_verification.loading.documents import load_document

_ROOT_MARKS = (".git", "pyproject.toml", "package.json")


@dataclass(frozen=True)
class Scene:
    """A case in one of its states."""

    case: Case
    state: State
    fixture: Fixture | None
    proof: Proof

    @property
    def lacks_proof(self) -> bool:
        return self.state != "data" and not (self.proof.role or self.proof.text)


def load_audit(path: Path, profile: Profile) -> tuple[UiAudit, list[Scene]]:
    """Load a UI audit and its fixtures, and return it with each of its cases in each of their states."""
    audit, root = load_document(path, UiAudit), _project_root(path)
    known = [role.name for role in profile.roles]
    problems = [
        audit.source.problem(f"the profile has no role '{name}'{suggest(name, known)}", "roles", name)
        for name in audit.roles
        if name not in known
    ]
    scenes = []
    for case in audit.cases:
        for state in case.states:
            try:
                scenes.append(_scene(case, state, audit.state_contract[state], root))
            except DocumentError as error:
                problems += error.problems
    if problems:
        raise DocumentError(in_order(problems))
    return audit, scenes


def _project_root(audit: Path) -> Path:
    marked = (folder for folder in audit.resolve().parents if any((folder / mark).exists() for mark in _ROOT_MARKS))
    return next(marked, Path.cwd().resolve())


def _scene(case: Case, state: State, contract: StateContract, root: Path) -> Scene:
    fixture = None
    if contract.fixture_pattern:
        fixture = _fixture(contract.fixture_pattern.replace("{page}", case.page), contract, root)
    owners = [owner for owner in (contract, fixture) if owner and owner.proof]
    keys = {key: getattr(owner.proof, key) for owner in owners if owner.proof for key in owner.proof.model_fields_set}
    proof = Proof.model_construct(**keys)
    problems: list[Problem] = []
    if fixture and fixture.state != state:
        problems.append(
            fixture.source.problem(f"must be {state}, the state that the audit uses this file for", "state")
        )
    if proof.name and not proof.role:
        problems.append(owners[-1].source.problem("`name` narrows a `role`; add one, or use `text`", "proof"))
    if problems:
        raise DocumentError(problems)
    return Scene(case, state, fixture, proof)


def _fixture(name: str, contract: StateContract, root: Path) -> Fixture:
    path = contract.source.locate(name)
    if not os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises for a name that is too long.
        message = no_such_file(name)
    elif not path.resolve().is_relative_to(root):
        message = f"'{name}' leads out of the project root, {root}; move the fixture there"
    else:
        return load_document(path, Fixture)
    raise DocumentError([contract.source.problem(message, "fixture_pattern")])
