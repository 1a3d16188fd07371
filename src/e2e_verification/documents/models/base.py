"""What every document model shares.

The string under a field is its description. Only the schema writer reads it, so it costs nothing at start-up.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self, TypeAlias

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    GetCoreSchemaHandler,
    ModelWrapValidatorHandler,
    PlainValidator,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic.alias_generators import to_camel
from pydantic_core import CoreSchema, core_schema

from e2e_verification.documents.data_files import DataFiles
from e2e_verification.documents.errors import Key, MappingNode, Problem, Source, plain
from e2e_verification.documents.values import names_in

if TYPE_CHECKING:
    from e2e_verification.documents.values import Json

    Value: TypeAlias = Json
    Place: TypeAlias = Source
else:
    # The parser yields nothing but JSON values, so there is nothing to validate again.
    Value = Annotated[Any, PlainValidator(plain)]
    Place = Any

SHARED_EMPTY: dict[type, object] = {list: [], dict: {}}


def shared_empty(kind: type) -> Callable[[], Any]:
    """Return a default factory that gives everyone the same empty list or dict, which nobody may change."""
    return lambda: SHARED_EMPTY[kind]


class Fault:
    """A broken rule. `keys` lead to the part at fault; without any, something is missing from the whole."""

    def __init__(self, message: str, *keys: Key) -> None:
        self.message, self.keys = message, keys


@dataclass(slots=True)
class ValidationContext:
    """What one validation of a document gathers beside pydantic's own errors."""

    place: Source  # Of the innermost mapping that is being validated.
    problems: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)
    owners: dict[int, type["Model"]] = field(default_factory=dict)  # By id: the mappings that failed, and as what.
    data_files: DataFiles = field(default_factory=DataFiles)


class Model(BaseModel):
    """The base of every part of a document: frozen, strict about keys, and with located errors."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, coerce_numbers_to_str=True)

    internal: ClassVar[frozenset[str]] = frozenset()  # Fields that no document may write.
    refused_keys: ClassVar[dict[str, str]] = {}  # Keys that people try, and what to write instead.
    short_forms: ClassVar[list[dict[str, Any]]] = []  # JSON Schemas of what `expand` takes in place of a mapping.
    unknown_key_advice: ClassVar[str] = ""  # Said when no key is close to the one that was written.

    # Building the validators of every model takes longer than a small run, and most documents use few of them.
    # So a nested model is built when a document first has one. JSON Schemas need the whole tree, and switch this off.
    built_on_use: ClassVar[bool] = True

    @classmethod
    def __get_pydantic_core_schema__(cls, source: type[BaseModel], handler: GetCoreSchemaHandler) -> CoreSchema:
        if handler.field_name is None or not Model.built_on_use:
            return handler(source)
        return core_schema.with_info_plain_validator_function(cls._read_nested)

    @classmethod
    def _read_nested(cls, written: Any, info: ValidationInfo) -> Any:
        return cls.__pydantic_validator__.validate_python(written, context=info.context)

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        # pydantic would copy each empty default for each instance, and a check has more than a dozen.
        # Models are never changed, so they all share one.
        for name, default in list(vars(cls).items()):
            if type(default) in (list, dict) and not default and not name.startswith("_") and name not in vars(Model):
                setattr(cls, name, Field(default_factory=shared_empty(type(default))))

    @classmethod
    def expand(cls, written: Any) -> Any:
        """Turn a short form into the mapping that it stands for."""
        return written

    @classmethod
    def with_files(cls, written: dict[str, Any], context: ValidationContext) -> dict[str, Any]:
        """Put in what the files hold that a mapping names in place of a value."""
        return written

    def normalise(self) -> None:
        """Move what short keys say to the keys that they stand for, once the model is valid."""

    def _replace(self, short_keys: set[str], **fields: object) -> None:
        """Change fields, for `normalise` only: the model is frozen to everyone else."""
        self.__dict__.update(dict.fromkeys(short_keys), **fields)
        self.model_fields_set.difference_update(short_keys)
        self.model_fields_set.update(fields)

    def faults(self) -> Iterator[Fault]:
        """Yield each broken rule that spans several keys. Only documents are asked, not models that code builds."""
        return iter(())

    def names(self) -> set[str]:
        """Return every `${name}` that this part of a document refers to."""
        return set(names_in(self))

    def written(self) -> set[str]:
        """Return the keys that were given a value, as documents spell them."""
        values = self.__dict__
        return {name.rstrip("_") for name in self.model_fields_set if values.get(name) is not None} - self.internal

    @model_validator(mode="wrap")
    @classmethod
    def _read(cls, written: Any, handler: ModelWrapValidatorHandler[Self], info: ValidationInfo) -> Self:
        context = info.context
        if isinstance(written, BaseModel):
            return handler(written)
        if type(context) is not ValidationContext:
            model = handler(cls.expand(written))
            model.normalise()
            return model
        outer = place = context.place
        if type(written) is MappingNode:
            place = context.place = Source(written.file, written.line, written)
        try:
            expanded = cls.expand(cls._without_free_keys(written, context))
            model = handler(cls.with_files(expanded, context) if isinstance(expanded, dict) else expanded)
        except ValidationError:
            context.owners[id(written)] = cls
            raise
        finally:
            context.place = outer
        if "source" in cls.internal:
            model.__dict__["source"] = place
        model.normalise()
        for fault in model.faults():
            # What seems to be missing from a mapping with an error in it is most likely that same error.
            if fault.keys or id(written) not in context.owners:
                context.problems.append(place.problem(fault.message, *fault.keys))
        return model

    @classmethod
    def _without_free_keys(cls, written: Any, context: ValidationContext) -> Any:
        if not isinstance(written, dict) or written.keys() <= keys_of(cls):
            return written
        for key in cls.internal.intersection(written):
            context.problems.append(context.place.problem(cls.refused_keys.get(key, "unknown key"), key))
        return {key: value for key, value in written.items() if str(key)[:2] != "x-" and key not in cls.internal}


class Located(Model):
    """A part of a document that evidence and errors point at."""

    internal = frozenset({"source"})

    source: Place = Field(default=Source(), exclude=True, repr=False)


@cache
def keys_of(model: type[Model]) -> frozenset[str]:
    """Return the keys that a document may write."""
    return frozenset(info.alias or name for name, info in model.model_fields.items()) - model.internal


class CamelCase(BaseModel):
    """The base of the JSON documents that commands print, whose keys are camelCase."""

    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True, defer_build=True)
