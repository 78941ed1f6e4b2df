"""The quick look-up of a value's bin is the binary search's."""

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from fs_spark.stats.binning import edges_below


@given(st.sets(st.floats(allow_nan=False) | st.floats(-3, 3), min_size=16, max_size=60))
@example(set(np.geomspace(1e-3, 1e6, 250)))
@example(set(np.linspace(-1, 1, 250)))
def test_values_on_beside_and_between_any_edges(distinct):
    edges = np.array(sorted(distinct))
    with np.errstate(over="ignore"):
        beside = np.nextafter(edges, [[-np.inf], [np.inf]]).ravel()
    values = np.r_[edges, beside, -np.inf, np.inf, np.random.default_rng(0).normal(size=2000)]
    np.testing.assert_array_equal(edges_below(edges, values), np.searchsorted(edges, values))
