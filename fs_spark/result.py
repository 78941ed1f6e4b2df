"""The outcome of a run: its tables, and what can be done with them."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import pandas as pd
import pyarrow as pa

from fs_spark.errors import ConfigError, FsSparkError, OutputError, did_you_mean
from fs_spark.inputs.columns import as_spelled
from fs_spark.inputs.locations import WITHIN_INPUT, would_be_read
from fs_spark.outputs.apply_pandas import apply_to_pandas, count_in_pandas
from fs_spark.outputs.comparison import Comparison, compare_runs
from fs_spark.outputs.encoding import Encoding, encodings_of
from fs_spark.outputs.exports import as_json, as_workbook
from fs_spark.outputs.files import write_file, write_report
from fs_spark.outputs.monitoring import check_counts
from fs_spark.outputs.schemas import SCHEMAS
from fs_spark.spark.session import get_session

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

Frame = TypeVar("Frame")
Rerun = Callable[["Result", Any, Mapping[str, Any]], "Result"]
_SHOWN = ["rank", "feature", "selected", "votes", "reason"]
_MOST_SHOWN = 100


class Result:
    """Everything is held in memory; nothing is written until `save`, `report` or `export` is called."""

    def __init__(self, tables: Mapping[str, pa.Table], spark: SparkSession | None, rerun: Rerun) -> None:
        self.tables, self._spark, self._rerun = dict(tables), spark, rerun
        self.tables["selection"] = tables["selection"].sort_by("rank")

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_spark": None}

    @property
    def spark(self) -> SparkSession:
        """The run's session. An unpickled result takes the one that is there, or starts one, when it needs it."""
        return self._spark or get_session()

    @property
    def run(self) -> dict[str, Any]:
        """This run's row of the `runs` table."""
        return dict(self.tables["runs"].to_pylist()[0])

    @property
    def run_id(self) -> str:
        return str(self.run["run_id"])

    @property
    def config(self) -> dict[str, Any]:
        return dict(json.loads(self.run["config"]))

    @property
    def warnings(self) -> list[str]:
        return list(self.run["warnings"])

    @property
    def selected(self) -> list[str]:
        """The selected features, best first."""
        selection = self.tables["selection"]
        return list(selection["feature"].filter(selection["selected"]).to_pylist())

    def table(self, name: str = "selection") -> pd.DataFrame:
        """Return a result table as a pandas DataFrame."""
        return self._arrow(name).to_pandas()

    def spark_table(self, name: str = "selection") -> DataFrame:
        """Return a result table as a Spark DataFrame."""
        from fs_spark.outputs.store import spark_schema
        from fs_spark.spark.arrow import to_spark

        return to_spark(self.spark, self._arrow(name), spark_schema(name))

    def refine(self, data: DataFrame | pd.DataFrame | None = None, /, **settings: Any) -> Result:
        """Return what a run with these settings changed would give, running only the stages that they touch.

        Nothing is written unless `output` is among them. A loaded result reads its input again, or takes it as `data`.
        """
        return self._rerun(self, data, settings)

    def compare(self, after: Result) -> Comparison:
        """Tell what changed from this result to another: the list, its bins, the settings and the scores."""
        return compare_runs(self.tables, after.tables)

    def transform(self, data: Frame, *, woe: bool = False, also: Sequence[str] = ()) -> Frame:
        """Return only the selected columns of a Spark or pandas DataFrame, after the columns named in `also`.

        With `woe`, each value becomes the WoE of its row in `bins`. An unseen level gets that of the bin of other
        levels or, without one, 0. A pandas column with many such values draws an `FsSparkWarning`.
        """
        encodings = self.encodings() if woe else {}
        if isinstance(data, pd.DataFrame):
            return apply_to_pandas(data, self.selected, encodings, also)
        from fs_spark.outputs.apply_spark import apply_to_spark

        return apply_to_spark(data, self.selected, encodings, also)  # type: ignore[arg-type,return-value]

    def check(self, data: DataFrame | pd.DataFrame) -> pd.DataFrame:
        """Return each selected feature's PSI against the training rows, and its share of values that match no bin.

        If the run had a `weight` and `data` has that column, the new rows are weighted too.
        """
        encodings, columns, weight = self.encodings(), list(map(str, data.columns)), self.config["weight"]
        weight = weight if weight and as_spelled(weight, columns) in columns else None
        if isinstance(data, pd.DataFrame):
            counts = count_in_pandas(data, encodings, weight)
        else:
            from fs_spark.outputs.apply_spark import count_in_spark

            counts = count_in_spark(data, encodings, weight) if encodings else {}
        return check_counts(encodings, counts, self.run["training_rows"])

    def to_sql(self, table: str, dialect: str = "spark", *, also: Sequence[str] = ()) -> str:
        """Return one SELECT on `table` that gives what `transform` gives with `woe`, in any of sqlglot's dialects."""
        from fs_spark.outputs.apply_sql import select_statement

        return select_statement(table, dialect, self.selected, self.encodings(), also)

    def export(
        self, path: str | Path, *, table: str | None = None, dialect: str = "spark", also: Sequence[str] = ()
    ) -> None:
        """Write, by the file's ending, the workbook (.xlsx), the bins (.json), or `to_sql` on `table` (.sql)."""
        ending = Path(path).suffix.lower()
        if ending not in (".xlsx", ".json", ".sql"):
            raise OutputError(f"an export needs a file that ends in .xlsx, .json or .sql; got {path}")
        if would_be_read(str(path), self.run["input"]):
            raise OutputError(f"{path} {WITHIN_INPUT}")
        if ending == ".xlsx":
            content = as_workbook(self.tables)
        elif ending == ".json":
            content = as_json(self.tables).encode()
        elif table is None:
            raise ConfigError("table: is required, to name the table that the SQL reads")
        else:
            content = f"{self.to_sql(table, dialect, also=also)}\n".encode()
        write_file(str(path), content, lambda: self.spark)

    def encodings(self) -> dict[str, Encoding]:
        """Return all that it takes to encode each selected feature that has bins."""
        return encodings_of(self.selected, self.tables["bins"], self.tables["statistics"], self.config)

    def save(self, output: str | Path) -> None:
        """Write the tables to a folder or a `catalog.schema`, and the report to a folder. Saving twice is harmless."""
        from fs_spark.outputs.store import Store

        store = Store(self.spark, str(output))
        report = store.prepare(self.run["input"], None)
        if not store.write(self.tables) and store.read(self.run_id)["runs"] != self.tables["runs"]:
            raise OutputError(f"{output} already holds another run named {self.run_id!r}; nothing was written")
        if report:
            self.report(report)

    def report(self, path: str | Path | None = None) -> str:
        """Return the report as HTML, and write it to `path` if one is given."""
        from fs_spark.outputs.report.render import render

        html = render({name: self.table(name) for name in SCHEMAS})
        if path is not None:
            write_report(str(path), html, lambda: self.spark)
        return html

    def __repr__(self) -> str:
        table = self.table()[_SHOWN].head(_MOST_SHOWN).to_string(index=False, max_colwidth=90, justify="left")
        return "\n".join([self._headline(), *self.warnings, table])

    def _repr_html_(self) -> str:
        from markupsafe import escape

        lines = "".join(f"<p>{escape(line)}</p>" for line in (self._headline(), *self.warnings))
        with pd.option_context("display.max_colwidth", None):
            return lines + str(self.table()[_SHOWN].head(_MOST_SHOWN).to_html(index=False))

    def _headline(self) -> str:
        run = self.run
        return f"Run {run['run_id']}: {run['selected']} of {run['features']} features selected for {run['target']}"

    def _arrow(self, name: str) -> pa.Table:
        if name not in self.tables:
            raise FsSparkError(f"no table {name!r}{did_you_mean(name, SCHEMAS) or '; there are ' + ', '.join(SCHEMAS)}")
        return self.tables[name]
