"""A request's signature and uploads, and how far its event stream is read."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import GetPydanticSchema, PlainSerializer, ValidatorFunctionWrapHandler, WrapValidator

from e2e_verification.documents.models.base import Fault, Model
from e2e_verification.documents.models.fields import Amount, Flag, Positive, Text, or_its_item


class Sign(Model):
    """A webhook signature."""

    scheme: Literal["standard", "github", "stripe", "shopify", "slack", "hmac"]
    """The service whose way of signing to follow."""
    secret: Text
    """The shared secret, best as ${env:NAME}."""
    header: Text = "X-Signature"
    """For `hmac`: the header that carries the signature."""
    algorithm: Literal["sha1", "sha256", "sha512"] = "sha256"
    """For `hmac`: the hash."""
    encoding: Literal["hex", "base64"] = "hex"
    """For `hmac`: how the signature is written."""
    forgeries: Flag = False
    """First send forged requests, each of which must get a 4xx."""

    def faults(self) -> Iterator[Fault]:
        if self.scheme != "hmac":
            for key in sorted(self.written() & {"header", "algorithm", "encoding"}):
                yield Fault(f"the scheme '{self.scheme}' fixes this; only `hmac` takes it", key)


class Upload(Model):
    """A path alone is short for `file`. `text` gives the content in place of a file."""

    short_forms = [{"type": "string"}]

    file: Text | None = None
    """The file to send."""
    text: str | None = None
    """The content to send, in place of a file."""
    name: Text | None = None
    """The file name that the server sees."""
    content_type: Text | None = None
    """The media type of the part."""

    @classmethod
    def expand(cls, written: Any) -> Any:
        return {"file": written} if isinstance(written, str) else written

    def faults(self) -> Iterator[Fault]:
        if (self.file is None) == (self.text is None):
            yield Fault("an upload needs exactly one of file and text")


def _uploads(written: Any, handler: ValidatorFunctionWrapHandler) -> Any:
    if written == []:
        raise ValueError("must name at least one file")
    return handler(written) if isinstance(written, list) else handler([written])[0]


# One file stays an `Upload`. It is validated as a list, since a union would report each mistake twice.
Uploads: TypeAlias = Annotated[
    Upload | list[Upload],
    GetPydanticSchema(lambda _, handler: handler(list[Upload])),
    WrapValidator(_uploads),
    PlainSerializer(lambda uploads: uploads),
    or_its_item(),
]


class Stream(Model):
    """How far an event stream is read: until either limit is reached, or the server ends it."""

    events: Positive | None = None
    """Stop after so many events."""
    seconds: Amount | None = None
    """Stop after so long."""

    def faults(self) -> Iterator[Fault]:
        if not self.written():
            yield Fault("needs `events`, `seconds` or both")
