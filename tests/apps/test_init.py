"""`init` and `doctor --login` on real applications, in both orders of `init` and the accounts, with no line typed."""

import pytest
import yaml

pytestmark = [pytest.mark.apps, pytest.mark.timeout(900)]

PROFILE = ("--config", "e2e/profile.yaml")


@pytest.fixture(params=["accounts first", "init first"])
def started(request, cli):
    """Return the profile that `init` drafts, and the lines that a passing `doctor --login` offers for it."""

    def start(app, path, roles, ids):
        env = {f"E2E_{name}": value for name, value in app.env.items()}
        env |= {f"E2E_{role.upper()}_ID": name for role, name in ids.items()}
        flags = (word for role in roles.split() for word in ("--role", role))
        has_accounts = request.param == "accounts first"

        assert cli("init", app.url + path, *flags, env=env if has_accounts else {}).exit_code == 0
        doctor = cli("doctor", "--login", *PROFILE, "--json", env=env)

        text = (cli.folder / "e2e/profile.yaml").read_text("utf-8")
        offered = [fix["line"] for check in doctor.json["checks"] for fix in check["fixes"]]
        assert doctor.exit_code == 0, doctor.output
        assert "-pass-1" not in text and not (has_accounts and offered)
        return yaml.safe_load(text), "\n".join([text, *offered])

    return start


def test_wagtail(started, wagtail):
    profile, _ = started(wagtail, "/admin/", "boss alice", {})

    assert profile["api_login"]["whoami"] == {"path": "/", "base": "web"}


def test_directus(started, directus):
    profile, lines = started(directus, "", "boss alice", {name: f"{name}@example.com" for name in ("boss", "alice")})

    assert (profile["browser_login"]["refresh"], profile["openapi"]) == ("/auth/refresh", "openapi.json")
    assert "- {method: PATCH, path: /users/me/track/page, drop: true}" in lines


def test_vendure(started, vendure):
    profile, _ = started(vendure, "/admin", "boss carol alice=/shop-api", {"alice": "alice@example.test"})

    assert profile["graphql"] == ["/admin-api", "/shop-api"]
