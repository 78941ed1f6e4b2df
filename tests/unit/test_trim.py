"""Where the curve of loss against list size is cut."""

import numpy as np
import pytest

from fs_spark.selection.trim import Curve
from tests.samples import planted, sample_of


def cut(mean_loss_by_size, rows=1000, classes=2, spread=0.02):
    """Each list's losses have the given mean. They vary by `spread` from row to row, apart from the other lists'."""
    sample = sample_of(planted("binary" if classes else "regression", rows), classes)[0]
    sizes, means = np.array(list(mean_loss_by_size)), np.array(list(mean_loss_by_size.values()))
    noise = np.random.default_rng(0).normal(0, spread, (len(sizes), rows))
    losses = means[:, None] + noise - noise.mean(axis=1, keepdims=True)
    return Curve(sample, list(range(sizes[-1])), {}, sizes, losses, []).cut(1, 0.025)


def test_features_that_add_nothing_go_and_one_that_adds_much_stays():
    assert cut({0: 0.69, 1: 0.55, 2: 0.5, 3: 0.5, 4: 0.5}) == 2


def test_fewer_rows_cut_less():
    curve = {0: 0.69, 5: 0.5, 20: 0.5, 40: 0.5}
    assert cut(curve, rows=10_000) == 5
    assert cut(curve, rows=1000) == 40


def test_a_nearly_perfect_model_is_cut_even_on_few_rows():
    assert cut({0: 0.69, 5: 0.05, 20: 0.05, 40: 0.05}) == 5


@pytest.mark.parametrize(("remaining", "size"), [(0.5, 1), (0.001, 2)])
def test_a_small_share_of_what_is_explained_may_not_be_most_of_what_remains(remaining, size):
    assert cut({0: 1.0, 1: remaining + 0.002, 2: remaining}, rows=10_000, classes=0, spread=0.001) == size


@pytest.mark.parametrize(
    ("cost", "spread", "size"),
    [(0.003, 0.1, 1), (0.003, 0.2, 2), (0.003, 0.02, 2), (0.001, 0.002, 1)],
    ids=["within the allowance", "its error is not", "it is beyond doubt", "beyond doubt, but tiny"],
)
def test_the_same_cost_is_judged_by_its_standard_error(cost, spread, size):
    # The allowance is 2.5% of 0.19, or 0.00475; the cost's error is the spread times 0.014.
    assert cut({0: 0.69, 1: 0.5 + cost, 2: 0.5}, rows=10_000, spread=spread) == size
