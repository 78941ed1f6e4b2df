"""The report in a real browser."""

import base64
import io
import re
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright
from pypdf import PdfReader

from fs_spark import select_features
from fs_spark.cli import main
from fs_spark.methods import METHODS
from tests.samples import FILTERS_ONLY, QUICK, SCORECARD, by_feature, coin, planted

SCRIPT, STRAY = "</script><script>alert(1)</script>", "<img src=x onerror=alert(2)> $\\frac$ \x1b[31m [bold]年齢"
LONG = ["mths_since_last_record_on_any_bureau", "mths_since_last_delinq_on_any_bureau"]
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
    page, faults = browser.new_page(viewport={"width": 1280, "height": 720}), []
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
    assert page.locator("#profiles .bins").count() == 3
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


@pytest.fixture
def show(visit, tmp_path):
    def open_result(result):
        result.report(tmp_path / "report.html")
        return visit(tmp_path / "report.html")

    return open_result


@pytest.fixture(scope="module")
def loans(spark):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        random.normal(size=(6000, 124)), columns=[*LONG, "V494", "V49", *map("n{}".format, range(120))]
    )
    month = np.arange(6000) % 12
    frame["issued"], frame["opened"] = (
        pd.Series(pd.date_range("2023-01-01", periods=12, freq="MS")[month]),
        pd.Timestamp(0),
    )
    frame["y"] = coin(random, frame[LONG].sum(axis=1) + frame.V494 - 2)
    frame.loc[:3, LONG[0]] = np.nan
    frame[LONG[1]] += month / 4
    settings = SCORECARD | {"methods": ["iv", "beta", "boruta"], "boruta": {"trials": 16}}
    return select_features(frame, target="y", time="issued", protected="n0", **settings)


def table_of(locator):
    rows = [[cell.strip() for cell in row.split("\t")] for row in locator.locator("tr").all_inner_texts()]
    return pd.DataFrame(rows[1:], columns=rows[0])


def test_the_first_screen_has_the_scores_the_months_and_what_is_unstable(loans, show):
    page, scores = show(loans), loans.table("validation").set_index("subset").loc["selected"]
    expected = {
        "#gini": f"Gini {scores.gini:.3f} KS {scores.ks:.3f}",
        "#event-rate": f"{loans.run['holdout_event_rate']:.1%} in the hold-out",
        "#holdout": "It covers 2023-11 to 2023-12.",
        "#stability": f"not stable: {LONG[1]}.",
    }
    for selector, words in expected.items():
        box = page.locator(selector).bounding_box()
        assert words in page.inner_text(selector)
        assert box["y"] + box["height"] < 720
    assert re.search(r"Relevant\s+Related to the target", page.inner_text("#terms"))
    assert table_of(page.locator("#scorecard")).Term.tolist() == [*loans.selected, "intercept"]
    assert len(table_of(page.locator("#proxies"))) == len(loans.selected) + 1


def test_a_card_has_its_bins_as_numbers_and_the_figures_of_the_table(loans, show):
    page = show(loans)
    cards = dict(zip(loans.selected, page.locator(".profile").all(), strict=True))
    shown, stored = table_of(cards[LONG[0]]), by_feature(loans, "bins").loc[LONG[0]]
    assert shown.Bin.tolist() == stored.label.tolist()
    figures = shown[["Rows", "Events", "Event rate", "WoE"]].replace("[,%]", "", regex=True).astype(float)
    np.testing.assert_allclose(figures / [1, 1, 100, 1], stored[["count", "events", "target_mean", "woe"]], atol=6e-4)
    assert (shown.Rows[0], shown.iloc[0, -1]) == ("4", "few rows")
    assert [cards[name].locator(".stability").inner_text().split(":")[0] for name in LONG] == ["Stable", "Not stable"]
    table = table_of(page.locator("#table")).set_index("Feature")
    for name, card in cards.items():
        assert "IV {IV} · {Missing} missing · VIF {VIF}".format(**table.loc[name]) in card.inner_text()


def test_a_search_finds_its_rows_and_paper_gets_them_all_under_headings(loans, show):
    page = show(loans)
    for words, names in {"set aside": ["issued", "opened"], "V49 ": ["V49", "V494"]}.items():
        page.fill("#search", words)
        assert table_of(page.locator("#table")).Feature.tolist() == names
    pages = [each.extract_text() for each in PdfReader(io.BytesIO(page.pdf(format="A4"))).pages]
    with_rows = [text for text in pages if re.search(r"(?m)^\d+ \S+ (selected|weak|set aside|protected) ", text)]
    assert len(with_rows) > 1
    assert all("Rank Feature Status" in text for text in with_rows)
    assert all(f"{rank} {name} " in "".join(with_rows) for rank, name in enumerate(loans.table().feature, 1))
    assert len(table_of(page.locator("#table"))) == 2


def test_names_are_whole_and_no_line_crosses_a_legend(loans, show):
    page = show(loans)
    lines = """element => { const range = new Range(); range.selectNodeContents(element);
        return new Set([...range.getClientRects()].map(box => Math.round(box.top))).size; }"""
    for name in LONG:
        places = page.get_by_text(name, exact=True).all()
        assert len(places) >= 4
        assert {each.evaluate(lines) for each in places} == {1}
    assert page.evaluate("document.documentElement.scrollWidth") <= 1280

    images = page.locator("img").evaluate_all("images => images.map(image => image.src.split(',')[1])")
    charts = [base64.b64decode(each).decode() for each in images]
    assert sum(all(f">{name}<" in chart for name in LONG) for chart in charts) == 2
    with_legends = [chart for chart in charts if 'id="legend_1"' in chart]
    assert len(with_legends) >= 5
    for chart in with_legends:
        page.set_content(chart[chart.index("<svg") :])
        legend, plot = (page.locator(each).bounding_box() for each in ("#legend_1", "#patch_2"))
        assert legend["y"] + legend["height"] <= plot["y"]


def test_each_class_has_its_rate_and_a_high_vif_is_marked(spark, show):
    frame = planted("multiclass").assign(twin=lambda rows: rows.amount + 0.13 * rows.n1)
    result = select_features(frame, target="y", **FILTERS_ONLY)
    page = show(result)
    shown = table_of(page.locator(".profile", has_text=". grade")).set_index("Bin")
    for label, rates in pd.crosstab(frame.grade, frame.y, normalize="index").items():
        assert shown[f"Rate of {label}"].to_dict() == rates.map("{:.1%}".format).to_dict()
    assert "with a VIF over 5" in page.inner_text(".warnings")
    assert page.locator("#table .alarm").count() == page.locator(".profile .alarm").count() == 2
    assert "no hold-out was scored" in page.inner_text("#summary")
    assert "not checked" in page.inner_text("#stability")


@pytest.mark.parametrize("model", ["boosting", "scorecard"])
def test_an_empty_list_and_a_failed_method_say_so(spark, show, monkeypatch, model):
    lasso = METHODS["lasso"]

    def fail_once(*arguments, **options):
        from pyspark import TaskContext

        return lasso.select(*arguments, **options) if TaskContext.get().partitionId() != 1 else 1 / 0

    monkeypatch.setitem(METHODS, "lasso", replace(lasso, select=fail_once))
    noise = planted().assign(y=np.random.default_rng(3).integers(2, size=1200))
    page = show(select_features(noise, target="y", methods=["iv", "lasso"], model=model))
    assert "Nothing was selected: no feature predicts" in page.inner_text("#summary")
    assert "lasso failed on 1 of 3 replicates" in page.inner_text(".warnings")
    assert "Rank Feature Status" in "".join(each.extract_text() for each in PdfReader(io.BytesIO(page.pdf())).pages)
