"""Whole decisions, from the rows to the reasons."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fs_spark import demo
from fs_spark.config import thresholds
from tests.samples import DRIVERS, FILTERS_ONLY, QUICK, by_feature, coin, panel, planted
from tests.without_spark import decide


def test_the_demos_drivers_are_selected_and_each_other_column_has_its_reason():
    loans = demo.portfolio(8000).rename(columns={demo.TARGET: "y"})
    result = decide(loans, exclude="channel", keep="region", **QUICK)
    selection = by_feature(result)
    assert sorted(name.removesuffix("_rescaled") for name in result.selected) == sorted([*demo.DRIVERS, "region"])
    reasons = {
        "utilisation": r"Selected: it holds \d+% of what the trees explain; all 8 methods voted for it\.",
        "term_months": r"Selected: it predicts together with loan_amount, .*",
        "region": r"Kept on request; no method voted for it\.",
        "dependants": r"Dropped: .* could be luck .* On all 6,\d+ training rows it would add nothing .*",
        "loan_id": r"Set aside: it looks like an identifier: .* Name it in `keep` if it is sound\.",
        "recovered_amount": r"Set aside: it is a likely leak: it is filled only where the target is '1'\..*",
        "channel": r"Not a candidate: it is excluded\.",
    }
    assert [name for name, reason in reasons.items() if not re.fullmatch(reason, selection.reason[name])] == []
    [twin] = selection.reason[selection.status == "duplicate"]
    assert re.fullmatch(r"Dropped as a near-duplicate of bureau_score\w* \(0\.99\d\), which stays\. .*", twin)
    assert "channel" not in {*result.table("votes").feature, *result.table("bins").feature}


def test_every_threshold_has_a_reason_and_is_stored_with_the_run():
    stored = json.loads(decide(planted(), **FILTERS_ONLY).run["thresholds"])
    with_reasons = re.findall(r"^(\w+) = .*  # \w.{15,}$", Path(thresholds.__file__).read_text(), re.MULTILINE)
    assert stored == {name: getattr(thresholds, name) for name in with_reasons}
    assert stored["LEAK_ERROR"] == 0.02


def test_with_time_the_drivers_are_found_although_the_first_span_only_trains():
    result = decide(planted(rows=3000).assign(month=np.arange(3000) % 10), time="month", **QUICK)
    assert set(result.selected) == DRIVERS
    assert (result.table("fits").status == "ok").all()


def test_a_category_whose_effect_never_carries_forward_is_not_worth_anything_out_of_fold():
    random, month = np.random.default_rng(0), np.repeat(np.arange(10), 600)
    campaign = (month + random.integers(0, 2, 6000)) * 4 + random.integers(0, 4, 6000)  # each lasts two months
    frame = pd.DataFrame({"x": random.normal(size=6000), "campaign": campaign.astype(str), "month": month})
    frame["y"] = coin(random, frame.x + random.normal(0, 1.5, 44)[campaign])

    def score_of_both(**settings):
        curve = decide(frame, methods=["iv"], holdout=0, keep=["x", "campaign"], **settings).table("validation")
        return curve.set_index("size").value[2]

    assert score_of_both(time="month") < 0.76 < 0.8 < score_of_both(exclude="month")


@pytest.mark.parametrize(
    ("task", "sampling", "fits"),
    [
        ("multiclass", {"scheme": "bootstrap", "replicates": 1}, 1),
        ("regression", {"scheme": "partition", "replicates": 2}, 2),
        ("binary", {"scheme": "partition", "column": "noise_level"}, 4),
    ],
)
def test_each_task_and_scheme_finds_the_drivers(task, sampling, fits):
    result = decide(planted(task, 3000), **QUICK | {"sampling": sampling})
    assert (result.run["task"], set(result.selected)) == (task, DRIVERS)
    assert result.table("fits").query("method == 'boruta'").status.tolist() == ["ok"] * fits


def test_weights_decide_the_majority():
    settings = {"methods": ["iv", "correlation"], "iv": {"threshold": 50}, "holdout": 0}
    for weight, expected in ((1, set()), (1.5, DRIVERS)):
        vote = {"rule": "majority", "weights": {"correlation": weight}}
        assert set(decide(planted(), vote=vote, **settings).selected) == expected


def test_max_features_gives_the_best_list_of_that_size_and_twins_do_not_sink_each_other():
    random = np.random.default_rng(0)
    strong, middling, weak = random.normal(size=(3, 3000))
    frame = pd.DataFrame({f"twin{n}": middling + random.normal(0, 0.02, 3000) for n in range(6)})
    frame = frame.assign(strong=strong, weak=weak, y=coin(random, 2 * strong + middling + 0.4 * weak))
    result = decide(frame, methods=["lasso", "sfs"], max_features=2)
    assert [name.rstrip("012345") for name in result.selected] == ["strong", "twin"]
    assert by_feature(result).support[result.selected[1]] == 1
    assert "max_features" in by_feature(result).reason["weak"]


def test_the_first_cut_keeps_an_interaction():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(3000, 150))).add_prefix("x")
    frame["y"] = coin(random, frame.x0 + 1.5 * np.sign(frame.x70 * frame.x140))
    result = decide(frame, **QUICK | {"sampling": {"replicates": 1, "max_columns": 20}})
    assert set(result.selected) == {"x0", "x70", "x140"}
    assert (by_feature(result).status == "cut").sum() == 130


def test_many_levelled_noise_identifiers_and_leaks_are_not_selected_unless_kept():
    random, frame = np.random.default_rng(0), planted(rows=5000).sort_values("y")
    frame = frame.assign(
        levels=random.integers(0, 2000, 5000).astype(str),
        order=np.arange(5000),
        note=[f"{'x' * 500}{number}" for number in range(5000)],
        copy=frame.y,
        flipped=frame.y ^ (random.random(5000) < 0.01),
        twin=frame.amount,
        multiple=frame.amount * -3,
    )
    result = decide(frame, **QUICK)
    selection = by_feature(result)
    assert set(result.selected) - {"amount", "twin", "multiple"} == {"gap", "grade"}
    assert len(result.selected) == 3
    assert selection.status[["order", "note", "copy", "flipped"]].tolist() == [
        "identifier",
        "identifier",
        "leak",
        "leak",
    ]
    assert selection.duplicate_of.dropna().isin(result.selected).tolist() == [True, True]
    kept = decide(frame, keep=["flipped", "n1"], **FILTERS_ONLY)
    assert {"flipped", "n1"} < set(kept.selected)
    assert "Kept on request, although it is a likely leak" in by_feature(kept).reason["flipped"]


def test_noise_with_five_events_selects_nothing_and_says_why():
    result = decide(planted(rows=1000).assign(y=np.arange(1000) < 5), **QUICK)
    assert result.selected == []
    assert any(warning.startswith("Too few events") for warning in result.warnings)
    assert any(warning.startswith("Nothing was selected") for warning in result.warnings)


def test_noise_whose_rows_all_stand_five_times_is_not_selected():
    frame = planted(rows=500).assign(y=np.random.default_rng(1).integers(0, 2, 500))
    assert decide(pd.concat([frame] * 5), **QUICK).selected == []


def test_drivers_are_found_at_an_event_rate_of_one_in_a_thousand():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(200_000, 6)), columns=list("abcdef"))
    frame["y"] = coin(random, frame.a + 1.5 * (frame.b > 0.5) - 8.1)
    assert frame.y.mean() == pytest.approx(0.001, rel=0.15)
    assert set(decide(frame, **QUICK).selected) == {"a", "b"}


def test_noise_that_is_constant_per_customer_is_not_selected():
    assert decide(panel(), group="customer", **QUICK).selected == ["real"]
