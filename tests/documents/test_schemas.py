import json
import re
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from e2e_verification.documents.parse.tree import parse_file, parse_text
from e2e_verification.loading.documents import load_profile

ROOT = Path(__file__).parents[2]
EXAMPLES = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs" / "profile.md").read_text("utf-8"), re.DOTALL)


@cache
def schema(name):
    return json.loads((ROOT / "schemas" / f"{name}.schema.json").read_text("utf-8"))


def faults(name, parsed):
    value = json.loads(json.dumps(parsed.value, default=float))
    return [error.json_path for error in Draft202012Validator(schema(name)).iter_errors(value)]


def test_the_published_schemas_are_those_of_the_models():
    assert subprocess.run([sys.executable, ROOT / "scripts" / "write_schemas.py", "--check"]).returncode == 0


@pytest.mark.parametrize("name", ["profile-v1", "workflow-v1"])
def test_every_key_has_a_description(name):
    parts = {name: schema(name), **schema(name)["$defs"]}
    keys = {title: part.get("anyOf", [part])[0].get("properties", {}) for title, part in parts.items()}
    assert [f"{title}.{key}" for title in keys for key in keys[title] if "description" not in keys[title][key]] == []


@pytest.mark.parametrize(
    ("name", "file"),
    [
        *[("profile-v1", file) for file in ("profile.yaml", "webhook.yaml")],
        *[("include-v1", file) for file in ("access.yaml", "api.yaml", "writes.yaml", "browser.yaml")],
        ("workflow-v1", "workflow.yaml"),
    ],
)
def test_the_shop_fits_the_schemas(name, file):
    assert faults(name, parse_file(ROOT / "profiles" / "shop" / file)) == []


def test_the_examples_of_the_reference_make_one_valid_profile(write):
    path = write("p.yaml", "".join(EXAMPLES))
    assert faults("profile-v1", parse_file(path)) == []
    assert load_profile(path, "production").warnings == []


def test_the_schema_takes_free_keys_and_refuses_unknown_and_internal_ones():
    text = "{version: 1, name: 7, x-a: 1, access: [{path: /, source: a}, {pth: /}, {expect: {json: {paths: {}}}}]}"
    assert faults("profile-v1", parse_text(text, "p.yaml")) == ["$.access[0]", "$.access[1]", "$.access[2].expect.json"]
