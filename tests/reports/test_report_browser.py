"""The page in headless Chromium. It needs Debian's chromium, chromium-driver and python3-selenium."""

import base64
import json
import os
import shutil

import pytest

from clrig_report.chart_set import ChartSet
from clrig_report.page import render
from report_models import cell, everything, failure, model, parse_model, verdict

pytestmark = pytest.mark.slow

SCRIPT = "document.documentElement.dataset.ran=1"
HOSTILE = f"""'"></title></style></pre></svg><script>{SCRIPT}</script><img src=absent.png onerror={SCRIPT}>"""
# The printable width of A4 with Chromium's margins, in CSS pixels.
PAPER = 718


def many_drivers():
    names = [f"driver-{number}" for number in range(12)]
    square = {
        "marks": [
            {"kind": "fails", "text": "2 of 3 fail"},
            {"kind": "inconclusive", "text": "10 inconclusive"},
        ]
    }
    grid = {
        "columns": [{"series": name} for name in names],
        "rows": [{"scenario": "fork", "squares": [square] * 12}],
    }
    forks = [cell(name, scenario="fork", axes={"after": "kernel"}) for name in names]
    curves = [cell(name, processes) for name in names for processes in (1, 2)]
    return model(*forks, *curves, overview=[grid], failures=[failure()])


PAGES = {
    "plain": everything,
    "emulated": lambda: everything(emulated=True),
    "hostile": lambda: everything(HOSTILE),
    "unbroken": lambda: everything("W" * 300),
    "many-drivers": many_drivers,
    "verdict": lambda: everything() | {"verdict_summary": verdict(HOSTILE + "W" * 300)["verdict_summary"]},
}


@pytest.fixture(scope="module")
def browser():
    """Whoever asks for these tests wants them run, so what is missing is an error."""
    from selenium import webdriver  # noqa: PLC0415 - the other tests do not need it
    from selenium.webdriver.chrome.service import Service  # noqa: PLC0415

    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    assert chromium, "this test needs chromium"
    assert driver, "this test needs chromium-driver"
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    for flag in (
        "--headless",
        "--disable-gpu",
        "--disable-background-networking",
        "--host-resolver-rules=MAP * ~NOTFOUND",
    ):
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"performance": "ALL"})
    with webdriver.Chrome(service=Service(driver), options=options) as opened:
        # So that it is the escaping that is tested, and not only the page's second line of defence.
        opened.execute_cdp_cmd("Page.setBypassCSP", {"enabled": True})
        yield opened


@pytest.fixture(scope="module", params=PAGES)
def file(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("page") / "report.html"
    path.write_text(render(parse_model(PAGES[request.param]()), ChartSet()), encoding="utf-8")
    return path


def visit(browser, file, width=1280, media="screen"):
    """Returns what the page asked for."""
    size = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": media})
    browser.get("about:blank")
    browser.get_log("performance")
    browser.get(file.as_uri())
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    return [
        event["params"]["request"]["url"]
        for event in events
        if event["method"] == "Network.requestWillBeSent"
    ]


def overflow(browser):
    return browser.execute_script(
        "const page = document.documentElement; return page.scrollWidth - page.clientWidth"
    )


def has_run(browser):
    return browser.execute_script("return 'ran' in document.documentElement.dataset")


def folded_heights(browser):
    return browser.execute_script(
        "return [...document.querySelectorAll('.folded')].map(one => one.offsetHeight)"
    )


@pytest.mark.parametrize("width", [375, 1280])
def test_the_page_fits_asks_for_nothing_and_runs_nothing(browser, file, width):
    assert visit(browser, file, width) == [file.as_uri()]
    assert not has_run(browser)
    assert overflow(browser) == 0
    assert not any(folded_heights(browser))
    browser.execute_script("for (const one of document.querySelectorAll('details')) one.open = true")
    assert all(folded_heights(browser))
    assert overflow(browser) == 0


def test_every_link_leads_to_a_part_of_the_page(browser, file):
    visit(browser, file)
    targets = browser.execute_script(
        "return [...document.links].map(a => { a.click(); return document.querySelector(':target')?.id })"
    )
    assert targets == browser.execute_script("return [...document.links].map(link => link.hash.slice(1))")
    assert "failures" in targets


def test_print_hides_nothing_and_cuts_nothing_off(browser, file):
    visit(browser, file, PAPER, "print")
    assert min(folded_heights(browser)) > 0
    assert overflow(browser) == 0
    assert base64.b64decode(browser.execute_cdp_cmd("Page.printToPDF", {})["data"]).startswith(b"%PDF-")


def test_these_checks_see_a_page_that_misbehaves(browser, tmp_path):
    bad = tmp_path / "bad.html"
    bad.write_text(f"<!DOCTYPE html><p>{'W' * 300}{HOSTILE}")
    assert (tmp_path / "absent.png").as_uri() in visit(browser, bad, 375)
    assert has_run(browser)
    assert overflow(browser) > 0
