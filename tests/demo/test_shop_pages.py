import os

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import sync_playwright

from e2e_verification.demo.accounts import ACCOUNTS
from e2e_verification.demo.faults import SeededFault
from e2e_verification.demo.server import serve
from e2e_verification.drivers.browser.locate import describe_browser

pytestmark = pytest.mark.browser

PASSWORDS = {account.login: account.password for account in ACCOUNTS}
AXE_OPTIONS = {"runOnly": ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"]}


@pytest.fixture(scope="module")
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=describe_browser(os.environ).chromium)
        yield browser.new_page(viewport={"width": 390, "height": 844})
        browser.close()


@pytest.fixture(scope="module")
def healthy_shop():
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("E2E_ADMIN_ID", raising=False)
        with serve() as shop:
            yield shop


@pytest.fixture
def visit(page):
    def open_page(shop, login, path):
        answer = page.request.post(f"{shop.url}/api/login", data={"username": login, "password": PASSWORDS[login]})
        token = answer.json()["data"]["accessToken"]
        page.context.add_cookies([{"name": "shop_session", "value": token, "url": shop.url}])
        return page.goto(shop.url + path)

    return open_page


def axe_findings(page):
    result = Axe().run(page, options=AXE_OPTIONS).response
    return [rule["id"] for rule in result["violations"] + result["incomplete"]]


def overflows(page, selector="html"):
    return page.locator(selector).evaluate("element => element.scrollWidth > element.clientWidth")


def rows_after_search(page, _shop):
    page.wait_for_selector("#orders")
    page.fill("#q", "kettle")
    page.locator("#search button").dispatch_event("click")
    page.wait_for_selector("#orders")
    return page.locator("#orders tbody tr").count()


def order_requests_after(selector, finished):
    def look(page, shop):
        shop.requests.clear()
        page.locator(selector).dispatch_event("click")
        page.wait_for_selector(finished)
        return [request.method for request in shop.requests if request.path.startswith("/api/orders/")]

    return look


def after_a_500(look):
    def fail_and_look(page, _shop):
        page.wait_for_selector("#orders")
        page.route("**/api/orders", lambda route: route.fulfill(status=500, json={"error": "Locked"}), times=1)
        page.locator("#search button").dispatch_event("click")
        page.wait_for_selector("#loading[hidden], #retry:not([hidden])", state="attached")
        return look(page)

    return fail_and_look


def focus_outline(page, _shop):
    page.keyboard.press("Tab")
    return page.evaluate("getComputedStyle(document.activeElement).outlineStyle")


# Who looks, on which page, at what, and what they find in a healthy shop and in one with the fault.
SYMPTOMS = {
    SeededFault.MENU_WRONG_ROLE: (
        "clerk",
        "/account",
        lambda page, _: page.is_visible("nav >> text=Settings"),
        False,
        True,
    ),
    SeededFault.DEAD_BUTTON: ("alice", "/orders", rows_after_search, 1, 6),
    SeededFault.WRONG_REQUEST: ("admin", "/orders/8", order_requests_after("#delete", "#done"), ["DELETE"], ["GET"]),
    SeededFault.LINK_WRITES: (
        "clerk",
        "/orders/7",
        order_requests_after("#receipt", "text=Receipt for"),
        [],
        ["PATCH"],
    ),
    SeededFault.SILENT_500: ("alice", "/orders", after_a_500(lambda page: page.is_visible("#problem")), True, False),
    SeededFault.STACK_TRACE: (
        "alice",
        "/orders",
        after_a_500(lambda page: ".js:" in page.inner_text("main")),
        False,
        True,
    ),
    SeededFault.ENDLESS_SPINNER: (
        "alice",
        "/orders",
        after_a_500(lambda page: page.is_visible(".spinner")),
        False,
        True,
    ),
    SeededFault.CLIPPED_TITLE: ("alice", "/account", lambda page, _: overflows(page, "h1"), False, True),
    SeededFault.HORIZONTAL_OVERFLOW: ("clerk", "/customers", lambda page, _: overflows(page), False, True),
    SeededFault.UNLABELLED_FIELD: ("alice", "/orders/new", lambda page, _: axe_findings(page), [], ["label"]),
    SeededFault.NO_FOCUS_RING: ("alice", "/account", focus_outline, "solid", "none"),
}


@pytest.mark.parametrize(
    "fault", [f for f in SeededFault if f.needs_browser and f is not SeededFault.RENDER_THEN_REDIRECT]
)
def test_a_fault_changes_the_page(fault, healthy_shop, open_shop, visit, page):
    login, path, look, healthy, faulty = SYMPTOMS[fault]
    for shop, expected in ((healthy_shop, healthy), (open_shop(fault), faulty)):
        visit(shop, login, path)

        assert look(page, shop) == expected


def test_render_then_redirect_sends_the_settings_before_leaving(open_shop, client_for, visit, page):
    shop = open_shop(SeededFault.RENDER_THEN_REDIRECT)
    visit(shop, "bob", "/settings")
    page.wait_for_url(f"{shop.url}/")

    assert "Danger zone" in client_for(shop, "bob").get("/settings").text


def test_a_customer_signs_in_corrects_an_order_and_exports_it(open_shop, page):
    page.goto(f"{open_shop().url}/login")
    page.fill("#user", "alice")
    page.fill("#password", PASSWORDS["alice"])
    page.click("button[type=submit]")
    page.get_by_role("navigation").get_by_role("button", name="New order", exact=True).click()
    page.wait_for_url("**/orders/new")
    page.fill("#quantity", "0")
    page.fill("#note", "<b>Fragile</b>")
    page.click("#place")
    assert "quantity" in page.get_by_role("alert").inner_text()

    page.fill("#quantity", "3")
    page.click("#place")
    assert page.inner_text("#total") == "€4.50"
    assert "<b>Fragile</b>" in page.inner_text("main")

    page.click("nav >> text=Orders")
    page.wait_for_selector("#orders")
    assert (axe_findings(page), overflows(page)) == ([], False)
    with page.expect_download() as download:
        page.click("#export-json")
    assert download.value.url.startswith("blob:")
    assert "Fragile" in download.value.path().read_text()
