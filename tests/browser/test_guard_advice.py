"""What a check is advised to do when the guard stops a page's request."""

import pytest
from PIL import Image
from support.browsing import page, probes, profile, run_steps, verdict

pytestmark = pytest.mark.browser

TRACK = "fetch('/track/57', {method: 'PATCH'})"
DROP_IT = 'put {method: PATCH, path: "/track/*", drop: true} first under `risks`'


def test_a_pages_own_write_is_to_be_dropped_and_only_a_steps_write_may_want_a_class(cli, server):
    server.on("GET /tracking", page("<h1>Notes</h1><p>All notes</p>", TRACK))
    server.on("GET /saving", page("<button onclick=\"fetch('/note', {method: 'POST'})\">Save</button>"))
    server.on("GET /deleting", page(f'<button onclick="{TRACK}">Delete</button>'))
    click = {"do": [{"click": "button"}], "expect": {"visible": ["#done"]}}
    checks = probes(
        opens={"route": "/tracking"},
        saves={"route": "/saving"} | click,
        deletes={"route": "/deleting", "risk": "destructive", "cleanup": {"none": "A test server."}} | click,
    )
    steps = [{"harness": "browser-probes"}, {"harness": "browser-probes", "risk": "destructive", "approval": "delete"}]

    result = run_steps(cli, profile(server, browser_probes=checks), *steps, approve=["delete"])

    for name in ("opens", "deletes"):
        status, reason = verdict(result, name)
        assert (status, DROP_IT in reason, "risk: write" in reason) == ("BLOCKED", True, False)
    assert "give the check `risk: write`" in verdict(result, "saves")[1]
    assert server.seen("(PATCH|POST) .*") == []
    with Image.open(result.run_dir / result.row("opens")["artifacts"][0]["path"]) as picture:
        assert picture.size == (1440, 960)  # The other tests here have a small window.
