"""The report in a real browser."""

import shutil

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from fs_spark import select_features
from fs_spark.cli import main
from tests.samples import QUICK, planted

SCRIPT, STRAY = "</script><script>alert(1)</script>", "<img src=x onerror=alert(2)> $\\frac$ \x1b[31m [bold]年齢"
BROWSER_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    if chromium is None:
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=BROWSER_FLAGS)


@pytest.fixture
def visit(browser):
    page, faults = browser.new_page(), []
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.url.startswith(("file:", "data:")) or faults.append(request.url))

    def open_report(path):
        page.goto(path.as_uri())
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        return page

    yield open_report
    assert faults == []


def test_odd_names_stay_text_and_the_table_searches_and_sorts(tiny_tables, visit, tmp_path, capsys):
    frame = planted().rename(columns={"amount": SCRIPT, "gap": STRAY}).replace({"grade": {"a": SCRIPT, "b": STRAY}})
    select_features(frame.assign(copy=frame.y), target="y", output=tmp_path, **QUICK)
    page = visit(tmp_path / "report.html")

    def names():
        return page.locator("#table tbody td:nth-child(2)").all_text_contents()

    assert set(page.locator(".list li").all_text_contents()) == {SCRIPT, STRAY, "grade"}
    assert "Likely leak: copy" in page.inner_text(".warnings")
    assert page.locator("#methods img").count() == 5
    assert page.locator("#profiles img").count() == 3
    assert len(names()) == 10
    page.fill("#search", "NOISE_")
    assert sorted(names()) == ["noise_flag", "noise_gap", "noise_level"]
    page.click("th >> text=Feature")
    page.click("th >> text=Feature")
    assert names() == ["noise_level", "noise_gap", "noise_flag"]

    main(["explain", "grade", "--output", str(tmp_path)])
    printed = capsys.readouterr().out
    assert "\x1b" not in printed
    assert "[bold]年齢" in printed


def test_an_empty_selection_says_so(spark, visit, tmp_path):
    noise = planted().assign(y=np.random.default_rng(0).normal(size=1200))
    select_features(noise, target="y", methods=["iv", "lasso"]).report(tmp_path / "report.html")
    assert "Nothing was selected: no feature predicts" in visit(tmp_path / "report.html").inner_text("#summary")
