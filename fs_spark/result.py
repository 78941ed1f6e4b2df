"""The outcome of a run: its tables, and what can be done with them."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import pandas as pd
import pyarrow as pa

from fs_spark.errors import FsSparkError, OutputError, did_you_mean
from fs_spark.inputs.locations import WITHIN_INPUT, spoils
from fs_spark.outputs.encoding import Encoding, encodings_of
from fs_spark.outputs.schemas import SCHEMAS

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

Frame = TypeVar("Frame")
Rerun = Callable[[Any, Mapping[str, Any]], "Result"]
_SHOWN = ["rank", "feature", "selected", "votes", "reason"]
_MOST_SHOWN = 100


class Result:
    """Everything is held in memory; nothing is written until `save` or `report` is called."""

    def __init__(self, tables: Mapping[str, pa.Table], spark: SparkSession, rerun: Rerun) -> None:
        self.tables, self.spark, self._rerun = dict(tables), spark, rerun
        self.tables["selection"] = tables["selection"].sort_by("rank")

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
        return self._rerun(data, settings)

    def transform(self, data: Frame, *, woe: bool = False, also: Sequence[str] = ()) -> Frame:
        """Return only the selected columns of a Spark or pandas DataFrame, after the columns named in `also`.

        With `woe`, each value becomes the WoE of its row in `bins`. An unseen level gets that of the bin of other
        levels or, without one, 0. A pandas column with many such values draws an `FsSparkWarning`.
        """
        from fs_spark.outputs.apply import apply_to_pandas, apply_to_spark

        encodings = self.encodings() if woe else {}
        if isinstance(data, pd.DataFrame):
            return apply_to_pandas(self.spark, data, self.selected, encodings, also)
        return apply_to_spark(data, self.selected, encodings, also)  # type: ignore[arg-type,return-value]

    def encodings(self) -> dict[str, Encoding]:
        """Return all that it takes to encode each selected feature that has bins."""
        return encodings_of(self.selected, self.tables["bins"], self.tables["statistics"], self.config)

    def save(self, output: str | Path) -> None:
        """Write the tables to a folder or a `catalog.schema`, and the report to a folder. Saving twice is harmless."""
        from fs_spark.outputs.report.files import check_report, default_report
        from fs_spark.outputs.store import Store

        if spoils(str(output), self.run["input"]):
            raise OutputError(f"{output} {WITHIN_INPUT}")
        store, report = Store(self.spark, str(output)), self.config["report"] or default_report(str(output))
        store.check_writable()
        if report:
            check_report(report)
        if not store.write(self.tables) and store.read(self.run_id)["runs"] != self.tables["runs"]:
            raise OutputError(f"{output} already holds another run named {self.run_id!r}; nothing was written")
        if report:
            self.report(report)

    def report(self, path: str | Path | None = None) -> str:
        """Return the report as HTML, and write it to `path` if one is given."""
        from fs_spark.outputs.report.files import write_report
        from fs_spark.outputs.report.render import render

        html = render({name: self.table(name) for name in SCHEMAS})
        if path is not None:
            write_report(str(path), html)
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
