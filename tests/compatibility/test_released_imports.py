"""Code that imports the browser's parts from the paths of the first release still works."""

import asyncio
import os
from datetime import date

import pytest
from e2e_verification.target.browser.pictures import measure_layout, screenshot
from e2e_verification.target.browser.session import ready_session
from e2e_verification.target.browser.visit import Intercept, Visit
from support.browsing import page, profile
from support.cli import LOCAL_MODE

from e2e_verification.drivers.endpoints import Addressing, TargetMode
from e2e_verification.drivers.target import RuntimeSettings, Target
from e2e_verification.evidence.redaction.redactor import Redactor
from e2e_verification.loading.documents import load_profile

pytestmark = pytest.mark.browser


async def look(target, role, url, picture):
    visit = Visit(intercepts=[Intercept(lambda method, url: url.path == "/api/orders", "abort")])
    session = await ready_session(target, role)
    async with session.fresh_tab(visit, readable=lambda url: url.host == "fonts.example.test") as tab:
        await tab.open(url)
        await tab.settle()
        await screenshot(tab, picture, full_page=True)
        return await measure_layout(tab), visit.exchanges, visit.stops


def test_a_page_is_opened_measured_and_pictured(cli, server):
    server.on("GET /", page("<h1>Orders</h1>", "fetch('/api/orders').catch(() => {})"))
    loaded = load_profile(cli.write("profile.yaml", profile(server)))
    target = Target(loaded, Addressing(TargetMode(LOCAL_MODE)), RuntimeSettings(os.environ, Redactor(), date.today()))

    async def look_and_close():
        try:
            return await look(target, target.roles["guest"], server.url + "/", cli.folder / "page.png")
        finally:
            await target.resources.close()

    layout, exchanges, stops = asyncio.run(look_and_close())

    assert layout
    assert ([each.url for each in exchanges], stops) == ([server.url + "/", server.url + "/api/orders"], [])
    assert [request.path for request in server.requests] == ["/"]
    assert (cli.folder / "page.png").read_bytes().startswith(b"\x89PNG")
