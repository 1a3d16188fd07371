"""The verdict on a skill: no error, and each score at the threshold or above."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

from e2e_verification.agents.skill_format import find_skills, read_skill
from e2e_verification.agents.skill_scores import Deduction, deductions
from e2e_verification.documents.errors import Problem
from e2e_verification.evidence.status import Status

DEFAULT_MIN_SCORE = 70
_AREAS = ("description", "content", "activation")


@dataclass(frozen=True)
class Linted:
    name: str
    folder: Path
    errors: list[Problem]
    deductions: list[Deduction]
    min_score: int

    @property
    def scores(self) -> dict[str, int]:
        lost = {area: sum(each.points for each in self.deductions if each.area == area) for area in _AREAS}
        return {area: max(0, 100 - points) for area, points in lost.items()}

    @property
    def objections(self) -> list[str]:
        low = [
            f"{area} scores {score}, below {self.min_score}"
            for area, score in self.scores.items()
            if score < self.min_score
        ]
        return [*map(str, self.errors), *low]

    @property
    def status(self) -> Status:
        return Status.FAIL if self.objections else Status.PASS

    @property
    def summary(self) -> str:
        return ", ".join(f"{area} {score}" for area, score in self.scores.items())

    def document(self) -> dict[str, object]:
        return {
            "name": self.name,
            "path": self.folder.absolute(),
            "status": self.status,
            "scores": self.scores,
            "errors": [str(error) for error in self.errors],
            "deductions": [asdict(each) for each in self.deductions],
        }

    def lines(self) -> list[str]:
        details = [*(f"error: {each}" for each in self.objections), *map(str, self.deductions)]
        return [f"{self.status} {self.name}: {self.summary}", *(f"  {line}" for line in details)]


def lint(paths: Iterable[Path], min_score: int = DEFAULT_MIN_SCORE) -> list[Linted]:
    folders = {folder.resolve(): folder for path in paths for folder in find_skills(path)}
    skills = [read_skill(folder) for folder in folders.values()]
    return [Linted(skill.name, skill.folder, skill.errors, deductions(skill, skills), min_score) for skill in skills]
