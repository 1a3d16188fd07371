"""The keys that make a request one of GraphQL."""

from collections.abc import Iterator
from typing import Any

from e2e_verification.documents.graphql.queries import UNKNOWN, Operation, operations_of, with_stand_ins
from e2e_verification.documents.models.base import Fault, Model, Value
from e2e_verification.documents.models.fields import Text
from e2e_verification.documents.risk import Risk


class GraphqlQuery(Model):
    """A GraphQL query or mutation. Its text alone is short for `query`."""

    short_forms = [{"type": "string"}]

    query: Text | None = None
    """The text. A ${name} in it stands for one value, or for a part of a string."""
    file: Text | None = None
    """A file that holds the text."""
    endpoint: Text | None = None
    """The `path` of one of the profile's `graphql` endpoints, where there are several."""
    operation_name: Text | None = None
    """The operation to run, where the text holds several."""

    @classmethod
    def expand(cls, written: Any) -> Any:
        return {"query": written} if isinstance(written, str) else written

    @property
    def operations(self) -> tuple[Operation, ...]:
        try:
            return operations_of(with_stand_ins(self.query or ""), self.operation_name)
        except ValueError:  # Loading reports it.
            return (UNKNOWN,)

    @property
    def risk(self) -> Risk:
        return Risk.WRITE if any(each.may_write for each in self.operations) else Risk.READ_ONLY

    @property
    def label(self) -> str:
        """Its file, or else its text on one line."""
        return " ".join(filter(None, (self.file or " ".join((self.query or "").split()), self.operation_name)))

    def faults(self) -> Iterator[Fault]:
        if (self.query is None) == (self.file is None):
            yield Fault("needs exactly one of query and file; write a query in quotes")


class GraphqlKeys(Model):
    """The keys that make a request, or a login, one of GraphQL."""

    graphql: GraphqlQuery | None = None
    """Send this query or mutation to one of the profile's `graphql` endpoints, in place of `path` and `body`."""
    endpoint: Text | None = None
    """Short for `graphql.endpoint`."""
    variables: dict[str, Value] = {}
    """The variables of `graphql`."""

    def normalise(self) -> None:
        if self.graphql:
            # It is an HTTP request like any other, though neither key counts as written.
            method = {} if "method" in self.model_fields_set else {"method": "POST"}
            self.__dict__.update(method, path=self.__dict__["path"] or "")

    def bind_graphql(self, text: str, path: str, base: str) -> None:
        """Put in the query's text and its endpoint, for loading only: the model is frozen to everyone else."""
        assert self.graphql is not None
        self.__dict__.update(graphql=self.graphql.model_copy(update={"query": text}), path=path, base=base)

    def graphql_faults(self) -> Iterator[Fault]:
        """Yield a fault for each key that does not go with `graphql`, or needs it."""
        written = self.written()
        if self.graphql is None:
            for key in sorted(written & {"endpoint", "variables"}):
                yield Fault("applies only to `graphql`", key)
            return
        for key in sorted(written & {"path", "base"}):
            yield Fault("`graphql` goes to one of the profile's `graphql` endpoints; choose it with `endpoint`", key)
        for key in sorted(written & {"body", "form", "text", "files", "from_form"}):
            yield Fault("a request has one body, and `graphql` is another; give values in `variables`", key)
        if self.endpoint and self.graphql.endpoint:
            yield Fault("`graphql.endpoint` says the same; keep one of them", "endpoint")
        if self.__dict__["method"] not in ("GET", "POST"):
            yield Fault("GraphQL is sent by POST or GET", "method")
