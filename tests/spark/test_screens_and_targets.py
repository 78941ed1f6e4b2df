"""What is set aside, what is flagged, and which class is the event."""

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets

from fs_spark import select_features
from tests.samples import FILTERS_ONLY, bin_rows, by_feature, coin, planted

pytestmark = pytest.mark.usefixtures("spark")
ROWS = 4000


def run(data, **settings):
    return select_features(data, **{"target": "y", **FILTERS_ONLY, **settings})


def with_status(result, status):
    return set(result.table().query("status == @status").feature)


def warning(result, words):
    [found] = [each for each in result.warnings if words in each]
    return found


def test_amounts_with_names_like_identifiers_are_selected_and_identifiers_are_not():
    random = np.random.default_rng(0)
    names = ["AMT_PAID", "affordability_index", "DAYS_ID_PUBLISH", "key_rate_bps", "MaxBid"]
    amounts = pd.DataFrame(random.integers(0, 3000, (ROWS, len(names))), columns=names)
    identifiers = ["CUSTOMER_ID", "accountId", "CLIENTID", "id_client", "index"]
    frame = amounts.assign(**{name: random.integers(0, 900, ROWS) for name in identifiers})
    frame["y"] = coin(random, (amounts - 1500).sum(axis=1) / 1500)
    result = run(frame.sort_values("y").assign(row=range(ROWS)).sample(frac=1, random_state=0))
    assert set(result.selected) == set(names)
    assert with_status(result, "identifier") == {*identifiers, "row"}
    assert warning(result, "identifier").startswith("row was set aside as an identifier, but it predicts the target")


def loans():
    random = np.random.default_rng(0)
    score, lent = random.normal(size=ROWS), random.lognormal(9, 0.8, ROWS).round(-1)
    frame = pd.DataFrame({"score": score, "lent": lent, "term": random.choice([36, 60], ROWS)})
    frame = frame.assign(**{f"noise{n}": random.normal(size=ROWS) for n in range(80)})
    return frame.assign(y=coin(random, score - 1.5)), random


@pytest.mark.parametrize("kind", ["repaid share", "fixed shortfall", "in cents", "months paid", "two flags"])
def test_the_telling_half_of_a_pair_that_gives_the_target_away_is_set_aside(kind):
    frame, random = loans()
    bad, share = frame.y == 1, random.uniform(0.2, 0.95, ROWS)
    frame["later"] = {
        "repaid share": frame.lent * np.where(bad, share, 1),
        "fixed shortfall": frame.lent - bad * 900,
        "in cents": 100 * frame.lent * np.where(bad, share, 1 + share / 5),
        "months paid": np.where(bad, np.ceil(frame.term * share), frame.term),
        "two flags": np.where(bad != (frame.term == 36) & (frame.score > 1.2), "a", "b"),
    }[kind]
    if kind == "two flags":
        closed = random.random(ROWS) < 0.5
        frame = frame.assign(closed=bad | closed, later=np.where(bad | ~closed & (share > 0.7), "short", "whole"))
    result = run(frame)
    assert with_status(result, "leak") == {"later"}
    assert "score" in result.selected
    assert "later" in warning(result, "Likely leak")
    assert with_status(run(frame, screens={"leaks": False}), "leak") == set()


def test_an_amount_that_is_the_difference_of_two_columns_is_a_leak_and_two_strong_drivers_are_not():
    frame, random = loans()
    recovered = frame.lent * random.random(ROWS)
    assert with_status(run(frame.assign(recovered=recovered, y=frame.lent - recovered)), "leak") < {"recovered", "lent"}
    assert "rank correlation" in warning(run(frame.assign(recovered=recovered, y=frame.lent - recovered)), "leak")
    honest = run(frame.assign(y=frame.score + frame.noise1 + random.normal(0, 0.15, ROWS)))
    assert set(honest.selected) == {"score", "noise1"}


def test_a_pure_interaction_is_no_leak():
    frame, _ = loans()
    frame = frame.assign(flag=frame.noise2 > 0)
    for target in (frame.score * frame.noise1 > 0, frame.flag != (frame.term == 36)):
        assert with_status(run(frame.assign(y=target)), "leak") == set()


def test_raw_lending_club_is_not_passed_off_as_clean(public_data):
    result = select_features(public_data / "lending_club_2010_2011.csv.gz", target="bad", methods=["iv"])
    assert with_status(result, "leak") == {"total_rec_prncp", "recoveries", "collection_recovery_fee"}
    assert "funded_amnt" in by_feature(result).reason["total_rec_prncp"]
    assert result.warnings[0].startswith("Review these first")
    assert "last_pymnt_amnt (IV 2." in result.warnings[0]
    assert "total_pymnt" in result.warnings[0]


@pytest.mark.parametrize(
    ("file", "target", "identifiers"),
    [
        ("telco_churn.csv", "Churn", {"customerID"}),
        ("hmeq.csv", "BAD", set()),
        ("dna_splice.csv.gz", "Class", set()),
        ("madelon.csv.gz", "target", set()),
    ],
)
def test_honest_public_tables_survive_the_screens(public_data, file, target, identifiers):
    result = run(pd.read_csv(public_data / file), target=target)
    assert (with_status(result, "leak"), with_status(result, "identifier")) == (set(), identifiers)
    assert "special" not in set(result.table("bins").kind)


@pytest.mark.parametrize("load", [datasets.load_breast_cancer, datasets.load_iris])
@pytest.mark.parametrize("holdout", [0, 0.2])
def test_easy_tables_survive_the_screens(load, holdout):
    result = run(load(as_frame=True).frame, target="target", holdout=holdout)
    assert set(result.table().status) <= {"selected", "outvoted"}


@pytest.mark.parametrize(("labels", "event"), [(("Good", "Bad"), "Bad"), ((2, 1), "2")])
def test_the_event_is_found_by_its_word_and_else_is_the_rarer(labels, event):
    frame = planted(rows=400)
    assert run(frame.assign(y=np.where(frame.amount + frame.n1 > 1, *labels))).run["positive_label"] == event


def test_heloc_gets_its_event_and_its_codes(public_data):
    result, frame = run(public_data / "heloc.csv", target="RiskPerformance"), pd.read_csv(public_data / "heloc.csv")
    assert result.run["positive_label"] == "Bad"
    found = result.table("bins").query("kind == 'special'").set_index(["feature", "lower"])["count"]
    cells = frame.drop(columns="RiskPerformance").melt()
    assert found.to_dict() == cells[cells.value < 0].value_counts().to_dict()


@pytest.mark.parametrize("scale", [100, 60_000], ids=["beyond the amounts", "among them"])
def test_an_undeclared_code_gets_the_bin_that_declaring_it_would_give(scale):
    random = np.random.default_rng(0)
    amount, unknown = random.lognormal(0, 0.5, ROWS), random.random(ROWS) < 0.04
    frame = pd.DataFrame({"income": np.where(unknown, 99_999, (amount * scale).round())})
    frame["y"] = coin(random, np.where(unknown, 1.5, -1 - amount))
    found, declared = run(frame), run(frame, special_values={"income": [99_999]})
    assert bin_rows(found, "income") == bin_rows(declared, "income")
    assert bin_rows(found, "income")["code 99999"] == unknown.sum()
    assert "income (99999)" in warning(found, "`special_values`")
    assert not any("special" in each for each in declared.warnings)
    assert "code 99999" not in bin_rows(run(frame, special_values={"income": []}), "income")


def test_a_count_is_an_amount_with_a_usable_woe():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.normal(size=ROWS)})
    frame["y"] = np.minimum(random.poisson(np.exp(0.5 * frame.x - 0.4)), 5)
    frame.loc[:1, "y"] = 6
    result = run(frame)
    assert result.run["task"] == "regression"
    assert "task=multiclass" in warning(result, "count")
    assert np.corrcoef(result.table("bins").woe, range(10))[0, 1] > 0.95
    assert result.table("bins").events.min() >= 10

    as_classes = run(frame, task="multiclass")
    assert as_classes.table("bins").events.sum() >= 30
    assert "positive_label" in warning(as_classes, "task=regression")


def test_weights_that_balance_the_classes_do_not_make_a_category_of_noise_look_strong():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.normal(size=ROWS), "noise": [f"L{n}" for n in random.integers(0, 600, ROWS)]})
    frame["y"] = coin(random, frame.x - 3.5)
    plain, weighted = run(frame), run(frame.assign(w=np.where(frame.y, 1 / frame.y.mean(), 1)), weight="w")
    assert plain.selected == weighted.selected == ["x"]
    assert bin_rows(weighted, "noise").keys() == bin_rows(plain, "noise").keys()
    figures = [by_feature(each, "statistics").loc["noise", ["iv", "p_value"]].tolist() for each in (plain, weighted)]
    assert figures[1] == pytest.approx(figures[0])
