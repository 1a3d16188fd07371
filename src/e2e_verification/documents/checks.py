"""Checks, their cleanup, access rows and scenarios."""

from pydantic import Field

from e2e_verification.documents.actions import Action
from e2e_verification.documents.base import Located, Model, Value
from e2e_verification.documents.expectations import Statuses


class Find(Action):
    items: str = "$[*]"
    match: dict[str, Value]  # JSONPath within an item -> the value that it must equal.
    next: str | None = None
    settle_seconds: float | None = None


class Cleanup(Located):
    find: Find | None = None
    owned: Action | None = None
    remove: Action | None = None
    verify: Action | None = None
    covered_by: str | None = None
    none: str | None = None


class Denied(Model):
    status: Statuses = [401, 403, 404]
    redirect: list[str] = []
    text: list[str] = []


class Labelled(Action):
    id: str = ""
    title: str = ""
    tags: list[str] = []
    for_each: list[dict[str, Value]] = []


class AccessRow(Labelled):
    allow: list[str] = []
    skip: list[str] = []
    control: str | None = None
    proof: str | None = None
    denied: Denied | None = None
    denied_only: bool = False
    draft: bool = False


class Check(Labelled):
    roles: list[str] = []
    cleanup: Cleanup | None = None
    continue_: bool = Field(False, alias="continue")
    access: list[AccessRow] = []


class Scenario(Located):
    id: str
    title: str = ""
    role: str | None = None
    roles: list[str] = []
    tags: list[str] = []
    for_each: list[dict[str, Value]] = []
    requires: list[Check] = []
    steps: list[Check]
