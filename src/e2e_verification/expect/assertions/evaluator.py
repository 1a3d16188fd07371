"""`assert`: an expression in Python's syntax over JSON values. Imported only by checks that have one."""

import ast
import time
from typing import Any

import simpleeval

from e2e_verification.documents.expressions import SLOT, as_written, parse_expression
from e2e_verification.documents.values import PLACEHOLDER, Json, Lookup, Unresolved, as_text
from e2e_verification.expect.assertions.operations import FUNCTIONS, OPERATORS, truth, whole_number, within
from e2e_verification.expect.observation import CannotJudge, Comparison, Observation, Quoted, Unproven, field_names
from e2e_verification.expect.reading import is_markup, reads_in
from e2e_verification.expect.values import kind_of, show, show_raw

TIME_LIMIT_SECONDS = 5.0
MAX_BUILT = 20_000_000  # Characters and items that `+`, slices and sorting may make in all.
_MAX_OPERANDS = 8

_CONSTANTS: dict[str, Json] = {"true": True, "false": False, "null": None}


def judge_assertion(expression: str, seen: Observation, lookup: Lookup) -> Comparison:
    """Evaluate an `assert`; if it does not hold, show the values of its parts."""
    slots = [lookup(found[1]) for found in PLACEHOLDER.finditer(expression) if found[1] is not None]
    evaluator = _Evaluator(seen, lookup, slots)
    try:
        result = evaluator.eval(expression, _parse(expression))
    except Unproven as error:
        return Comparison(False, expression, str(error), unproven=True)
    except CannotJudge as error:
        reason = str(error)
    except RecursionError:
        reason = "the expression or the value is nested too deeply"
    except ArithmeticError:
        reason = "a number or a date is out of range"
    else:
        if result is True:
            return Comparison(True, expression)
        reason = "" if result is False else f"the result is of type {kind_of(result)}, not true or false"
    operands = evaluator.operands(expression)
    parts = [
        f"{name}: {show_raw(seen.text) if value is seen.text else show(value)}" for name, value in operands.items()
    ]
    parts = sorted(parts, key=lambda part: len(part) > 200)[:_MAX_OPERANDS]  # Long ones last: evidence cuts.
    # What is compared with a secret, or made from one, is as secret.
    names = tuple(name for written in operands for name in field_names(written))
    quoted = [Quoted(value, names + field_names(written)) for written, value in operands.items()]
    return Comparison(False, expression, "; ".join(filter(None, (reason, *parts))) or "false", quoted)


def _parse(expression: str) -> ast.expr:
    try:
        return parse_expression(expression)
    except ValueError as error:
        raise CannotJudge(str(error)) from None


class _Evaluator(simpleeval.SimpleEval):  # type: ignore[misc]
    """Evaluates an expression over JSON values and dates. A dot reads a key, so no Python object is in reach."""

    def __init__(self, seen: Observation, lookup: Lookup, slots: list[Json]) -> None:
        looking = {ast.In: self._is_in, ast.NotIn: self._is_not_in}
        super().__init__(operators=OPERATORS | looking, functions=FUNCTIONS, names={})
        self.nodes |= dict.fromkeys((ast.List, ast.Tuple), self._eval_list)
        self.nodes |= dict.fromkeys((ast.ListComp, ast.GeneratorExp), self._eval_comprehension)
        self._seen, self._lookup, self._slots = seen, lookup, slots
        self._deadline = time.monotonic() + TIME_LIMIT_SECONDS
        self._built = 0
        self._negated = False  # Whether an odd number of `not` stands around the part being evaluated.
        self._loop_names: dict[str, object] = {}
        self._values: dict[ast.AST, object] = {}  # Of the parts outside any comprehension.

    def operands(self, expression: str) -> dict[str, object]:
        """Return each part that was worked out, with its value; of `json.a.b`, the longest that exists."""
        written = [found[0] for found in PLACEHOLDER.finditer(expression) if found[1] is not None]
        inner = {node.value for node in self._values if isinstance(node, ast.Attribute | ast.Subscript)}
        return {
            SLOT.sub(lambda slot: written[int(slot[1])] if written else slot[0], as_written(node)): value
            for node, value in self._values.items()
            if node not in inner and _is_worth_showing(node, value)
        }

    def _eval(self, node: ast.AST) -> Any:
        if time.monotonic() > self._deadline:
            raise CannotJudge(f"the expression ran for more than {TIME_LIMIT_SECONDS:g} s")
        # The inherited method walks every value that passes, in search of Python objects.
        negates = isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not)
        self._negated ^= negates
        value = self.nodes[type(node)](node)
        self._negated ^= negates
        if isinstance(value, str | list) and _makes_a_copy(node):
            self._built += len(value)
            if self._built > MAX_BUILT:
                raise CannotJudge(f"the expression builds more than {MAX_BUILT:,} characters and items")
        if not self._loop_names:
            self._values[node] = value
        return value

    def _is_in(self, item: object, whole: object) -> bool:
        return self._look_for(item, whole, must_be_absent=self._negated)

    def _is_not_in(self, item: object, whole: object) -> bool:
        return not self._look_for(item, whole, must_be_absent=not self._negated)

    def _look_for(self, item: object, whole: object, *, must_be_absent: bool) -> bool:
        found = within(item, whole)
        if found or not must_be_absent:
            return found
        if isinstance(item, str) and isinstance(whole, str) and reads_in(item, whole, as_markup=is_markup(item)):
            return True
        if not self._seen.lossless:
            raise Unproven
        return False

    def _eval_constant(self, node: ast.Constant) -> object:
        if isinstance(node.value, str) and self._slots:
            return SLOT.sub(lambda slot: as_text(self._slots[int(slot[1])]), node.value)
        return node.value

    def _eval_name(self, node: ast.Name) -> object:
        name = node.id
        if name in self._loop_names:
            return self._loop_names[name]
        if self._slots and (slot := SLOT.fullmatch(name)):
            return self._slots[int(slot[1])]
        if name not in self.names:
            self.names[name] = _CONSTANTS[name] if name in _CONSTANTS else self._observed(name)
        return self.names[name]

    def _observed(self, name: str) -> object:
        seen = self._seen
        if name == "json":
            try:
                return seen.json
            except ValueError as error:
                raise CannotJudge(f"the answer is not JSON ({error})") from None
        names: dict[str, object] = {"elapsed_ms": seen.elapsed_ms, "headers": _Headers(seen.headers)}
        if seen.download is None:  # A file's text is never read, and `"x" not in text` must not hold for that reason.
            names["text"] = seen.text
        if seen.status is not None:
            names["status"] = seen.status
        if seen.program is not None:
            names |= {"stdout": seen.text, "stderr": seen.program.stderr, "exit_code": seen.program.exit_code}
        try:
            return names[name] if name in names else self._lookup(name)
        except Unresolved as error:
            raise CannotJudge(f"the name `{name}` is not defined ({error})") from None

    def _eval_attribute(self, node: ast.Attribute) -> object:
        if isinstance(node.value, ast.Name) and node.value.id == "account" and "account" not in self._loop_names:
            return self._observed(f"account.{node.attr}")
        return _member(self._eval(node.value), node.attr, node)

    def _eval_subscript(self, node: ast.Subscript) -> object:
        return _member(self._eval(node.value), self._eval(node.slice), node)

    def _eval_slice(self, node: ast.Slice) -> slice:
        bounds = [part and whole_number(self._eval(part)) for part in (node.lower, node.upper, node.step)]
        if bounds[2] == 0:
            raise CannotJudge("a slice cannot have a step of 0")
        return slice(*bounds)

    def _eval_call(self, node: ast.Call) -> object:
        try:
            return super()._eval_call(node)
        except TypeError:
            raise CannotJudge(f"{ast.unparse(node.func)}() has the wrong number of arguments") from None

    def _eval_boolop(self, node: ast.BoolOp) -> bool:
        # Python would take any text for true, `"false"` too.
        combine = all if isinstance(node.op, ast.And) else any
        return combine(truth(self._eval(part)) for part in node.values)

    def _eval_ifexp(self, node: ast.IfExp) -> object:
        return self._eval(node.body if truth(self._eval(node.test)) else node.orelse)

    def _eval_list(self, node: ast.List | ast.Tuple) -> list[object]:
        return [self._eval(item) for item in node.elts]

    def _eval_comprehension(self, node: ast.ListComp | ast.GeneratorExp, depth: int = 0) -> list[object]:
        if depth == len(node.generators):
            return [self._eval(node.elt)]
        loop, outer = node.generators[depth], self._loop_names
        items = self._eval(loop.iter)
        if not isinstance(items, list | dict):
            raise CannotJudge(f"`for` needs a list or an object, not {kind_of(items)}")
        name, results = ast.unparse(loop.target), []
        for item in items:
            self._loop_names = {**outer, name: item}
            if all(truth(self._eval(condition)) for condition in loop.ifs):
                results += self._eval_comprehension(node, depth + 1)
        self._loop_names = outer
        return results


class _Headers(dict[str, str]):
    """Headers that are found by their names in any letter case."""

    def __contains__(self, name: object) -> bool:
        return super().__contains__(str(name).lower())

    def __getitem__(self, name: str) -> str:
        return super().__getitem__(name.lower())


def _member(value: object, key: object, node: ast.AST) -> object:
    if isinstance(value, dict) and isinstance(key, str) and key in value:
        return value[key]
    if isinstance(value, list | str) and isinstance(key, slice):
        return value[key]
    if isinstance(value, list | str) and kind_of(key) == "number" and -len(value) <= whole_number(key) < len(value):
        return value[whole_number(key)]
    raise CannotJudge(f"{as_written(node)} is missing")


def _makes_a_copy(node: ast.AST) -> bool:
    sliced = isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Slice)
    return sliced or isinstance(node, ast.BinOp | ast.Call | ast.ListComp | ast.GeneratorExp)


def _is_worth_showing(node: ast.AST, value: object) -> bool:
    if isinstance(node, ast.Name):
        return node.id not in _CONSTANTS
    if isinstance(node, ast.Attribute | ast.Subscript):
        return not isinstance(getattr(node, "slice", None), ast.Slice)  # Part of a secret could not be masked.
    derived = isinstance(node, ast.BinOp | ast.Call | ast.ListComp | ast.GeneratorExp)
    return derived and not isinstance(value, bool | str)
