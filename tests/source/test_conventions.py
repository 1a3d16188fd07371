"""The rules of CONTRIBUTING.md that no linter checks."""

import ast
from collections import Counter

from support.cli import ROOT

PACKAGE = ROOT / "src/e2e_verification"
MODULES = {path.relative_to(PACKAGE): ast.parse(path.read_bytes()) for path in PACKAGE.rglob("*.py")}
CLASSES = [node for tree in MODULES.values() for node in tree.body if isinstance(node, ast.ClassDef)]


def public_functions(parent):
    functions = (node for node in parent.body if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef))
    return [node for node in functions if not node.name.startswith("_")]


def is_property(function):
    return any(ast.unparse(decorator).endswith("property") for decorator in function.decorator_list)


def inherited_names(definition):
    by_name = {each.name: each for each in CLASSES}
    bases = [by_name[name] for base in definition.bases if (name := ast.unparse(base)) in by_name]
    return {name for base in bases for name in {each.name for each in public_functions(base)} | inherited_names(base)}


def test_every_class_and_public_function_has_a_docstring():
    functions = [function for tree in MODULES.values() for function in public_functions(tree)]
    methods = [
        method
        for definition in CLASSES
        if not definition.name.startswith("_")
        for method in public_functions(definition)
        if not is_property(method) and method.name not in inherited_names(definition)
    ]

    assert min(map(len, (CLASSES, functions, methods))) > 100
    assert [node.name for node in (*CLASSES, *functions, *methods) if not ast.get_docstring(node)] == []


def test_no_two_classes_share_a_name():
    assert [name for name, count in Counter(each.name for each in CLASSES).items() if count > 1] == []


def test_no_folder_holds_more_than_fifteen_modules():
    sizes = Counter(path.parent for path in MODULES if not path.name.startswith("__"))

    assert {folder: size for folder, size in sizes.items() if size > 15} == {}
