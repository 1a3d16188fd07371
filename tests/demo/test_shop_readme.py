from importlib.resources import files
from pathlib import Path

import pytest
from dotenv import dotenv_values

from e2e_verification import demo
from e2e_verification.demo.accounts import ACCOUNTS, ENVIRONMENT
from e2e_verification.demo.faults import SeededFault

PROFILE = Path(__file__).parents[2] / "profiles" / "shop"


def test_the_readme_lists_every_fault_and_account():
    readme = (PROFILE / "README.md").read_text(encoding="utf-8")

    for fault in SeededFault:
        assert f"| `{fault}` | {fault.description} | {fault.verdict} | `{fault.workflow}` |" in readme
    for account in ACCOUNTS:
        assert f"| `{account.login}` | `{account.password}` |" in readme


@pytest.mark.parametrize("name", ["schema.graphql", "openapi.yaml"])
def test_the_profiles_descriptions_are_the_shops(name):
    assert (PROFILE / name).read_bytes() == files(demo).joinpath(name).read_bytes()


def test_the_projects_readme_shows_the_shops_own_resource():
    _, entry = (PROFILE / "resources.yaml").read_text(encoding="utf-8").split("\n", 1)

    assert entry in (PROFILE.parents[1] / "README.md").read_text(encoding="utf-8")


def test_the_env_file_holds_the_shops_credentials():
    assert dotenv_values(PROFILE / "sample.env") == ENVIRONMENT
