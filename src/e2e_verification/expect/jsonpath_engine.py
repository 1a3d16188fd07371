"""The JSONPath library, with exact numbers and a time limit on patterns. Imported only for paths that need it."""

import operator
from decimal import Decimal
from typing import Any, cast

from iregexp_check import check as is_iregexp
from jsonpath_rfc9535 import JSONPathEnvironment, JSONPathError, JSONPathNodeList, Parser
from jsonpath_rfc9535.filter_expressions import NOTHING, ComparisonExpression, Expression, FilterContext, FloatLiteral
from jsonpath_rfc9535.function_extensions import Match
from jsonpath_rfc9535.function_extensions._pattern import map_re
from jsonpath_rfc9535.tokens import TokenStream

from e2e_verification.documents.values import Json
from e2e_verification.expect.observation import CannotJudge
from e2e_verification.expect.patterns import Pattern
from e2e_verification.expect.values import is_number, same

_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class _ExactComparison(ComparisonExpression):
    """The library orders only int and float: beside a Decimal, `>` would silently match nothing."""

    def evaluate(self, context: FilterContext) -> bool:
        left, right = _operand(self.left, context), _operand(self.right, context)
        if self.operator not in _ORDER:
            return same(left, right) == (self.operator == "==")
        if (is_number(left) and is_number(right)) or (isinstance(left, str) and isinstance(right, str)):
            return bool(_ORDER[self.operator](left, right))
        return self.operator.endswith("=") and same(left, right)


def _operand(expression: Expression, context: FilterContext) -> Any:
    value = expression.evaluate(context)
    if isinstance(value, JSONPathNodeList):
        return value[0].value if value else NOTHING
    return value


class _ExactParser(Parser):
    """Parses a path so that its numbers and comparisons are exact."""

    def parse_integer_literal(self, stream: TokenStream) -> Expression:
        super().parse_integer_literal(stream)  # It checks the syntax, but reads the number through a float.
        return _exact_literal(stream)

    def parse_float_literal(self, stream: TokenStream) -> Expression:
        super().parse_float_literal(stream)
        return _exact_literal(stream)

    def parse_infix_expression(self, stream: TokenStream, left: Expression) -> Expression:
        parsed = super().parse_infix_expression(stream, left)
        if isinstance(parsed, ComparisonExpression):
            return _ExactComparison(parsed.token, parsed.left, parsed.operator, parsed.right)
        return parsed


def _exact_literal(stream: TokenStream) -> Expression:
    return FloatLiteral(stream.current, value=cast(float, Decimal(stream.current.value)))


class _TimedMatch(Match):
    """JSONPath's `match` and `search`, with a time limit."""

    def __init__(self, frame: str) -> None:
        self._frame = frame

    def __call__(self, string: object, pattern: object) -> bool:
        if not (isinstance(string, str) and isinstance(pattern, str) and is_iregexp(pattern)):
            return False
        return Pattern(self._frame % map_re(pattern)).found_in(string)


class _Environment(JSONPathEnvironment):
    """The library's settings, with the exact parser and the timed functions."""

    parser_class = _ExactParser


_ENVIRONMENT = _Environment()
_ENVIRONMENT.function_extensions.update(match=_TimedMatch(r"\A(?:%s)\Z"), search=_TimedMatch("%s"))


class Query:
    """A compiled JSONPath."""

    def __init__(self, path: str) -> None:
        try:
            self._query = _ENVIRONMENT.compile(path)
        except (JSONPathError, ArithmeticError, ValueError, RecursionError):
            # The library's message may quote part of a substituted value, which could not be masked.
            raise CannotJudge("the JSONPath is not valid once its values are filled in") from None
        self.singular = self._query.singular_query()

    def values(self, document: Json) -> list[Json]:
        """Return the values that it selects."""
        try:
            return [cast(Json, node.value) for node in self._query.finditer(cast(Any, document))]
        except (JSONPathError, RecursionError):
            depth = _ENVIRONMENT.max_recursion_depth
            raise CannotJudge(f"the JSON is nested more than {depth} levels deep") from None
