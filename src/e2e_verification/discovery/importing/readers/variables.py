"""The variables of a collection or of a shell script."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from e2e_verification.discovery.importing.placeholders import pending, pending_variable
from e2e_verification.documents.errors import InvalidInput

_MOST_CHARACTERS = 50_000_000  # That variables may put in, in all. Those that hold each other grow without bound.


@dataclass
class ForeignVariables:
    """Gives a variable's value, or a pending name if the value is secret or unknown."""

    is_secret: Callable[[str, str], bool]  # By name and value.
    profile_vars: Collection[str] = ()
    values: dict[str, str] = field(default_factory=dict)
    secrets: list[str] = field(default_factory=list)
    _characters: int = 0

    def define(self, name: str, value: str, *, secret: bool = False) -> None:
        """Set a variable. Of one that is secret, the value is kept only to be looked for elsewhere."""
        if secret or self.is_secret(name, value):
            self.secrets.append(value)
            self.values[name] = pending_variable(name)
        elif value:
            self.values[name] = value

    def value_of(self, name: str, default: str = "") -> str:
        """Return what stands for a variable in a request."""
        if default and name not in self.values:
            self.define(name, default)
        value = self.values.get(name) or (pending(name) if name in self.profile_vars else pending_variable(name))
        self._characters += len(value) + 50
        if self._characters > _MOST_CHARACTERS:
            raise InvalidInput(f"the file's variables make more than the limit of {_MOST_CHARACTERS // 10**6} MB")
        return value
