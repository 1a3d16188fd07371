from importlib.resources import files
from pathlib import Path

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


def test_the_profiles_graphql_schema_is_the_shops():
    assert (PROFILE / "schema.graphql").read_bytes() == files(demo).joinpath("schema.graphql").read_bytes()


def test_the_env_file_holds_the_shops_credentials():
    assert dotenv_values(PROFILE / "sample.env") == ENVIRONMENT
