"""The page of keys. Types and descriptions come from the JSON Schemas, and what is inherited from the models."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pkgutil import resolve_name
from typing import Any

from pydantic.json_schema import models_json_schema
from write_schemas import SCHEMAS, DocumentSchema

from e2e_verification.documents.models.actions import Action
from e2e_verification.documents.models.base import Model, keys_of
from e2e_verification.documents.models.profile import Lists
from e2e_verification.harnesses.registry import built_in_harnesses
from reference.markdown import Undescribed, described, link, listed, table

Schema = dict[str, Any]

_INTRODUCTION = """\
# Keys

```yaml
access:
  - {path: /orders/7, allow: [admin], proof: Blue kettle}
```

This page lists every key of every document. To read the example, find `access` under [Profile](#profile), and
follow its link to [Access row](#access-row). The [manual](../README.md) shows how to use the keys, and the
[glossary](../glossary.md) explains the words.

A key is optional unless it is marked as required. Keys that start with `x-` are free for your own use, such as YAML
anchors. Not all keys go together, and `e2e-verify validate` says which do not."""

# The model of each harness's `args`.
_ARGS = {
    "config-validate": "harnesses.selection:TargetArgs",
    "api-probes": "harnesses.selection:SelectionArgs",
    "browser-probes": "harnesses.selection:SelectionArgs",
    "access": "harnesses.profile_checks:AccessArgs",
    "scenarios": "harnesses.profile_checks:ScenarioArgs",
    "leak-scan": "harnesses.leak_scan:LeakScanArgs",
    "ui-audit": "harnesses.ui_audit:AuditArgs",
    "file-issue": "harnesses.file_issue:FileIssueArgs",
    "skill-lint": "harnesses.skill_lint:SkillLintArgs",
    "agent-eval": "documents.models.agent_eval:AgentEval",
}
# A heading is its model's name in words, unless that would say too little.
_HEADINGS = {
    "Lists": "Included file",
    "ApiLogin": "API login",
    "Csrf": "CSRF",
    "Tls": "TLS",
    "OauthClient": "OAuth client",
    "ErrorUx": "Error UX",
    "GraphqlEndpoint": "GraphQL endpoint",
    "GraphqlQuery": "GraphQL query",
    "HttpKeys": "HTTP keys",
    "Known": "Known failure",
    "MeantLeak": "Exception",
    "Private": "Private text",
    "Sought": "Text to scan for",
    "SharedFixture": "Fixture",
    "When": "Stub condition",
    "Step": "Workflow step",
    "UiAudit": "UI audit",
    "Fixture": "UI audit fixture",
    "Case": "Audit case",
    "Proof": "Audit proof",
    "Safety": "Audit safety",
    "AgentEval": "Agent eval args",
}
_MOST_PLACES = 10  # A longer list of where a matcher may stand would help nobody.
_TYPES = {
    "string": "text",
    "integer": "whole number",
    "number": "number",
    "boolean": "`true` or `false`",
    "array": "list",
    "object": "mapping",
}


def page() -> Iterator[str]:
    """Yield the paragraphs of the page."""
    if missing := built_in_harnesses().keys() - _ARGS.keys():
        raise Undescribed(f"the harness {min(missing)}, which belongs in scripts/reference/keys.py,")
    documents = [model for model in map(resolve_name, SCHEMAS.values()) if issubclass(model, Model)]
    args = {name: resolve_name(f"e2e_verification.{model}") for name, model in _ARGS.items()}
    kinds = [base for base in reversed(Action.__bases__) if "action_kind" in vars(base)]
    sections = Sections([*documents, *args.values(), *kinds])

    yield _INTRODUCTION
    yield table(("Document", "What it is"), [(link(_heading(each)), sections.summary(each)) for each in documents])
    yield f"You will look most often for {listed(map(link, ('Check', 'Action', 'Expect', 'Matcher')), 'and')}."
    for document in documents:
        for model in sections.reached_from(document):
            yield from sections.section(model, "##" if model is document else "###")
    yield from ("## Harness arguments", f"The `args` of a {link('Workflow step')} depend on its `harness`.")
    yield table(("Harness", "Its `args`"), [(f"`{name}`", link(_heading(model))) for name, model in args.items()])
    for model in (model for each in args.values() for model in sections.reached_from(each)):
        yield from sections.section(model, "###")


class Sections:
    """Writes one section for each of these models, and for each model that they hold."""

    def __init__(self, roots: Iterable[type[Model]]) -> None:
        inputs = [(model, "validation") for model in dict.fromkeys(roots)]
        self._schemas: dict[str, Schema] = models_json_schema(inputs, schema_generator=DocumentSchema)[1]["$defs"]
        self._models = {each.__name__: each for each in _subclasses(Model) if each.__name__ in self._schemas}
        self._placed: set[type[Model]] = set()
        self._holders: dict[str, set[str]] = defaultdict(set)  # By a model's name: the keys that it is written under.
        for model in self._models.values():
            for key, schema in self._mapping(model)["properties"].items():
                for name in _names_in(schema):
                    self._holders[name].add(key)

    def reached_from(self, model: type[Model]) -> Iterator[type[Model]]:
        """Yield a model and those that it holds or extends, but for the ones that were yielded before."""
        if model not in self._placed:
            self._placed.add(model)
            yield model
            for other in (*self._bases(model), *self._held_by(model)):
                yield from self.reached_from(other)

    def summary(self, model: type[Model]) -> str:
        """Return the sentences that say what a model is."""
        return described(model.__name__, self._schemas[model.__name__].get("description"))

    def section(self, model: type[Model], level: str) -> Iterator[str]:
        """Yield the paragraphs about one model."""
        yield from (f"{level} {_heading(model)}", self.summary(model))
        if 0 < len(holders := sorted(self._holders[model.__name__])) <= _MOST_PLACES:
            yield f"You write it under {listed((f'`{key}`' for key in holders), 'or')}."
        own = self._own_keys(model)
        if bases := self._bases(model):
            lacking = sorted({key for base in bases for key in keys_of(base)} - keys_of(model))
            without = f" It does not take {listed((f'`{key}`' for key in lacking), 'or')}." if lacking else ""
            names = listed((link(_heading(base)) for base in bases), "and")
            yield f"For its {'other ' if own else ''}keys, see {names}.{without}"
        if own:
            yield table(("Key", "Value", "Meaning"), [self._row(model, key, schema) for key, schema in own.items()])

    def _mapping(self, model: type[Model]) -> Schema:
        schema = self._schemas[model.__name__]
        return schema["anyOf"][0] if model.short_forms else schema

    def _bases(self, model: type[Model]) -> list[type[Model]]:
        """The nearest ancestors that have a section. A profile lists all its keys itself."""
        ancestors = [each for each in reversed(model.__mro__[1:]) if each in self._models.values()]
        nearest = [each for each in ancestors if not any(each in other.__mro__[1:] for other in ancestors)]
        return [each for each in nearest if each is not Lists]

    def _own_keys(self, model: type[Model]) -> dict[str, Schema]:
        inherited = [self._mapping(base)["properties"] for base in self._bases(model)]
        keys = self._mapping(model)["properties"]
        return {key: schema for key, schema in keys.items() if all(each.get(key) != schema for each in inherited)}

    def _held_by(self, model: type[Model]) -> list[type[Model]]:
        return [self._models[name] for name in _names_in(self._own_keys(model)) if name in self._models]

    def _row(self, model: type[Model], key: str, schema: Schema) -> tuple[str, str, str]:
        meaning = described(f"the key `{key}` of {model.__name__}", schema.get("description"))
        if key in self._mapping(model).get("required", ()):
            meaning = f"**Required.** {meaning}"
        elif default := schema.get("default"):
            meaning += f" The default is `{default if isinstance(default, str) else json.dumps(default)}`."
        return f"`{key}`", self._value(schema), meaning

    def _value(self, schema: Schema) -> str:
        """What may be written for a key, in words."""
        if name := schema.get("$ref", "").rpartition("/")[2]:
            return link(_heading(self._models[name])) if name in self._models else self._value(self._schemas[name])
        if choices := schema.get("enum") or ("const" in schema and [schema["const"]]):
            return listed((f"`{each if isinstance(each, str) else json.dumps(each)}`" for each in choices), "or")
        if forms := [each for each in schema.get("anyOf", ()) if each.get("type") != "null"]:
            if len(forms) == 2 and forms[1].get("items") == forms[0]:
                return f"{self._value(forms[0])}, or a list"
            return ", or ".join(dict.fromkeys(map(self._value, forms)))
        if inner := schema.get("items"):
            return f"list of {self._value(inner)}"
        if isinstance(inner := schema.get("additionalProperties"), dict) and inner:
            return f"mapping to {self._value(inner)}"
        kinds = schema.get("type", [])
        if kinds == ["string", "number"]:  # A number is read as its text.
            return "text"
        return " or ".join(_TYPES[each] for each in ([kinds] if isinstance(kinds, str) else kinds)) or "any value"


def _names_in(schema: Schema) -> list[str]:
    return re.findall(r'"#/\$defs/(\w+)"', json.dumps(schema))


def _subclasses(model: type[Model]) -> Iterator[type[Model]]:
    for each in model.__subclasses__():
        yield each
        yield from _subclasses(each)


def _heading(model: type[Model]) -> str:
    return _HEADINGS.get(model.__name__) or re.sub(r"\B([A-Z])", r" \1", model.__name__).capitalize()
