"""The grammar of `assert`. A document is held to it when it is loaded, so a slip is found before any write is sent."""

import ast
import re
from decimal import Decimal
from functools import lru_cache

from e2e_verification.documents.errors import suggest
from e2e_verification.documents.values import PLACEHOLDER

FUNCTION_NAMES = (
    *("len", "sum", "min", "max", "sorted", "distinct", "all", "any"),
    *("abs", "round", "number", "date", "days"),
)
OPERATOR_NODES = (
    *(ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.In, ast.NotIn, ast.Is, ast.IsNot, ast.Not),
    *(ast.Add, ast.Sub, ast.USub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod),
)
SLOT = re.compile(r"_slot_([0-9]+)_")  # Stands for a `${name}`, whose value is never parsed.

_SYNTAX = (
    *OPERATOR_NODES,
    *(ast.Constant, ast.Name, ast.Attribute, ast.Subscript, ast.Slice, ast.List, ast.Tuple, ast.Call),
    *(ast.UnaryOp, ast.BinOp, ast.BoolOp, ast.boolop, ast.Compare, ast.IfExp),
    *(ast.ListComp, ast.GeneratorExp, ast.comprehension, ast.expr_context),
)
_LACKS: dict[type[ast.AST], str] = {
    **dict.fromkeys((ast.Set, ast.SetComp), "sets; write a list, or distinct(...)"),
    **dict.fromkeys((ast.Dict, ast.DictComp), "objects; compare their keys, or use `equals`"),
    **dict.fromkeys((ast.BitAnd, ast.BitOr, ast.Invert), "`&`, `|` or `~`; write `and`, `or` or `not`"),
    ast.Pow: "powers",
    ast.JoinedStr: "f-strings; join texts with +",
    ast.keyword: "named arguments",
}
_DECIMAL = re.compile(r"Decimal\('([0-9.E+-]+)'\)")


@lru_cache(maxsize=1024)
def parse_expression(expression: str) -> ast.expr:
    """Parse an `assert`, or raise ValueError, which says what is wrong."""
    numbers = iter(range(len(expression)))
    source = PLACEHOLDER.sub(lambda found: "${" if found[1] is None else f"_slot_{next(numbers)}_", expression.strip())
    source = f"({source}\n)"  # So that it may run over several lines.
    try:
        tree = ast.parse(source, mode="eval").body
        for node in ast.walk(tree):
            _check_syntax(node)
    except (SyntaxError, RecursionError, MemoryError) as error:
        raise ValueError(f"not an expression: {getattr(error, 'msg', 'it is too complex')}") from None
    lines = source.encode().splitlines()  # `ast.get_source_segment` would split them again for each number.
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, float):
            written = lines[node.lineno - 1][node.col_offset : node.end_col_offset]
            node.value = _exact(written.decode())  # type: ignore[assignment]
    return tree


def _exact(number: str) -> Decimal:
    try:
        return Decimal(number)
    except ArithmeticError:
        raise ValueError("a number in it is out of range") from None


def as_written(node: ast.AST) -> str:
    """Return a part of an expression as text."""
    return _DECIMAL.sub(r"\1", ast.unparse(node))


def _check_syntax(node: ast.AST) -> None:
    if not isinstance(node, _SYNTAX):
        raise ValueError(f"`assert` has no {_LACKS.get(type(node), type(node).__name__)}")
    if isinstance(node, ast.Constant) and not isinstance(node.value, str | int | float | None):
        raise ValueError(f"`assert` has no {type(node.value).__name__}")
    if isinstance(node, ast.comprehension) and not isinstance(node.target, ast.Name):
        raise ValueError("`for` takes one name")
    if isinstance(node, ast.Call) and (name := ast.unparse(node.func)) not in FUNCTION_NAMES:
        raise ValueError(f"there is no function {name}{suggest(name, FUNCTION_NAMES)}")
