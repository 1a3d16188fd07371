import os
import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright
from support.leaky_run import UNREACHED, leaky_run
from support.runs import cell, row, store
from support.sample_run import CLEANUP, RESUME, sample_run

from e2e_verification.drivers.browser.locate import describe_browser
from e2e_verification.evidence.reader import read_run
from e2e_verification.evidence.records import Artifact
from e2e_verification.reports.registry import ReportFormat
from e2e_verification.reports.render import write_report

pytestmark = pytest.mark.browser

MARKUP = "</script><b>x</b>\"'><img src=x onerror=alert(1)><!--"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=describe_browser(os.environ).chromium)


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


def test_the_first_screen_answers_in_sentences_and_needs_no_script(visit, report):
    page = visit(report, java_script_enabled=False)
    answers = dict(zip(*(page.locator(f".answers {part}").all_inner_texts() for part in ("dt", "dd")), strict=True))
    assert answers["Who can see or do too much?"].startswith("clerk can open /api/admin/users. Only admin may.")
    assert (
        "What admin made with POST /api/coupons in “coupon/create” is still there" in answers["What was left behind?"]
    )
    assert "and 4 more checks: the login of manager failed" in answers["What is unproven?"]
    assert "1 check of the profile that no step ran and 1 operation" in answers["What was not checked?"]
    box = page.locator("#release").bounding_box()
    assert box["y"] + box["height"] < 768
    cells = page.locator("#matrix tr", has_text="/api/admin/users").locator("td").all_inner_texts()
    assert cells == ["allowed", "unknown", "LEAK", "refused", "refused"]
    assert "1 leak, 5 cells not proven" in page.locator("#matrix h2").inner_text()


def test_the_fix_comes_first_and_each_command_says_what_it_approves_and_can_be_copied(visit, report):
    page = visit(report, permissions=["clipboard-read", "clipboard-write"])
    first, *_, removal, resume = page.locator("#next li").all_inner_texts()
    assert first.startswith("Leak, 1 problem: Fix the application")
    assert "Removes the test data" in removal and "It approves fixture-write," in removal and CLEANUP in removal
    assert "It approves send-mail for the first time" in resume
    page.locator("#next button").last.click()
    expect(page.locator("#next button").last).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == RESUME


def test_the_counts_agree(visit, report):
    page = visit(report)
    assert page.locator(".tally p").inner_text().startswith("35 checks:")
    assert page.locator("#count").inner_text() == "Showing 1 to 25 of 35 checks"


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
        assert page.locator("#gallery figure:visible").count() == pictures
        page.get_by_label(control, exact=True).select_option("")
    page.get_by_label("Role", exact=True).select_option("clerk")
    page.get_by_label("Search").fill("SHOP.yaml:35")
    assert names.all_inner_texts() == ["GET /api/admin/users"]


def test_a_search_for_a_findings_words_keeps_its_picture(visit, report):
    page = visit(report)
    page.get_by_label("Search").fill("overflows sideways")
    assert page.locator("#gallery figure:visible strong").all_inner_texts() == ["orders"]


def test_a_leak_leads_by_keyboard_to_its_check_with_its_control_whatever_the_filters(visit, report):
    page = visit(report)
    page.get_by_label("Status", exact=True).select_option("PASS")
    page.locator("#matrix").get_by_role("link", name="LEAK").press("Enter")
    opened = page.locator(".problem[open] .member")
    expect(opened).to_contain_text("(set -u; curl -H")
    expect(opened.locator(".controls li").first).to_have_text("PASS admin, who is allowed, got 200")
    expect(opened.locator("> summary")).to_be_focused()
    expected, observed = (opened.locator(f"[data-label={label}]").bounding_box() for label in ("Expected", "Observed"))
    assert expected["y"] == observed["y"]


def test_the_address_holds_the_filters_and_back_returns_to_them(visit, report):
    page = visit(report)
    page.get_by_label("Status", exact=True).select_option("REVIEW")
    assert page.url.endswith("#status=REVIEW")
    page.locator("#gallery a:visible").click()
    page.wait_for_url("**/orders-error.png")
    page.go_back()
    expect(page.locator("#list .name")).to_have_text(["orders-error"])
    assert page.get_by_label("Status", exact=True).input_value() == "REVIEW"

    page.get_by_role("link", name="Steps", exact=True).click()
    assert "status=REVIEW" in page.url
    page.go_back()
    assert page.url.endswith("#status=REVIEW")


def test_a_link_names_the_same_check_in_a_run_with_other_checks_before_it(visit, tmp_path):
    rows = [row(f"item-{n}") for n in range(60)]
    pages = [write_report(store(tmp_path / str(n), {"api": rows[n:]}), ReportFormat.HTML) for n in (40, 0)]
    first = visit(pages[0])
    first.locator("#list summary", has_text="item-57").click()
    first.locator("#list details[open]").get_by_role("link", name="Link to this check").click()

    second = visit(pages[1])
    second.goto(f"{pages[1].as_uri()}#{first.url.partition('#')[2]}")
    expect(second.locator("#list details[open] .name")).to_have_text("item-57")
    expect(second.locator("#list details[open]")).to_be_in_viewport()


def test_print_holds_every_check_and_picture_whatever_the_filters(visit, report):
    page = visit(report)
    page.get_by_label("Status", exact=True).select_option("FAIL")
    seen = (
        "[...document.querySelectorAll('#list .check, #gallery figure, .problem')].filter((it) => it.checkVisibility())"
    )
    page.evaluate(
        f"addEventListener('beforeprint', () => (window.printed = {seen}.map((it) => it.localName + it.open)))"
    )
    page.pdf()
    printed = page.evaluate("printed")
    assert (printed.count("detailsfalse"), printed.count("figureundefined")) == (35, 2) and "detailstrue" in printed
    assert page.locator("#list .check").count() == 3


def test_the_matrixs_headings_stay_in_view(visit, tmp_path):
    cells = [cell(f"/{n}", "admin", allowed=True, outcome="through") for n in range(40)]
    page = visit(write_report(store(tmp_path, {"access": cells}), ReportFormat.HTML))
    page.locator("#matrix .scroll").evaluate("(box) => (box.scrollIntoView(), box.scrollTo(0, box.scrollHeight))")
    expect(page.locator("#matrix tbody tr").first).not_to_be_in_viewport()
    expect(page.locator("#matrix thead th").last).to_be_in_viewport()


def test_the_script_draws_a_check_as_the_page_does(visit, report):
    drawn, written = (visit(report, java_script_enabled=enabled).locator("#list .check") for enabled in (True, False))
    passed = (each.filter(has_text="PASS").filter(has_not_text="For comparison") for each in (drawn, written))
    assert next(passed).all_text_contents() == next(passed).all_text_contents() != []


def test_a_bundle_says_what_it_withheld(visit, cli, tmp_path):
    shot = Artifact(kind="screenshot", path="steps/pages/artifacts/a.png", redacted=False)
    (tmp_path / "run" / shot.path).parent.mkdir(parents=True)
    (tmp_path / "run" / shot.path).write_bytes(b"")
    write_report(store(tmp_path / "run", {"pages": [row("a", "FAIL", artifacts=[shot])]}), ReportFormat.HTML)
    assert cli("audit", "--run-dir", "run", "--bundle", "run.zip").exit_code == 0
    shutil.unpack_archive(tmp_path / "run.zip", tmp_path / "copy")

    page = visit(tmp_path / "copy/report.html")
    assert page.locator("img, #warnings").count() == 0
    expect(page.locator("#attention .absent")).to_contain_text("Withheld")
    expect(page.locator("#sharing")).to_contain_text("It withholds 1 file")
    assert page.get_by_role("link", name=read_run(tmp_path / "copy").seal_digest).get_attribute("href") == "seal.json"


@pytest.mark.parametrize("elsewhere", [False, True])
def test_thumbnails_load_and_lead_to_their_originals(visit, report, tmp_path, elsewhere):
    if elsewhere:
        report = write_report(read_run(report.parent), ReportFormat.HTML, tmp_path / "new" / "page.html")
    page = visit(report)
    assert page.locator("#gallery img").evaluate_all("all => all.map(image => image.naturalWidth)") == [1366, 390]
    page.locator("#gallery a").first.click()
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
        expect(page.locator(".member:has(> summary:focus) [data-label=Request]")).to_contain_text(route)


def test_markup_stays_text_and_unsafe_artifacts_are_only_warned_of(visit, tmp_path):
    (tmp_path / "outside.png").write_bytes(b"")
    paths = ["../outside.png", str(tmp_path / "outside.png"), "javascript:alert(1)", "https://example.test/x.png"]
    artifacts = [Artifact(kind="screenshot", path=path, state=MARKUP) for path in paths]
    check = cell(
        MARKUP, MARKUP, allowed=False, outcome="through", observed=MARKUP, scenario=MARKUP, artifacts=artifacts
    )
    page = visit(write_report(store(tmp_path / "run", {MARKUP: [check]}, workflow=MARKUP), ReportFormat.HTML))
    assert page.locator("b, img, a:not([href^='#'], [href='seal.json'])").count() == 0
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
    assert page.get_by_role("status").inner_text() == "Showing 26 to 50 of 20,000 checks"
    page.get_by_label("Search").fill("item-19999")
    assert page.locator("#list .name").all_inner_texts() == ["item-19999"]


def test_a_filter_that_this_run_lacks_hides_nothing_and_a_targets_backticks_stay(visit, tmp_path):
    report = write_report(store(tmp_path, {"api": [row("a", observed='`verify` saw "`ls`"')]}), ReportFormat.HTML)
    page = visit(report)
    page.goto(f"{report.as_uri()}#state=error&step=pages&page=x%")
    expect(page.locator("#list [data-label=Observed] dd")).to_have_text('verify saw "`ls`"')
