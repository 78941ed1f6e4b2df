"""Read result tables with delta-rs, which shares no code with the writer."""

from pathlib import Path

from deltalake import DeltaTable


def read_table(output, name, run_id=None):
    rows = DeltaTable(Path(output, name)).to_pyarrow_dataset().to_table().to_pandas()
    return rows[rows.run_id == run_id] if run_id else rows
