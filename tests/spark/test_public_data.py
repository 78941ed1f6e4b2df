"""Published answers on public tables."""

import pandas as pd
import pytest
from scipy import stats

from benchmarks.tables import MADELON_RELEVANT
from fs_spark import select_features
from tests.samples import FILTERS_ONLY, by_feature

pytestmark = pytest.mark.usefixtures("spark")


@pytest.mark.parametrize(
    ("name", "target", "figures"), [("german_credit_uci_codes", "creditability", 14), ("telco_churn", "Churn", 16)]
)
def test_iv_equals_the_published_figures(public_data, name, target, figures):
    published = (
        pd.read_csv(public_data / "published_iv.csv").query("dataset == @name").set_index("variable").published_iv
    )
    result = select_features(public_data / f"{name}.csv", target=target, **FILTERS_ONLY)
    assert len(published) == figures
    assert by_feature(result, "statistics").iv[published.index].tolist() == pytest.approx(published.tolist(), abs=1e-6)
    assert "leak" not in by_feature(result).status.tolist()


@pytest.mark.parametrize("spearman", [False, True])
def test_correlations_equal_scipys_on_hmeq(public_data, spearman):
    frame, correlate = pd.read_csv(public_data / "hmeq.csv"), stats.spearmanr if spearman else stats.pearsonr
    result = select_features(public_data / "hmeq.csv", target="BAD", correlation={"spearman": spearman}, **FILTERS_ONLY)
    for name, found in by_feature(result, "statistics").correlation.items():
        rows = frame[[name, "BAD"]].dropna()
        numeric = rows[name].dtype != object
        expected = (
            correlate(rows[name], rows.BAD)[0]
            if numeric
            else stats.contingency.association(pd.crosstab(rows[name], rows.BAD))
        )
        assert found == pytest.approx(expected, abs=1e-9), name
    pair, rows = result.table("correlations").iloc[0], frame[["MORTDUE", "VALUE"]].dropna()
    assert (pair.feature_a, pair.feature_b) == ("MORTDUE", "VALUE")
    assert pair.value == pytest.approx(correlate(rows.MORTDUE, rows.VALUE)[0], abs=1e-9)
    assert by_feature(result).status["DEBTINC"] != "leak"


def confirmed(frame, target, **settings):
    result = select_features(frame, target=target, methods=["boruta"], holdout=0, vote={"rule": "majority"}, **settings)
    return set(result.selected)


def test_boruta_on_madelon(public_data):
    papers_rows = pd.read_csv(public_data / "madelon.csv.gz")[:2000]
    found = confirmed(papers_rows, "target", sampling={"fraction": 1})
    assert len(found & MADELON_RELEVANT) >= 19
    assert not found - MADELON_RELEVANT


def test_boruta_on_ozone(public_data):
    found = confirmed(pd.read_csv(public_data / "ozone.csv").dropna(), "V4")
    assert len(found & {"V1", "V5", "V7", "V8", "V9", "V10", "V11", "V12", "V13"}) >= 7
    assert not found & {"V2", "V3"}
