"""What needs no index. `make check-install` builds and installs the real packages."""

import ast
import re
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import distribution

import pytest
from support.cli import ROOT

from e2e_verification.app.assets import asset_root
from e2e_verification.documents.errors import InvalidInput

PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
PROJECT = PYPROJECT["project"]


def names(requirements):
    return {re.sub(r"[-_.]+", "-", re.match(r"[\w.-]+", each)[0]).lower() for each in requirements}


@pytest.mark.parametrize("site", ["lib/python3.11/site-packages", "Lib/site-packages", "."])
def test_shipped_files_are_found_beside_the_installed_package(tmp_path, site):
    (tmp_path / "share/e2e-verification/workflows").mkdir(parents=True)

    assert asset_root(tmp_path / site / "e2e_verification") == tmp_path / "share/e2e-verification"


def test_a_checkout_uses_its_own_files():
    assert asset_root() == ROOT


def test_lost_shipped_files_are_an_error(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "prefix", str(tmp_path))

    with pytest.raises(InvalidInput, match="install e2e-verification again"):
        asset_root(tmp_path / "lib/python3.11/site-packages/e2e_verification")


def test_every_dependency_is_pinned_by_name_and_version_alone():
    pins = [line for line in (ROOT / "constraints.txt").read_text("utf-8").splitlines() if not line.startswith("#")]
    extras = [each for listed in PROJECT["optional-dependencies"].values() for each in listed]

    assert all(re.fullmatch(r"[\w.-]+==[\w.]+( ; [^/]+)?", pin) for pin in pins)
    assert names([*PROJECT["dependencies"], *extras]) - names(pins) == {"e2e-verification"}, "run `make constraints`"


def test_every_library_that_is_imported_is_declared():
    extras = PROJECT["optional-dependencies"]
    declared = names([*PROJECT["dependencies"], *extras["browser"], *extras["xlsx"]])
    trees = (ast.parse(path.read_bytes()) for path in (ROOT / "src").rglob("*.py"))
    nodes = [node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)]
    imported = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    imported += [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    libraries = {name.partition(".")[0] for name in imported} - sys.stdlib_module_names - {"e2e_verification"}
    files = (line for name in declared for line in distribution(name).read_text("RECORD").splitlines())

    assert "httpx" in libraries
    assert libraries - {re.split("[/.]", line)[0] for line in files} == set()


def test_the_allowlist_names_what_is_too_much_and_what_is_missing(tmp_path, script):
    wheel = tmp_path / "a.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        for name in ("e2e_verification/a.py", "a.dist-info/RECORD", "a.data/data/share/e2e-verification/examples/.env"):
            archive.writestr(name, "")
    tracked = ["src/e2e_verification/a.py", "schemas/a.json", "tests/test_a.py"]

    assert list(script("check_dist").problems(wheel, tracked)) == [
        "a.whl holds examples/.env, which is not tracked or not allowed",
        "a.whl lacks schemas/a.json",
    ]


def test_what_the_wheel_ships_is_on_the_allowlist_and_reaches_the_image_builder(script):
    shipped = set(PYPROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["shared-data"])
    lines = (ROOT / ".dockerignore").read_text("utf-8").splitlines()

    assert shipped - {name.removesuffix("/") for name in script("check_dist").IN_WHEEL} == set()
    assert shipped - {line.removeprefix("!") for line in lines} == set()


def test_install_can_insist_on_a_clean_tree_and_a_commit(tmp_path, script, monkeypatch):
    monkeypatch.setattr(script("environments"), "ROOT", tmp_path)
    git, objection = script("environments").git, script("install").objection
    git("init", "--quiet")
    for message in ("first", "second"):
        author = ["-c", "user.name=Sample", "-c", "user.email=sample@example.test", "-c", "commit.gpgsign=false"]
        git(*author, "commit", "--quiet", "--allow-empty", "--message", message)

    assert objection(clean=True, commit=git("rev-parse", "--short", "HEAD")) == ""
    assert "not at" in objection(clean=False, commit=git("rev-parse", "HEAD~"))
    with pytest.raises(subprocess.CalledProcessError):
        objection(clean=False, commit="0123456")
    (tmp_path / "stray").touch()
    assert "stray" in objection(clean=True, commit="")
    assert objection(clean=False, commit="") == ""
