"""The list as a logistic regression on WoE, with statsmodels as the oracle."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from fs_spark.errors import ConfigError
from tests.samples import DRIVERS, SCORECARD, by_feature, coin, panel, planted
from tests.without_spark import decide


def oracle(result, frame, **options):
    api = pytest.importorskip("statsmodels.api")
    values = api.add_constant(result.transform(frame, woe=True))
    return api.GLM(frame.y, values, api.families.Binomial(), var_weights=frame.get("w")).fit(tol=1e-12, **options)


@pytest.fixture(scope="module")
def tangled():
    """`echo` nearly repeats `a`; `mask` is risky alone, and safe beside `b`; `shadow` only follows `c`."""
    random = np.random.default_rng(0)
    a, b, c, *own = random.normal(size=(7, 12_000))
    frame = pd.DataFrame({"a": a, "b": b, "c": c, "echo": a + 0.2 * own[0], "mask": b + 0.8 * own[1]})
    frame = frame.assign(shadow=c + 3 * own[2], noise=own[3], rare=(random.random(12_000) < 0.02) * 1.0)
    frame["sparse"] = np.where(random.random(12_000) < 0.03, own[3] + 9, np.nan)
    risk = a + 1.5 * b - 0.4 * frame["mask"] + 0.7 * c + 2 * frame.rare + 2 * frame["sparse"].notna()
    return frame.assign(y=coin(random, risk - 1.5))


@pytest.fixture(scope="module")
def result(tangled):
    return decide(tangled, holdout=0, **SCORECARD)


def test_coefficients_errors_p_values_and_vifs_are_those_of_statsmodels(result, tangled):
    assert sorted(result.selected) == ["a", "b", "c"]
    fitted, stored = oracle(result, tangled), result.table("coefficients")
    assert stored.feature.tolist() == [None, *result.selected]
    for column, expected in {
        "coefficient": fitted.params,
        "standard_error": fitted.bse,
        "p_value": fitted.pvalues,
    }.items():
        np.testing.assert_allclose(stored[column], expected, rtol=1e-4, atol=1e-100)
    vifs = np.diag(np.linalg.inv(result.transform(tangled, woe=True).corr()))
    np.testing.assert_allclose(by_feature(result).vif[result.selected], vifs)


def test_a_dropped_features_reason_names_the_rule(result):
    reasons = by_feature(result).reason
    assert re.match(r"Dropped: beside the list, its VIF on WoE would be \d+\.\d .* mostly through a;", reasons["echo"])
    assert re.search(r"its coefficient would be -0\.\d+, which is the wrong sign", reasons["mask"])
    assert re.search(r"its p-value would be 0\.\d+, which is not significant", reasons["shadow"])
    assert "no cut gives bins of 5% of the rows" in reasons["rare"]
    assert re.search(r"only \d\.\d% of the rows have an ordinary value, under binning.min_share", reasons["sparse"])
    assert "luck" in reasons["noise"]


def test_a_smaller_share_lets_a_rare_flag_in_and_max_features_keeps_the_best(tangled):
    assert "rare" in decide(tangled, binning={"min_share": {"rare": 0.01}}, **SCORECARD).selected
    short = decide(tangled, max_features=2, **SCORECARD)
    assert sorted(short.selected) == ["a", "b"]
    assert "max_features leaves room for only 2" in by_feature(short).reason.c


def test_a_kept_feature_that_breaks_a_rule_stays_and_is_named(tangled):
    result = decide(tangled.assign(copy=tangled.a), keep=["a", "copy", "mask", "rare", "c"], **SCORECARD)
    assert set(result.selected) == {"a", "copy", "mask", "rare", "c", "b"}
    named = {warning.split()[0]: warning for warning in result.warnings if "breaks a rule" in warning}
    assert named.keys() == {"a", "copy", "mask", "rare"}
    assert "wrong sign" in named["mask"]
    assert "VIF on WoE is over 1,000" in named["copy"]
    assert "wrong sign" in by_feature(result).reason["mask"]


@pytest.mark.parametrize("seed", range(4))
def test_every_rule_holds_among_many_alike_and_weak_features(seed):
    random = np.random.default_rng(seed)
    values = random.normal(size=(1500, 5)) @ random.normal(size=(5, 25)) + 0.6 * random.normal(size=(1500, 25))
    frame = pd.DataFrame(values).add_prefix("x").assign(y=coin(random, values @ random.normal(0, 0.15, 25)))
    result = decide(frame, holdout=0, **SCORECARD)
    fitted = oracle(result, frame)
    assert len(result.selected) >= 3
    assert (fitted.params[1:] > 0).all()
    assert (fitted.pvalues[1:] <= 0.05).all()
    assert np.diag(np.linalg.inv(result.transform(frame, woe=True).corr())).max() <= 5


def test_errors_allow_for_groups_and_for_weights(monkeypatch):
    monkeypatch.setattr("fs_spark.stats.logit._CHUNK_CELLS", 1)  # so that groups run across chunks
    frame = panel().drop(columns="month")
    grouped = decide(frame, group="customer", keep="a", holdout=0, binning={"cuts": {"a": [0]}}, **SCORECARD)
    clustered = oracle(grouped, frame, cov_type="cluster", cov_kwds={"groups": frame.customer, "use_correction": False})
    expected = np.maximum(clustered.bse, oracle(grouped, frame).bse)
    np.testing.assert_allclose(grouped.table("coefficients").standard_error, expected, rtol=1e-4)
    assert set(grouped.selected) == {"real", "a"}

    frame = planted(rows=3000).assign(w=np.random.default_rng(0).lognormal(size=3000))
    weighted = decide(frame, weight="w", holdout=0, **SCORECARD)
    fitted, stored = oracle(weighted, frame, cov_type="HC0"), weighted.table("coefficients")
    np.testing.assert_allclose(stored[["coefficient", "standard_error"]].T, [fitted.params, fitted.bse], rtol=1e-4)


def test_weights_that_restore_a_rare_event_leave_the_evidence_of_its_rows():
    frame = planted(rows=2000)
    plain, weighted = (
        decide(each, weight="w", **SCORECARD) for each in (frame.assign(w=1.0), frame.assign(w=5 - 4.99 * frame.y))
    )
    assert set(weighted.selected) == DRIVERS
    errors = [by_feature(each, "coefficients").standard_error.grade for each in (plain, weighted)]
    assert errors[0] * 0.7 < errors[1] < errors[0] * 2.5


def test_a_flag_that_is_sure_of_its_rows_is_named_and_a_number_is_cut_past_its_first_event():
    random, frame = np.random.default_rng(1), planted(rows=3000)
    frame = frame.assign(secured=(random.random(3000) < 0.1) * 1.0, cover=random.normal(size=3000))
    result = decide(frame.assign(y=frame.y * (1 - frame.secured) * (frame.cover < 1)), **SCORECARD)
    assert set(result.selected) == {*DRIVERS, "cover"}
    assert "no finite value" in by_feature(result).reason.secured
    assert result.warnings[0].startswith("Left out of the scorecard, since a bin holds a single class: secured.")


def test_the_hold_out_is_scored_with_the_stored_coefficients():
    frame = planted(rows=4000).assign(month=np.arange(4000) % 10)
    result, late = decide(frame, time="month", **SCORECARD), frame[frame.month >= 8]
    scores = result.transform(late, woe=True) @ by_feature(result, "coefficients").coefficient[result.selected]
    stored = result.table("validation").set_index("subset").loc["selected"]
    assert stored.gini == pytest.approx(2 * roc_auc_score(late.y, scores.round(9)) - 1)
    assert stored.ks == pytest.approx(stats.ks_2samp(scores[late.y == 1], scores[late.y == 0]).statistic)
    assert result.run["holdout_event_rate"] == pytest.approx(late.y.mean())
    assert (set(result.selected), result.run["stability"]) == (DRIVERS, 1)


def test_noise_gets_no_scorecard_although_its_optimal_bins_look_significant():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(2000, 20))).add_prefix("n").assign(y=random.integers(2, size=2000))
    result = decide(frame, **SCORECARD)
    assert by_feature(result, "statistics").iv.max() > 0.02
    assert result.selected == []
    assert decide(frame.assign(x=frame.y + random.normal(size=2000)), **SCORECARD).selected == ["x"]


def test_the_majority_can_stand_in_for_the_nominees(tangled):
    result = decide(tangled, **SCORECARD | {"methods": ["iv"], "vote": {"rule": "majority"}, "iv": {"threshold": 0.35}})
    assert sorted(result.selected) == ["a", "b"]
    assert by_feature(result).status.c == "outvoted"


@pytest.mark.parametrize("model", ["boosting", "scorecard"])
def test_protected_columns_are_no_candidates_and_their_proxies_are_measured(model):
    random = np.random.default_rng(0)
    age, other, sex, town = random.normal(45, 12, 6000), *random.normal(size=(2, 6000)), random.integers(60, size=6000)
    frame = pd.DataFrame({"age": age, "tenure": age + random.normal(0, 12, 6000), "other": other})
    frame = frame.assign(sex=np.where(sex > 0, "f", "m"), town=town.astype(str), empty=np.nan)
    frame["origin"] = np.where(random.random(6000) < 0.1, random.integers(3, size=6000), town % 3).astype(str)
    frame["y"] = coin(random, (age - 45) / 10 + other + sex)
    protected = ["age", "sex", "origin", "empty"]
    result = decide(frame, **SCORECARD | {"model": model, "vote.folds": 2}, protected=protected, keep="town")
    assert set(result.selected) == {"tenure", "other", "town"}
    assert set(by_feature(result).status[protected]) == {"protected"}

    proxies = result.table("proxies").fillna("list").set_index(["protected", "feature"])
    assert proxies.metric[:, "list"].to_dict() == {"age": "r2", "origin": "macro_auc", "sex": "auc"}
    assert proxies.value["age"][["list", "tenure", "other"]].tolist() == pytest.approx([0.5, 0.5, 0], abs=0.06)
    assert proxies.value["origin"][["list", "town", "other"]].tolist() == pytest.approx([0.95, 0.95, 0.5], abs=0.04)
    assert proxies.value["sex"].tolist() == pytest.approx([0.5] * 4, abs=0.05)
    assert [each.split()[3] for each in result.warnings if "proxies" in each] == ["age", "origin", "empty"]
    with pytest.raises(ConfigError, match="keep: 'age' is protected too"):
        decide(frame, protected="age", keep="age")
