"""The generated reference is current and complete, and refuses what has no description."""

import json
import re
import subprocess
import sys
from typing import Annotated

import pytest
import typer
from reference import commands, keys
from reference.markdown import Undescribed, described
from support.cli import ROOT

from e2e_verification.documents.models.base import Model

PAGES = {path.name: path.read_text("utf-8") for path in sorted(ROOT.glob("docs/reference/*.md"))}


def test_the_pages_are_current_and_describe_every_flag_key_and_variable():
    checked = subprocess.run([sys.executable, ROOT / "scripts/write_reference.py", "--check"], capture_output=True)

    assert checked.returncode == 0, (checked.stdout + checked.stderr).decode()


@pytest.mark.parametrize("name", PAGES)
def test_each_link_within_a_page_leads_to_one_heading(name):
    anchors = [each.lower().replace(" ", "-") for each in re.findall(r"^#+ (.*)", PAGES[name], re.MULTILINE)]

    assert {each for each in re.findall(r"\]\(#([^)]+)\)", PAGES[name]) if anchors.count(each) != 1} == set()


def test_each_key_of_the_profiles_schema_has_a_row():
    schema = json.loads((ROOT / "schemas/profile-v1.schema.json").read_text("utf-8"))
    mappings = [each.get("anyOf", [each])[0] for each in (schema, *schema["$defs"].values())]

    written = {key for mapping in mappings for key in mapping.get("properties", ())}
    assert written - set(re.findall(r"^\| `(\w+)` \|", PAGES["keys.md"], re.MULTILINE)) == set()


class Kettle(Model):
    """A part of a document."""

    colour: str = ""


def test_a_key_without_a_description_is_refused():
    with pytest.raises(Undescribed, match="`colour` of Kettle"):
        list(keys.Sections([Kettle]).section(Kettle, "##"))


def test_a_flag_without_a_description_is_refused(monkeypatch):
    app = commands.build_app(only="assets")

    @app.command()
    def boil(quickly: Annotated[bool, typer.Option("--quickly")] = False):
        """Boil the water."""

    monkeypatch.setattr(commands, "build_app", lambda: app)
    with pytest.raises(Undescribed, match="boil --quickly"):
        list(commands.page())


def test_a_variable_without_a_description_is_refused(tmp_path):
    (tmp_path / "new.py").write_text('os.environ["E2E_KETTLE"]', "utf-8")

    with pytest.raises(Undescribed, match="E2E_KETTLE"):
        commands.variables_table(tmp_path)


def test_a_description_stays_text():
    written = "The <meta> of ** is ${name}, or `a_b <c>`,\n    with --env."

    assert described("x", written) == r"The \<meta> of \*\* is `${name}`, or `a_b <c>`, with `--env`."
