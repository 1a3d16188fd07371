"""The base of the models for other tools' files, which write null or a number wherever they like."""

from typing import Annotated, Any, TypeAlias

from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator
from pydantic.alias_generators import to_camel

from e2e_verification.documents.values import as_text

AnyText: TypeAlias = Annotated[str, BeforeValidator(as_text)]


class LenientModel(BaseModel):
    """Reads keys in camel case, passes over those that it does not know, and takes null for a missing key."""

    model_config = ConfigDict(alias_generator=to_camel)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, written: Any) -> Any:
        written = cls.expand(written)
        if not isinstance(written, dict):
            return written
        return {key: value for key, value in written.items() if value is not None}

    @classmethod
    def expand(cls, written: Any) -> Any:
        """Return the usual form of what may be written in a shorter or an older way."""
        return written
