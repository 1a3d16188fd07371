"""Evaluates `assert` expressions. Imported only by checks that have one."""
