"""What `try` asks: the words of its command line, as the keys of a check."""

from collections.abc import Sequence
from dataclasses import dataclass

from e2e_verification.documents.errors import InvalidInput, MappingNode, plain
from e2e_verification.documents.parse.tree import parse_text
from e2e_verification.documents.values import Json

_EXAMPLE = "such as: e2e-verify try --role alice GET /orders"
_BARRED = {
    "files",
    "body_file",
    "command",
    "read",
    "stub",
    "role",
    "roles",
    "allow",
    "skip",
    "risk",
    "cleanup",
    "confirm",
    "unchanged",
    "expect",
    "capture",
}


@dataclass(frozen=True)
class Question:
    """One read, as it was typed."""

    words: Sequence[str]  # The path, perhaps after a method.
    is_a_page: bool = False
    graphql: str = ""
    headers: Sequence[str] = ()
    further: str = ""  # Keys of a check, as YAML or JSON.

    def keys(self) -> dict[str, Json]:
        """Return the keys of a check that makes this read."""
        keys = {**self._address(), **({"graphql": self.graphql} if self.graphql else {}), **self._further()}
        if self.headers and isinstance(written := keys.get("headers", {}), dict):
            keys["headers"] = written | dict(map(_header, self.headers))
        if keys.keys().isdisjoint({"path", "route", "graphql"}):
            raise InvalidInput(f"say what to read, {_EXAMPLE}")
        return keys

    def _address(self) -> dict[str, Json]:
        if not self.words:
            return {}
        *before, address = self.words
        if before[1:] or not all(map(str.isalpha, before)) or not address.startswith(("/", "http", "${")):
            raise InvalidInput(f"give a path that starts with /, and before it at most a method, {_EXAMPLE}")
        method: dict[str, Json] = {"method": before[0].upper()} if before and before[0].upper() != "GET" else {}
        return {**method, "route" if self.is_a_page else "endpoint" if self.graphql else "path": address}

    def _further(self) -> dict[str, Json]:
        if not self.further:
            return {}
        parsed = parse_text(self.further, "--with")
        if parsed.problems or not isinstance(parsed.value, MappingNode):
            raise InvalidInput("--with takes keys of a check, such as --with '{query: {page: 2}}'")
        if barred := sorted(_BARRED.intersection(parsed.value)):
            raise InvalidInput(
                f"--with: `{barred[0]}` has no place here; `try` reads one address, sends no file and judges nothing"
            )
        return dict(plain(parsed.value))


def _header(written: str) -> tuple[str, Json]:
    name, colon, value = written.partition(":")
    if not (colon and name.strip()):
        raise InvalidInput("--header takes NAME: VALUE, such as --header 'Accept: text/csv'")
    return name.strip(), value.strip()
