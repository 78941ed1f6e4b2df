"""Set new data beside the training rows, bin by bin."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from fs_spark.config.thresholds import PSI_LIMIT
from fs_spark.errors import InputError
from fs_spark.outputs.encoding import Encodings
from fs_spark.stats.woe import population_stability


def check_counts(encodings: Encodings, counts: Mapping[str, np.ndarray], training_rows: int) -> pd.DataFrame:
    """`counts` has each feature's new rows by place. Those that match no bin are one more bin of the PSI."""
    rows = []
    for name, encoding in encodings.items():
        new, training = counts[name], np.array([*(each["count"] for each in encoding.bins), 0.0])
        if not new.any():
            raise InputError("the new data has no rows")
        psi = population_stability(training, new, training.sum() / training_rows)
        unmatched, other = new[encoding.no_bin], sum(new[place] for place, _ in encoding.of_kind("other"))
        rows.append((name, psi, unmatched / new.sum(), other / new.sum(), psi > PSI_LIMIT))
    return pd.DataFrame(rows, columns=["feature", "psi", "unmatched", "other_levels", "drifts"])
