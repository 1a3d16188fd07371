"""Located errors for the browser's settings, for what names a page's request, and for an XPath."""

PROFILE = """
    version: 1
    name: sample
    defaults:
      web_base: https://shop.example.test
      browser: {locale: de_DE, timezone: Berlin}
    roles: [{name: guest}]
    api_probes: [{id: a, role: guest, base: web, path: /feed, expect: {xml: {feed/title: News}}}]
    browser_probes: [{id: b, role: guest, route: /, mock: [{status: 204}]}]
"""


def test_each_mistake_is_reported_at_its_line_with_the_fix(cli):
    cli.write("profile.yaml", PROFILE)

    lines = cli("validate", "--config", "profile.yaml").output.splitlines()

    for line, fix in ((6, "'de-DE'"), (6, "'Europe/Berlin'"), (8, "//feed"), (9, "needs `path`")):
        assert any(f"profile.yaml:{line}:" in each and fix in each for each in lines), lines
