from datetime import date

import pytest
from support.cli import LOCAL_MODE

from e2e_verification.documents.models.profile import Profile
from e2e_verification.drivers import addresses
from e2e_verification.drivers.endpoints import Addressing, TargetMode, resolve
from e2e_verification.drivers.variables import Variables

# On a host with a loopback and another URL, then in a container with both.
TABLE = {
    "auto": "used used blocked used",
    "host": "used used blocked blocked",
    "docker-published": "used used blocked blocked",
    "same-network": "blocked blocked blocked used",
    "host-from-container": "aliased warned aliased used",
    "container-local": "blocked blocked used blocked",
    "external": "blocked warned blocked warned",
}


def endpoint(addressing, *, contained=False, written=None, environ=None):
    profile = Profile.model_validate({"version": 1, "name": "p", "defaults": {"api_base": written}})
    return resolve("api", addressing, Variables(profile, environ or {}, date.today()).scope(), contained=contained)


@pytest.mark.parametrize("mode", TABLE)
def test_each_mode(mode):
    def fate(contained, url):
        found = endpoint(Addressing(TargetMode(mode), "the-host", url), contained=contained)
        if found.blockers:
            return "blocked"
        return "aliased" if found.url == "http://the-host:81/v1" else "warned" if found.warnings else "used"

    urls = ("http://localhost:81/v1", "http://shop.example.test/v1")
    assert " ".join(fate(contained, url) for contained in (False, True) for url in urls) == TABLE[mode]


@pytest.mark.parametrize(
    "url", [None, "shop.example.test", "ftp://shop.example.test", "http://a:b@shop.example.test", "http://x:99999"]
)
def test_a_base_that_is_missing_or_no_plain_url_is_blocked(url):
    assert endpoint(Addressing(api_base=url)).blockers


def test_the_flag_beats_the_variable_which_beats_the_profile():
    written, environ = "http://c.test", {"E2E_API_BASE": "http://b.test"}
    found = [
        endpoint(Addressing(api_base="http://a.test"), written=written, environ=environ),
        endpoint(Addressing(), written=written, environ=environ),
        endpoint(Addressing(), written=written),
    ]

    assert [(each.url, each.source) for each in found] == [
        ("http://a.test", "cli"),
        ("http://b.test", "env:E2E_API_BASE"),
        ("http://c.test", "config:defaults.api_base"),
    ]


def test_loopback_in_a_container_is_blocked_with_the_flag_to_add(app, monkeypatch):
    app.profile("api_probes: [{id: me, role: boss, path: /me}]")
    app.workflow({"id": "api", "harness": "api-probes"})
    with monkeypatch.context() as patch:
        patch.setattr(addresses, "in_container", lambda: True)
        result = app.run("--target-mode", "auto")

    assert (result.exit_code, app.server.requests) == (3, [])
    assert result.run["next_commands"] == ["e2e-verify resume --run-dir run --target-mode container-local"]
    assert app.resume("--target-mode", LOCAL_MODE).exit_code == 0
