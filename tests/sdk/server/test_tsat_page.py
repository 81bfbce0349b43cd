"""The TSAT page, in Chromium at the size of a small phone."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from support.tower_factory import make_departure, make_time

from holdshort import controls

CHROMIUM_ARGUMENTS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
]
HTML_CALLSIGN = "<img src=x onerror=alert(1)>"

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=CHROMIUM_ARGUMENTS)


@pytest.fixture
def page(browser, harness):
    flights = [
        make_departure("QWA34", tobt=make_time(20), ctot=make_time(50)),
        make_departure("QOC12", stand="51", tobt=make_time(10)),
    ]
    harness.tower.update_all(flights, make_time(0))
    expect.set_options(timeout=20_000)
    with browser.new_page(viewport={"width": 320, "height": 640}) as page:
        yield page


def open_invitation(page, harness):
    page.goto(harness.server.create_invitation(harness.tokens["viewer"]).format_text())


def test_page_filters_by_airline_updates_live_and_loads_nothing_external(page, harness):
    urls = []
    page.on("request", lambda request: urls.append(request.url))
    open_invitation(page, harness)
    expect(page.locator("td:first-child")).to_have_text(["QOC12", "QWA34"])
    page.get_by_label("Airline").fill("qwa")
    harness.tower.update(controls.Pin("QWA34", tsat=make_time(41)), make_time(0))
    expect(page.locator("td")).to_have_text(["QWA34", "11", "0820", "0841", "0850", "scheduled"])
    assert page.evaluate("document.documentElement.scrollWidth") <= 320
    assert harness.tokens["viewer"] not in page.url
    assert all(url.startswith(harness.server.url) for url in urls)
    page.reload()
    expect(page.locator("td:first-child")).to_have_text(["QWA34"])


def test_callsign_with_html_stays_text(page, harness):
    harness.tower.update(make_departure(HTML_CALLSIGN, stand="<b>1</b>", tobt=make_time(5)), make_time(0))
    open_invitation(page, harness)
    expect(page.locator("td").first).to_have_text(HTML_CALLSIGN)
    assert page.locator("tbody img, tbody b").count() == 0
    harness.tower.update(controls.NotReady(HTML_CALLSIGN, reason="line\u2028separator"), make_time(0))
    expect(page.get_by_role("cell", name="not ready")).to_be_visible()


def test_page_shows_disconnection_and_recovers(page, harness):
    open_invitation(page, harness)
    expect(page.get_by_role("status")).to_contain_text("Live")
    harness.server.close()
    expect(page.get_by_role("status")).to_contain_text("Disconnected since 08:00")
    harness.tower.update(make_departure("NEW1", tobt=make_time(60)), make_time(0))
    harness.start_server()
    expect(page.locator("td:first-child")).to_have_text(["QOC12", "QWA34", "NEW1"])
    expect(page.get_by_role("status")).to_contain_text("Live")


def test_page_asks_for_a_token_until_one_is_valid(page, harness):
    page.goto(harness.server.url)
    for token, expected_status in (("hs_unknown", "unknown or revoked"), (harness.tokens["viewer"], "Live")):
        expect(page.locator("table")).to_be_hidden()
        page.get_by_label("Token").fill(token)
        page.get_by_role("button").click()
        expect(page.get_by_role("status")).to_contain_text(expected_status)
    expect(page.locator("tbody tr")).to_have_count(2)
