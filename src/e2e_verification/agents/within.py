"""`--within PACKET`: a run may reach no further than the packet's scope."""

from collections.abc import Iterable
from pathlib import Path
from typing import Self

from pydantic import ValidationError
from pydantic.alias_generators import to_camel, to_snake

from e2e_verification.documents.errors import InvalidInput
from e2e_verification.documents.parse.tree import parse_file
from e2e_verification.documents.values import Json
from e2e_verification.drivers.target import Target
from e2e_verification.engine.scope import excess
from e2e_verification.evidence.records import Scope

PACKET_KIND = "e2e-verification-agent-task"


def scope_document(scope: Scope) -> dict[str, Json]:
    """Return a scope with the keys that a task packet uses."""
    return {to_camel(key): value for key, value in scope.model_dump(mode="json").items()}


class PacketLimits:
    """The limits that a task packet puts on a command run with `--within`."""

    def __init__(self, packet: Path, scope: Scope) -> None:
        self._packet, self._scope = packet, scope

    @classmethod
    def of_packet(cls, path: Path) -> Self:
        """Read the limits from a task packet file."""
        packet = parse_file(path).value
        if not isinstance(packet, dict) or packet.get("kind") != PACKET_KIND:
            raise InvalidInput(f"--within {path}: this is no task packet; `e2e-verify agent-task --output` writes one")
        if not isinstance(written := packet.get("scope"), dict) or not written:
            raise InvalidInput(
                f"--within {path}: the packet has no scope, so it allows nothing; "
                "make it with `agent-task --run-dir DIR` or `agent-task --workflow FILE`"
            )
        try:
            return cls(path, Scope.model_validate({to_snake(key): value for key, value in written.items()}))
        except ValidationError as error:
            raise InvalidInput(
                f"{path}: scope.{error.errors()[0]['loc'][0]} is damaged; make the packet again"
            ) from None

    def require(self, wanted: Scope, targets: Iterable[Target] = ()) -> None:
        """Raise InvalidInput if the scope of these targets goes beyond the packet's."""
        if beyond := excess(wanted, self._scope, targets):
            lines = [f"--within {self._packet} does not allow {each}" for each in beyond]
            advice = "Nothing was sent. Keep to the packet's `scope`, or ask whoever made it for a wider one."
            raise InvalidInput("\n".join([*lines, advice]))
