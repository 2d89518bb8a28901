"""The report in a real browser. `.ci/run` installs one; elsewhere this skips if there is none."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

import restpoint

BROWSER = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "chrome"])), None)
TITLE = "<img src=x onerror=\"document.title='run'\"> Zoë & $5"


@pytest.mark.skipif(not BROWSER, reason="needs Chromium")
def test_the_report_reads_wide_and_narrow_without_a_network(tmp_path):
    changes = {"title": TITLE, "simulation": {"runs": 4, "periods": 2000}}
    results = restpoint.run("shapley-equal", changes, out=tmp_path)
    address, asked = (tmp_path / "report.html").as_uri(), []
    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=BROWSER).new_page(offline=True)
        page.on("request", lambda it: asked.append(it.url))
        for width, height in ((1280, 800), (375, 700)):
            page.set_viewport_size({"width": width, "height": height})
            page.goto(address)
            assert page.title() == page.inner_text("h1") == TITLE
            assert " ".join(page.inner_text(".answer").split()) == results.answer
            assert page.locator(".answer").bounding_box()["y"] < height / 3
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            sizes = page.evaluate("[...document.images].map(it => it.naturalWidth)")
            assert len(sizes) == len(results.figure_names) and min(sizes) > 300
    assert {it for it in asked if not it.startswith("data:")} == {address}
