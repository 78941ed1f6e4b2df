"""Do more rows give a better list? A perfect model, which knows each selected feature's true effect, judges it.

python -m benchmarks.long_tables
"""

import argparse

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from sklearn.metrics import roc_auc_score

import fs_spark
from benchmarks import generated
from benchmarks.quality import flagged
from benchmarks.tables import WORK
from fs_spark.spark.session import get_session

JUDGING_ROWS = 500_000
PARTS = {
    "weak": [(generated.weak_drivers, 1_000_000, {})],
    "levels": [(generated.many_levels, 2_000_000, {}), (generated.many_levels, 5_000_000, {"sizes": (100_000,)})],
    "rows": [(generated.tangled, rows, {}) for rows in (30_000, 300_000, 3_000_000)],
}


def as_parquet(generator, rows, options):
    folder, step = WORK / f"{generator.__name__}_{rows}", min(rows // 4, 250_000)
    if not (folder / "_SUCCESS").exists():
        folder.mkdir(parents=True, exist_ok=True)
        for part in range(rows // step):
            random = np.random.default_rng(part)
            frame = generated.with_target(*generator(step, random, **options), random)
            pq.write_table(pa.Table.from_pandas(frame), folder / f"part-{part}.parquet", use_dictionary=False)
        (folder / "_SUCCESS").touch()
    return folder


def judge(result, generator, options):
    random = np.random.default_rng(2**31)
    frame, terms = generator(JUDGING_ROWS, random, **options)
    target, drivers = generated.with_target(frame, terms, random).y, {name for names in terms for name in names}

    selected, relevant = set(result.selected), set(flagged(result, "relevant"))
    known = sum(term for names, term in terms.items() if selected.issuperset(names))
    truth, holdout = roc_auc_score(target, sum(terms.values())), result.table("validation").set_index("subset").value
    return (
        f"  of {len(drivers)} drivers, selected: {len(selected & drivers)} and {len(selected - drivers)} others; "
        f"relevant: {len(relevant & drivers)} and {len(relevant - drivers)} others\n"
        f"  the truth's AUC is {truth:.4f}; the list's perfect model loses {truth - roc_auc_score(target, known):.4f}; "
        f"the run's hold-out scores {holdout['selected']:.4f}"
    )


def measure(generator, rows, options):
    result = fs_spark.select_features(as_parquet(generator, rows, options), target="y")
    print(f"{generator.__name__}, {rows:,} rows\n{judge(result, generator, options)}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parts = parser.parse_args().only
    WORK.mkdir(exist_ok=True)
    get_session(log=WORK / "spark.log")
    for part in parts:
        for case in PARTS[part]:
            measure(*case)
