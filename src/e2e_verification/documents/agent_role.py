"""A role that a coding agent can take: which skills it uses, what it answers for, and when it stops."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import Field

from e2e_verification.documents.base import Fault, Located, Model
from e2e_verification.documents.fields import Text, Version
from e2e_verification.documents.model_plan import Slug


class Handoff(Model):
    inputs: list[Text]
    """What the role is given."""
    outputs: list[Text]
    """What it hands back."""


class AgentRole(Located):
    """A thin role for a coding agent. The procedures are in its skills."""

    version: Version
    """The version of the format."""
    name: Slug
    """The file's name, without its extension."""
    description: Text
    """What the role is for."""
    skills: list[Slug]
    """The names of its skills."""
    default_workflows: list[Text] = []
    """Workflows to start from, as paths under the asset root."""
    responsibilities: list[Text] = Field(min_length=1)
    """What it answers for."""
    stop_conditions: list[Text] = Field(min_length=1)
    """When it stops and asks."""
    handoff: Handoff
    """What goes in and what comes out."""

    def faults(self) -> Iterator[Fault]:
        stem = Path(self.source.file).stem
        if stem and stem != self.name:
            yield Fault(f"must be the file's name, '{stem}'", "name")
