"""Write `stored.zip`: what fs-spark 0.1.0 stores, and how it encodes. Run it with that version on the path:

git worktree add /tmp/released f7ac056
cd /tmp/released && PYTHONPATH=. python THIS_FILE
"""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd

import fs_spark
from fs_spark.ml import FeatureSelector
from fs_spark.outputs.schemas import FORMAT_VERSION

assert FORMAT_VERSION == 1
ROWS = 1500
folder = Path("/tmp/format_1")
folder.mkdir()

random = np.random.default_rng(0)
loans = pd.DataFrame(
    {
        "amount": random.normal(size=ROWS).round(3),
        "arrears": random.choice([-9, 0, 1, 2, 3, np.nan], ROWS),
        "port": random.choice(["Harbour", "Harbour", "HARBOUR", "Inland", None], ROWS),
        "product": random.choice(["01", "02", "03"], ROWS),
        "branch": [f"B{number}" for number in random.zipf(1.3, ROWS) % 60],
        "secured": random.random(ROWS) < 0.4,
        "noise": random.normal(size=ROWS).round(3),
        "month": np.arange(ROWS) % 8,
    }
)
risk = loans.amount + loans.arrears.fillna(1).abs() / 4 + (loans.port == "Inland") + (loans["product"] == "02")
loans["bad"] = (risk + loans.secured + random.logistic(size=ROWS) > 2.5).astype(int)
loans.to_csv(folder / "loans.csv", index=False)
loans.to_parquet(folder / "loans.parquet")

settings = {"target": "bad", "keep": ["amount", "arrears", "port", "product", "branch", "secured"]}
settings |= {"special_values": {"arrears": [-9, -8]}, "categorical": ["product"], "time": "month"}
runs = {
    "csv": (folder / "loans.csv", {}),
    "filtered": (folder / "loans.csv", {"filter": "amount > -1", "methods": ["iv"]}),
    "frame": (loans, {"methods": ["iv"]}),
}
for run_id, (data, own) in runs.items():
    result = fs_spark.select_features(data, output=folder / "out", run_id=run_id, **settings, **own)
    result.transform(loans, woe=True).to_parquet(folder / f"{run_id}_encoded.parquet")

rows = result.spark.read.parquet(str(folder / "loans.parquet"))
FeatureSelector(woe=True, methods=["iv"], **settings).fit(rows).save(str(folder / "model"))

for hadoop_checksum in folder.rglob(".*.crc"):
    hadoop_checksum.unlink()
shutil.make_archive(str(Path(__file__).with_name("stored")), "zip", folder)
