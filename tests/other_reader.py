"""Read result tables from the files that their logs list, with neither Spark nor fs-spark's own reader."""

from pathlib import Path
from urllib.parse import unquote

import pandas as pd
from deltalake import DeltaTable
from pyarrow import parquet


def read_table(output, name, run_id=None):
    table = DeltaTable(Path(output, name))
    columns = [field.name for field in table.schema().fields]
    parts = [
        parquet.ParquetFile(file).read().to_pandas().assign(run_id=unquote(file.parent.name.removeprefix("run_id=")))
        for file in map(Path, table.file_uris())
    ]
    parts = [part for part in parts if len(part)]
    rows = (pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()).reindex(columns=columns)
    for column in rows.select_dtypes("datetime"):  # Spark's files name no zone
        rows[column] = rows[column].dt.tz_localize("UTC")
    return rows[rows.run_id == run_id] if run_id else rows
