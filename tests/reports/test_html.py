import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright
from support.leaky_run import UNREACHED, leaky_run
from support.runs import cell, row, store
from support.sample_run import CLEANUP, RESUME, sample_run

from e2e_verification.evidence.reader import read_run
from e2e_verification.evidence.records import Artifact
from e2e_verification.reports.registry import ReportFormat
from e2e_verification.reports.render import write_report

pytestmark = pytest.mark.browser

MARKUP = "</script><b>x</b>\"'><img src=x onerror=alert(1)><!--"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def visit(browser):
    """Open a report. The test fails if the page raises an error or asks for anything but a file."""
    pages, trouble = [], []

    def visit(report, width=1366, **options):
        page = browser.new_page(viewport={"width": width, "height": 768}, **options)
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("console", lambda message: trouble.append(message.text))
        page.on("request", lambda request: request.url.startswith("file:") or trouble.append(request.url))
        page.goto(report.as_uri())
        pages.append(page)
        return page

    yield visit
    for page in pages:
        page.close()
    assert trouble == []


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """The report of a run that was moved after it was rendered."""
    folder = tmp_path_factory.mktemp("html")
    write_report(sample_run(folder / "run"), ReportFormat.HTML)
    return (folder / "run").rename(folder / "moved #1") / "report.html"


def test_the_first_screen_and_the_matrix_need_no_script(visit, report):
    page = visit(report, java_script_enabled=False)
    first = ["The run found failures", CLEANUP, RESUME, "4f2a9c1", "CHG-1042", "https://shop.example.test"]
    for text in [*first, "Access leak: clerk got through", "$.total is 59.97", "the login of manager failed"]:
        box = page.get_by_text(text).first.bounding_box()
        assert box["y"] + box["height"] < 768, text
    cells = page.locator("#matrix tr", has_text="/api/admin/users").locator("td").all_inner_texts()
    assert cells == ["allowed", "unknown", "LEAK", "refused", "refused"]


def test_filters_narrow_checks_and_screenshots(visit, report):
    page = visit(report)
    names = page.locator("#list .name")
    for control, value, checks, pictures in [
        ("Status", "FAIL", ["GET /api/admin/users", "order-total", "coupon/create/cleanup"], 0),
        ("State", "error", ["orders-error"], 1),
        ("Viewport", "laptop", ["orders-data"], 1),
    ]:
        page.get_by_label(control, exact=True).select_option(value)
        assert names.all_inner_texts() == checks
        assert page.locator("figure:visible").count() == pictures
        page.get_by_label(control, exact=True).select_option("")
    page.get_by_label("Role", exact=True).select_option("clerk")
    page.get_by_label("Search").fill("SHOP.yaml:35")
    assert names.all_inner_texts() == ["GET /api/admin/users"]


def test_a_leak_leads_by_keyboard_to_its_check_whatever_the_filters(visit, report):
    page = visit(report)
    page.get_by_label("Status", exact=True).select_option("PASS")
    page.get_by_role("link", name="LEAK").press("Enter")
    opened = page.locator("#list details[open]")
    expect(opened).to_contain_text("curl -H")
    expect(opened.locator("summary")).to_be_focused()
    expected, observed = (opened.locator(f"[data-label={label}]").bounding_box() for label in ("Expected", "Observed"))
    assert expected["y"] == observed["y"]


def test_the_script_draws_a_check_as_the_page_does(visit, report):
    drawn, written = (visit(report, java_script_enabled=enabled).locator("#list") for enabled in (True, False))
    assert drawn.text_content() == written.text_content()


@pytest.mark.parametrize("elsewhere", [False, True])
def test_thumbnails_load_and_lead_to_their_originals(visit, report, tmp_path, elsewhere):
    if elsewhere:
        report = write_report(read_run(report.parent), ReportFormat.HTML, tmp_path / "new" / "page.html")
    page = visit(report)
    assert page.locator("figure img").evaluate_all("all => all.map(image => image.naturalWidth)") == [1366, 390]
    page.locator("figure a").first.click()
    page.wait_for_url("**/steps/pages/artifacts/orders-data.png")


@pytest.mark.parametrize(("width", "scheme"), [(1366, "light"), (390, "dark")])
def test_the_page_fits_and_has_no_axe_violation(visit, report, width, scheme):
    page = visit(report, width, color_scheme=scheme)
    page.locator("#attention details").evaluate_all("all => all.forEach(details => details.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    result = Axe().run(page)
    assert result.violations_count == 0, result.generate_report()


@pytest.mark.parametrize(("width", "scheme"), [(1366, "light"), (390, "dark")])
def test_leaks_and_resources_fit_and_each_sighting_leads_to_its_own_check(visit, tmp_path, width, scheme):
    page = visit(write_report(leaky_run(tmp_path), ReportFormat.HTML), width, color_scheme=scheme)
    cells = page.locator("#resources tr", has_text="leak-scan 9").locator("td").all_inner_texts()
    assert cells == ["no leak seen", "no leak seen", "LEAK at 2 routes", "open address"]
    expect(page.locator("#leaks").get_by_text(UNREACHED).first).to_be_hidden()

    page.locator("#leaks details").evaluate_all("all => all.forEach(details => details.open = true)")
    expect(page.locator("#leaks tr", has_text="GET /chooser")).to_contain_text("editors link to anything")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    result = Axe().run(page)
    assert result.violations_count == 0, result.generate_report()
    for route in ("GET /search", "GET /export"):
        page.locator("#leaks").get_by_role("link", name=route).click()
        expect(page.locator("#list details[open] [data-label=Request]")).to_contain_text(route)


def test_markup_stays_text_and_unsafe_artifacts_are_only_warned_of(visit, tmp_path):
    (tmp_path / "outside.png").write_bytes(b"")
    paths = ["../outside.png", str(tmp_path / "outside.png"), "javascript:alert(1)", "https://example.test/x.png"]
    artifacts = [Artifact(kind="screenshot", path=path, state=MARKUP) for path in paths]
    check = cell(
        MARKUP, MARKUP, allowed=False, outcome="through", observed=MARKUP, scenario=MARKUP, artifacts=artifacts
    )
    page = visit(write_report(store(tmp_path / "run", {MARKUP: [check]}, workflow=MARKUP), ReportFormat.HTML))
    assert page.locator("b, img, a:not([href^='#'])").count() == 0
    assert page.locator("[data-label=Observed] dd").all_text_contents() == [MARKUP, MARKUP]
    assert page.locator("#warnings li").count() == len(paths)


def test_twenty_thousand_checks_make_a_small_page_that_finds_any_of_them(visit, tmp_path):
    stored = store(tmp_path, {"api": [row("a")]})
    stored.checks("api")[:] = [
        row(f"item-{n}", expected=f"$.id equals {n}", source=f"p.yaml:{n}") for n in range(20_000)
    ]
    report = write_report(stored, ReportFormat.HTML)
    assert report.stat().st_size < 10_000_000
    page = visit(report)
    page.get_by_role("button", name="Next").click()
    assert page.get_by_role("status").inner_text() == "Showing 51 to 100 of 20,000"
    page.get_by_label("Search").fill("item-19999")
    assert page.locator("#list .name").all_inner_texts() == ["item-19999"]
