"""Scores a skill by rules of thumb. Each score starts at 100, and each deduction gives its reason."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path

from e2e_verification.agents.skill_format import VENDOR_KEYS, Skill, find_skills, read_skill
from e2e_verification.documents.errors import Problem
from e2e_verification.evidence.verdicts import Status

Cost = tuple[int, str]

_WORD = re.compile(r"[^\W\d_]{3,}")
_COMMON = frozenset(
    re.findall(r"\w+", "the and for with when use this that are from into its any you asked user skill")
)
_VAGUE = re.compile(r"\b(?:helps? with|various|stuff|things|etc|and more|useful|powerful|comprehensive)\b", re.I)
_PERSONAL = re.compile(r"\b(?:I (?:can|will|am|help)|[Ww]e (?:can|will|help)|[Yy]ou can)\b")
_TRIGGER = re.compile(
    r"\b(?:(?:use[ds]?|invoke[ds]?|apply|applies)(?: \w+){0,3} (?:when(?:ever)?|if|for|before|after)"
    r"|when (?:the user|a user|asked|someone)|triggers? (?:on|when))\b(?P<occasions>.*)",
    re.IGNORECASE | re.DOTALL,
)
_EVERYTHING = re.compile(
    r"\b(?:always use|use always|(?:any|every|all) (?:task|request|question)s?|for everything)\b", re.I
)
_WHEN_IT_FAILS = re.compile(r"\b(?:stop|ask|fails?|failure|errors?|cannot|troubleshoot\w*)\b", re.IGNORECASE)
_UNFINISHED = re.compile(r"\b(?:TODO|TBD|FIXME|[Ll]orem ipsum)\b")
_GENERIC_NAMES = frozenset({"helper", "helpers", "utils", "tools", "tool", "misc", "skill", "my", "test", "new"})
_MOST_LINES, _MOST_CHARACTERS = 500, 20_000  # The format advises 5,000 tokens, at about four characters each.
DEFAULT_MIN_SCORE = 70
_AREAS = ("description", "content", "activation")


@dataclass(frozen=True)
class Deduction:
    """Points that a skill loses in one area, and why."""

    area: str
    points: int
    reason: str

    def __str__(self) -> str:
        return f"{self.area} -{self.points}: {self.reason}"


def deductions(skill: Skill, others: Sequence[Skill]) -> list[Deduction]:
    """Return every deduction from a skill's score."""
    areas = {"description": _description(skill), "content": _content(skill), "activation": _activation(skill, others)}
    return [Deduction(area, *cost) for area, costs in areas.items() for cost in costs]


@cache  # Each description is compared with every other.
def _words(text: str) -> frozenset[str]:
    # Cut to five letters, so that `verify` and `verifies` are one word.
    return frozenset(word[:5] for word in _WORD.findall(text.lower()) if word not in _COMMON)


def _description(skill: Skill) -> Iterator[Cost]:
    text = skill.description
    if not text:
        yield 100, "there is no description"
        return
    if len(text) < 60:
        yield 40, f"{len(text)} characters cannot say both what the skill does and when; write 60 or more"
    if len(text) > 600:
        yield 10, "it is over 600 characters, which every conversation pays for"
    if len(_words(_TRIGGER.sub("", text)) - _words(skill.name)) < 3:
        yield 30, "it says little of what the skill does, beyond its name"
    if vague := sorted({word.lower() for word in _VAGUE.findall(text)}):
        yield min(30, 15 * len(vague)), f"it is vague ({', '.join(vague)}); name the tasks, tools and files"
    if _PERSONAL.search(text):
        yield 10, "it speaks as 'I' or to 'you'; it goes into a system prompt, so use the third person"
    if _UNFINISHED.search(text):
        yield 40, "it holds a placeholder such as TODO"


def _content(skill: Skill) -> Iterator[Cost]:
    body, kinds = skill.body.strip(), [token.type for token in skill.tokens]
    if not body:
        yield 100, "there are no instructions after the front matter"
        return
    if len(body) < 300:
        yield 35, "the instructions are under 300 characters, too few for a procedure"
    if body.count("\n") >= _MOST_LINES or len(body) > _MOST_CHARACTERS:
        yield 35, "it is over 500 lines or about 5,000 tokens; move the detail to references/"
    if "heading_open" not in kinds:
        yield 10, "it has no headings"
    if "ordered_list_open" not in kinds and kinds.count("heading_open") < 4:
        yield 15, "it has neither numbered steps nor sections to follow"
    if "fence" not in kinds and "code_block" not in kinds:
        yield 15, "it shows no command or example in a code block"
    if not _WHEN_IT_FAILS.search(body):
        yield 15, "it does not say what to do on a failure, or when to stop and ask"
    if any(_UNFINISHED.search(token.content) for token in skill.tokens if token.type == "inline"):
        yield 20, "it holds a placeholder such as TODO"
    references = (path for path in sorted((skill.folder / "references").rglob("*")) if path.is_file())
    if unused := [path.name for path in references if path.resolve() not in skill.linked and path.name not in body]:
        yield 10, f"nothing points to {', '.join(unused[:5])} in references/, so no agent will read it"


def _activation(skill: Skill, others: Sequence[Skill]) -> Iterator[Cost]:
    text, words = skill.description, _words(skill.description)
    if not text:
        yield 100, "an agent chooses a skill by its description, and there is none"
        return
    trigger = _TRIGGER.search(text)
    if not trigger:
        yield 50, "the description does not say when to use the skill; add 'Use when ...'"
    elif len(_words(trigger["occasions"])) < 4:
        yield 25, "it names few occasions; add the words that people would ask with"
    if _EVERYTHING.search(text):
        yield 35, "it claims every task, so it will be chosen where it does not apply"
    if set(skill.name.split("-")) <= _GENERIC_NAMES:
        yield 20, "the name says nothing of the job"
    elif not words & _words(skill.name):
        yield 10, "the description shares no word with the name"
    for other in others:
        theirs = _words(other.description)
        if other.name != skill.name and len(words & theirs) > 0.6 * len(words | theirs):
            yield 35, f"the description is much like that of {other.name}, so an agent cannot choose between them"
            break
    if vendor := [key for key in VENDOR_KEYS if key in skill.front]:
        yield 10, f"the format has no {', '.join(vendor)}; a strict loader will refuse the skill"


@dataclass(frozen=True)
class Linted:
    """The errors and the score of one skill."""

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
        """Return the result as `--json` prints it."""
        return {
            "name": self.name,
            "path": self.folder.absolute(),
            "status": self.status,
            "scores": self.scores,
            "errors": [str(error) for error in self.errors],
            "deductions": [asdict(each) for each in self.deductions],
        }

    def lines(self) -> list[str]:
        """Return the result as the terminal shows it."""
        details = [*(f"error: {each}" for each in self.objections), *map(str, self.deductions)]
        return [f"{self.status} {self.name}: {self.summary}", *(f"  {line}" for line in details)]


def lint(paths: Iterable[Path], min_score: int = DEFAULT_MIN_SCORE) -> list[Linted]:
    """Check and score every skill below the given paths."""
    folders = {folder.resolve(): folder for path in paths for folder in find_skills(path)}
    skills = [read_skill(folder) for folder in folders.values()]
    return [Linted(skill.name, skill.folder, skill.errors, deductions(skill, skills), min_score) for skill in skills]
