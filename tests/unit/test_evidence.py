"""The evidence rule on tables that mislead simpler ones."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from fs_spark.methods.base import Selection
from fs_spark.selection.luck import Luck, limit_false_picks
from tests.samples import DRIVERS, FILTERS_ONLY, QUICK, assert_same_tables, by_feature, coin, planted
from tests.without_spark import decide

# A method of each family, on replicates that are too short to show a weak effect.
LIGHT = {
    "methods": ["iv", "beta", "rfe"],
    "sampling": {"replicates": 1, "rows": 1000},
    "rfe": {"step": 0.7},
    "vote.folds": 2,
    "vote.rows": 8000,
}


def normal(rows, names, seed=0):
    random = np.random.default_rng(seed)
    return random, pd.DataFrame(random.normal(size=(rows, len(names))), columns=list(names))


def holdout_score(result):
    return result.table("validation").set_index("subset").value["selected"]


def weak_drivers(rows):
    random, frame = normal(rows, "sabcdmnop")
    return frame.assign(y=coin(random, 0.5 * frame.s + 0.08 * (frame.a + frame.b) + 0.06 * (frame.c**2 + frame.d**2)))


def test_more_rows_find_weaker_drivers_and_the_reason_says_that_no_sample_did():
    frame = weak_drivers(120_000)
    assert len(decide(frame[:2000], holdout=0, **LIGHT).selected) < 3
    result = decide(frame, holdout=0, **LIGHT)
    assert set(result.selected) == set("sabcd")
    assert result.run["sampled_rows"] == 120_000
    unpicked = by_feature(result).query("selected and support == 0").reason
    assert len(unpicked)
    assert unpicked.str.contains("below the methods' thresholds, but it is no luck").all()


def test_what_a_small_pool_misses_comes_back_from_every_row_under_any_partitioning(large_tables):
    settings = LIGHT | {
        "holdout": 0,
        "sampling": {"replicates": 1, "pool_rows": 1000},
    }
    frame = weak_drivers(120_000)
    result = decide(frame, 2, **settings)
    assert (set(result.selected), result.run["sampled_rows"]) == (set("sabcd"), 1000)
    assert by_feature(result).reason.str.match("Selected: .* the list explains on all 120,000 training rows").any()
    assert_same_tables(result, decide(frame[::-1], 7, **settings), ["selection"])


def test_what_a_dropped_feature_would_add_is_what_it_truly_adds():
    random, frame = normal(40_000, "abcn")
    frame = frame.assign(echo=frame.a + 0.5 * frame.n.to_numpy()[::-1])
    frame["y"] = 2 * frame.a + frame.b + 0.5 * frame.c + random.normal(size=40_000)
    selection = by_feature(decide(frame, max_features=2, holdout=0, **LIGHT))
    assert selection.adds[["b", "c"]].tolist() == pytest.approx([1 / 5, 0.25 / 5], rel=0.1)
    assert selection.adds[["echo", "n"]].max() < 0.005
    assert re.fullmatch(
        r"Dropped: max_features .* On all 40,000 training rows it would add \d\.\d% .*", selection.reason.c
    )
    assert selection.reason.n.endswith("it would add nothing to the list beyond chance.")


def test_real_categories_of_thousands_of_levels_are_selected_and_those_of_noise_are_not(large_tables):
    random, frame = normal(100_000, "xn")
    real, noise = random.integers(5000, size=(2, len(frame)))
    truth = 0.5 * frame.x + random.normal(0, 1, 5000)[real] - 2
    frame = frame.assign(real=[f"M{n}" for n in real], noise=[f"P{n}" for n in noise], y=coin(random, truth))
    frame.loc[::2, "real"] = frame.real[::2].str.replace("M", "Shop ")
    frame.loc[1::2, "real"] = frame.real[1::2].str.replace("M", "SHOP ")
    result = decide(frame, **LIGHT | {"sampling": {"replicates": 1, "pool_rows": 8000}})
    assert set(result.selected) == {"x", "real"}
    assert holdout_score(result) > roc_auc_score(frame.y, truth) - 0.08  # a level has only 16 rows
    assert by_feature(result, "statistics").iv.noise < 0.01


def test_the_p_value_of_many_levels_holds_for_noise_whose_rows_repeat_or_whose_rate_drifts():
    def p_value(seed, drifts):
        random = np.random.default_rng(seed)
        frame = pd.DataFrame({"level": random.integers(1500, size=40_000).astype(str), "month": np.arange(40_000) % 12})
        frame["y"] = coin(random, (frame.month - 9) / 4)
        result = (
            decide(frame, time="month", **FILTERS_ONLY) if drifts else decide(frame[["level", "y"]], **FILTERS_ONLY)
        )
        return result.decision.measured.level_effects[0].p_value

    for drifts in (False, True):
        p_values = [p_value(seed, drifts) for seed in range(6)]
        assert 0.005 < min(p_values) < 0.5 < max(p_values)


def test_the_woe_of_many_small_levels_does_not_learn_rows_by_heart():
    random = np.random.default_rng(1)
    shares = random.lognormal(0, 1.2, 700)
    level = random.choice(700, 40_000, p=shares / shares.sum())
    frame = pd.DataFrame({"zip": level.astype(str), "y": coin(random, random.normal(0, 0.3, 700)[level] - 1.8)})
    frame["x"] = random.normal(size=len(frame))
    training, later = frame[:20_000], frame[20_000:]
    result = decide(training, **FILTERS_ONLY)
    assert by_feature(result, "statistics").iv.zip == pytest.approx(0.3**2, abs=0.05)  # the plain IV is over 0.2

    woe = result.table("bins").query("feature == 'zip'").set_index("label").woe
    seen, unseen = (rows.zip.map(woe).fillna(woe["other levels"]).to_frame() for rows in (training, later))
    model = LogisticRegression().fit(seen, training.y)
    scores = [roc_auc_score(rows.y, model.decision_function(x)) for rows, x in ((training, seen), (later, unseen))]
    assert 0.51 < scores[1] < scores[0] < scores[1] + 0.04  # the plain WoE scores 0.1 more in training


def test_twins_whose_difference_is_the_signal_both_stay():
    random, frame = normal(6000, ["bal_prev", "other", "n1", "n2"])
    change = random.normal(size=6000)
    frame = frame.assign(bal_now=frame.bal_prev + 0.15 * change, y=coin(random, 2 * change + frame.other))
    assert frame.bal_now.corr(frame.bal_prev) > 0.988
    assert set(decide(frame, **QUICK).selected) == {"bal_now", "bal_prev", "other"}


@pytest.mark.parametrize("absent", [-999, 0])
def test_independent_drivers_that_are_absent_together_both_stay(absent):
    random, frame = normal(8000, "abn")
    known = random.random(8000) < 0.2
    frame["y"] = coin(random, known * (frame.a + frame.b))
    frame.loc[known, ["a", "b"]] += 10
    frame.loc[~known, ["a", "b"]] = absent
    assert set(decide(frame, **LIGHT).selected) == {"a", "b"}


@pytest.mark.parametrize("seed", range(4))
def test_an_amount_that_is_mostly_zero_keeps_its_drivers_of_frequency_and_of_size(seed):
    random, frame = normal(5000, ["often", "much", "n1", "n2", "n3"], seed)
    frame["y"] = coin(random, frame.often - 2.2) * random.lognormal(7 + 0.7 * frame.much, 1)
    assert (frame.y == 0).mean() == pytest.approx(0.87, abs=0.02)
    assert set(decide(frame, **LIGHT | {"sampling": {"replicates": 1}}).selected) == {"often", "much"}


def test_outliers_and_a_shift_of_the_target_change_neither_the_list_nor_the_score():
    frame = planted("regression", 3000)
    settings = LIGHT | {"methods": ["iv", "beta", "lasso", "sfs", "rfe"]}
    plain, shifted = decide(frame, **settings), decide(frame.assign(y=frame.y + 1e9), **settings)
    spoilt = decide(frame.assign(y=frame.y.mask(frame.index < 3, 999_999_999)), **settings)
    for result in (shifted, spoilt):
        assert set(result.selected) == DRIVERS
        assert (by_feature(result).votes[list(DRIVERS)] == 5).all()
        assert holdout_score(result) == pytest.approx(holdout_score(plain), abs=0.03)
    assert [any("outliers" in each for each in result.warnings) for result in (plain, spoilt)] == [False, True]


def test_a_huge_group_hides_no_driver_that_varies_within_it_and_lends_no_weight_to_one_that_does_not():
    random, frame = normal(10_000, ["driver", "n"])
    group = np.where(np.arange(10_000) < 5000, 0, np.arange(10_000) // 10)
    frame = frame.assign(g=group, shared=random.normal(size=1000)[group])
    frame["y"] = coin(random, frame.driver + 1.5 * (group == 0))
    result = decide(frame, group="g", **FILTERS_ONLY)
    assert result.selected == ["driver"]
    assert by_feature(result, "statistics").p_value.driver < 1e-100


@pytest.mark.parametrize("grouped", [False, True], ids=["rows", "counts"])
def test_a_million_rows_of_ten_flags_are_the_evidence_of_a_million_rows(grouped):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.random((1_000_000, 10)) < 0.5).add_prefix("f")
    frame["y"] = coin(random, 2 * frame.f0 + 0.2 * frame.f1 - 2)
    settings = LIGHT | {"sampling": {"replicates": 1, "rows": 1000, "pool_rows": 30_000}}
    if grouped:
        frame, settings = frame.value_counts().reset_index(name="count"), settings | {"weight": "count"}
    result = decide(frame, **settings)
    assert result.selected == ["f0", "f1"]
    assert by_feature(result, "statistics").p_value.f1 < 1e-200
    assert result.run["training_rows"] == pytest.approx(800_000, abs=1000)
    assert any("read as counts" in each for each in result.warnings) == grouped


def test_whole_weights_of_rows_that_differ_anyway_are_no_counts():
    random, frame = normal(300, "x")
    result = decide(frame.assign(w=random.integers(50, 500, 300), y=np.arange(300) % 2), weight="w", **FILTERS_ONLY)
    assert (result.run["training_rows"], result.selected) == (300, [])


def test_correlation_votes_for_a_strong_driver_of_a_rare_event():
    random, frame = normal(100_000, "xn")
    result = decide(frame.assign(y=coin(random, frame.x - 7.4)), **FILTERS_ONLY)
    assert by_feature(result, "statistics").correlation.x < 0.04
    assert by_feature(result).votes.to_dict() == {"x": 2, "n": 0}


@pytest.mark.parametrize("methods", [["iv"], ["iv", "lasso", "boruta"]], ids=["one method", "three families"])
def test_without_votes_there_is_no_list_and_the_reason_is_true(methods, monkeypatch):
    def pick_nothing(sample, *_):
        return Selection(np.zeros(sample.width, bool), np.zeros(sample.width))

    monkeypatch.setattr("fs_spark.methods.boruta.run_boruta", pick_nothing)
    result = decide(planted(), methods=methods, iv={"threshold": 50}, lasso={"penalty": 0.99})
    assert result.selected == []
    assert by_feature(result).reason.amount.startswith("Dropped: no method picked it, although it predicts")
    assert result.warnings[0].startswith("Nothing was selected: no method picked any feature")


def test_only_the_trees_votes_find_what_neither_a_feature_alone_nor_a_product_of_ranks_shows():
    random, frame = normal(3000, "samn")
    frame["y"] = coin(
        random, frame.s + 2 * (frame.s.abs() > 0.67).map({True: 1, False: -1}) * np.sign(frame.a.abs() - 0.67)
    )
    assert set(decide(frame, **QUICK).selected) == {"s", "a"}
    assert decide(frame, methods=["iv", "beta"]).selected == ["s"]


def test_a_partner_is_named_only_if_it_is_selected():
    random, frame = normal(3000, "abs")
    frame["y"] = coin(random, 1.5 * frame.s + np.sign(frame.a * frame.b))
    both, cut = (by_feature(decide(frame, max_features=most, **LIGHT)).query("selected") for most in (3, 2))
    assert both.reason.str.contains("together with").tolist() == [False, True, True]
    assert cut.reason.str.contains("together with").tolist() == [False, False]


@pytest.mark.parametrize("rule", ["evidence", "majority"])
def test_a_kept_column_has_its_rank_on_merit(rule):
    result = decide(planted(), keep="n1", vote={"rule": rule}, **LIGHT)
    assert result.selected[3:] == ["n1"]


def test_a_doubtful_pick_counts_as_possible_luck_even_if_a_method_confirmed_it():
    random, frame = normal(1500, ["strong", "weak", "a", "b"], seed=5)
    frame["y"] = coin(random, 2 * frame.strong + 0.25 * frame.weak)
    result = decide(frame, holdout=0, methods=["beta"], vote={"folds": 2, "tolerance": 0})
    assert result.selected == ["strong", "weak"]
    assert 0 < result.run["expected_false_picks"] <= 0.05


def test_decoys_count_about_as_many_false_picks_as_there_are():
    def false_and_expected(seed):
        random, frame = normal(800, [f"x{n}" for n in range(30)], seed)
        frame["y"] = coin(random, 0.25 * frame.iloc[:, :12].sum(axis=1))
        result = decide(
            frame, holdout=0, methods=["lasso"], lasso={"penalty": 1e-4}, vote={"false_pick_rate": 0.5, "folds": 2}
        )
        assert result.run["expected_false_picks"] <= 0.5 * len(result.selected)
        return sum(int(name[1:]) >= 12 for name in result.selected), result.run["expected_false_picks"]

    false, expected = np.sum([false_and_expected(seed) for seed in range(6)], axis=0)
    assert false >= 10
    assert expected == pytest.approx(false, rel=0.5)


@pytest.mark.parametrize(
    ("decoys", "as_lucky", "rate", "unproven", "expected"),
    [
        ([], 0, 0.1, [], 0),
        ([], 0.3, 0.1, [], 0.3),
        ([], 0.9, 0.1, [2, 3, 4], 0),
        ([0.025], 0, 0.1, [3, 4], 0),
        ([0.025], 0.3, 0.2, [], 1),
        ([0.9, 0.015], 0, 0.25, [4], 1),
    ],
)
def test_doubtful_features_go_until_few_decoys_get_as_far(decoys, as_lucky, rate, unproven, expected):
    importance, doubtful = np.array([0.5, 0.001, 0.1, 0.02, 0.01]), np.arange(5) >= 2
    luck = Luck(np.array(decoys), np.full(5, as_lucky), noise=1.0)
    found = limit_false_picks(np.ones(5, bool), doubtful, importance, luck, rate)
    assert (np.flatnonzero(found[0]).tolist(), found[1]) == (unproven, expected)


def test_stability_is_full_for_a_plain_list_and_lower_for_a_choice_among_equals():
    assert decide(planted(rows=3000), **LIGHT).run["stability"] == 1
    random, frame = normal(3000, "abcdefgh")
    equals = frame.assign(y=coin(random, 0.5 * frame.sum(axis=1)))
    assert decide(equals, max_features=4, **LIGHT).run["stability"] < 0.8
