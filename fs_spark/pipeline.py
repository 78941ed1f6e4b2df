"""A run in order: check, count, sample, scan, decide, and lay the result out as tables."""

from __future__ import annotations

import json
import platform
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime, timezone
from functools import partial
from importlib import metadata

import pyarrow as pa

from fs_spark.columns import Layout
from fs_spark.config import Config
from fs_spark.encoding import at_precision
from fs_spark.errors import ConfigError, FsSparkError, InputError, list_problems
from fs_spark.maths.codes import find_codes
from fs_spark.maths.rows import Rows
from fs_spark.maths.statistics import conclude, design_effect
from fs_spark.maths.tally import ScanPlan
from fs_spark.progress import Progress
from fs_spark.redaction import redact
from fs_spark.schemas import FORMAT_VERSION, SCHEMAS
from fs_spark.spark.census import Census, take_census
from fs_spark.spark.dispatch import run_tasks
from fs_spark.spark.inputs import apply_filter
from fs_spark.spark.packing import Unpacker
from fs_spark.spark.prepare import Table, lay_out
from fs_spark.spark.reading import Reading
from fs_spark.spark.sampling import draw_pool
from fs_spark.spark.scan import scan
from fs_spark.spark.source import Source
from fs_spark.spark.sql import explained
from fs_spark.spark.text_columns import type_text_columns
from fs_spark.verdict.decide import Decision, Measured
from fs_spark.verdict.records import Records

_PACKAGES = (
    "fs-spark",
    "delta-spark",
    "numpy",
    "pandas",
    "pyarrow",
    "scipy",
    "scikit-learn",
    "lightgbm",
    "xgboost",
    "xgboost-cpu",
    "catboost",
    "boruta",
    "shap",
)


class Run:
    """Creating one does every check that is cheap; `finish` does the long work."""

    def __init__(self, source: Source, config: Config, progress: Progress) -> None:
        self.config, self.progress = config, progress
        self.spark = source.frame.sparkSession
        with progress.stage("count", "Counting the rows"), explained(InputError, "cannot read the input"):
            source = replace(source, frame=apply_filter(source.frame, config.filter))
            self.source = source if source.typed else type_text_columns(source, config)
            self.table = Table.of(self.source.frame)
            self.layout = lay_out(self.table, config, source.unreadable)
            self.census = take_census(self.table, config)
        width = min(len(self.layout.names), config.sampling.max_columns)
        classes = self.census.target.classes
        if problems := [
            f"{name}.{fault}" for name in config.methods for fault in config.section(name).problems(classes, width)
        ]:
            raise ConfigError(list_problems(problems))
        progress.say(_describe(self.census, len(self.layout.names)))

    def finish(self, fingerprint: str | None) -> dict[str, pa.Table]:
        with explained(FsSparkError, "Spark failed"):
            with _unchanged(self.source):
                measured = self._measure()
            decision = Decision(measured, self.config, partial(run_tasks, self.spark))
            decision.work_out(self.progress)
        run_id = self.config.run_id or f"{datetime.now(timezone.utc):%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"
        records = Records(decision)
        with self.progress.stage("tabulate", "Laying out the result"):
            tables = {name: SCHEMAS[name].table(run_id, getattr(records, name)()) for name in SCHEMAS if name != "runs"}
        run = {**self._run_row(decision, records, tables), "fingerprint": fingerprint}
        return {**tables, "runs": SCHEMAS["runs"].table(run_id, [run])}

    def _measure(self) -> Measured:
        config, census, layout, periods = self.config, self.census, self.layout, self.census.periods
        unpack = Unpacker(len(layout.numbers), len(layout.categories), periods)
        with self.progress.stage("sample", "Drawing the sample"):
            drawn = draw_pool(Reading.of(self.table, layout, census, config), census, config, unpack)
        self.progress.say(f"Sampled {len(drawn.training):,} training rows and {len(drawn.holdout):,} hold-out rows")

        iv, correlation = config.section("iv"), config.section("correlation")
        with self.progress.stage("plan", "Placing the bins"):
            specials, found_codes = _special_codes(self.table, layout, drawn.training.rows, config)
            plan = ScanPlan.of(
                drawn.training.rows,
                specials,
                classes=census.target.classes,
                bins=iv.bins,
                periods=len(periods.starts) if periods else 0,
                pair_threshold=correlation.pair_threshold,
                spearman=correlation.spearman,
                spellings=config.csv.spellings,
            )
        with self.progress.stage("scan", "Measuring every row"):
            tally = scan(drawn, plan, unpack, census.rows)
            # With both `group` and `time`, the rows that would straddle the cutoff are left out.
            if tally.rows.sum() != census.rows and not (config.group and periods and census.holdout_share):
                raise InputError(
                    f"the input changed while it was read: it had {census.rows:,} rows, and then "
                    f"{tally.rows.sum():,.0f}; save it first, or give a Delta table by its name or path"
                )
            row_weight = design_effect(drawn.training, plan.stratum(drawn.training.rows.target))
            training_periods = periods.training if periods else 1
            statistics = conclude(
                plan, tally, drawn.training, training_periods=training_periods, monotonic=iv.monotonic
            )
        pairs = list(
            plan.pairs.conclude(tally.numeric_pairs, tally.other_pairs, "spearman" if plan.ranks else "pearson")
        )
        return Measured(
            layout,
            census.target,
            plan,
            statistics,
            pairs,
            tally.training_rows,
            row_weight,
            periods,
            drawn.training,
            drawn.holdout,
            found_codes,
            {name: self.table.columns[name].kind.simpleString() for name in layout.names},
            self.source.number_formats,
        )

    def _run_row(self, decision: Decision, records: Records, tables: dict[str, pa.Table]) -> dict[str, object]:
        target, measured = self.census.target, decision.measured
        return {
            "finished_at": datetime.now(timezone.utc),
            "input": self.source.name and redact(self.source.name),
            "input_version": self.source.version,
            "target": target.name,
            "task": target.task,
            "positive_label": target.event,
            "classes": list(target.labels),
            "rows": self.census.rows,
            "rows_without_target": self.census.rows_without_target,
            "training_rows": measured.training_rows,
            "sampled_rows": len(measured.training),
            "holdout_rows": int(measured.holdout.rows.copies.sum()),
            "features": len(self.layout.names),
            "selected": sum(tables["selection"]["selected"].to_pylist()),
            "stability": decision.ballot.stability(),
            "warnings": records.warnings(),
            "config": json.dumps(self.config.public(), ensure_ascii=False),
            "package_versions": json.dumps(
                {"python": platform.python_version(), "spark": self.spark.version, **_versions()}
            ),
            "stage_times": json.dumps(self.progress.seconds),
            "format_version": FORMAT_VERSION,
            "name": redact(self.config.name) if self.config.name else self.source.line_name(self.config.filter),
        }


@contextmanager
def _unchanged(source: Source) -> Iterator[None]:
    """Refuse files that changed during the reads. If a read failed, that is the cause to name."""
    try:
        yield
    except Exception:
        if source.files:
            source.files.refuse_changes()
        raise
    if source.files:
        source.files.refuse_changes()


def _special_codes(
    table: Table, layout: Layout, pool: Rows, config: Config
) -> tuple[list[tuple[float, ...]], dict[int, tuple[float, ...]]]:
    """Return each number's codes, and by feature those among them that nobody declared."""
    specials, found = [], {}
    for feature, name in enumerate(layout.numbers):
        declared = tuple(at_precision(code, table.columns[name].is_float32) for code in config.specials(name))
        if config.seeks_codes(name) and (codes := find_codes(pool.column(feature), declared)):
            found[feature] = codes
        specials.append(tuple(sorted({*declared, *found.get(feature, ())})))
    return specials, found


def _describe(census: Census, features: int) -> str:
    target = census.target
    task = {
        "binary": f"binary, the event is {target.event!r} ({census.class_rows[-1] / census.rows:.2%} of rows)",
        "multiclass": f"multiclass, {target.classes} classes; WoE refers to {target.event!r}",
        "regression": "regression",
    }[target.task]
    left_out = f"; {census.rows_without_target:,} rows without a target are left out" * bool(census.rows_without_target)
    return f"{census.rows:,} rows, {features:,} features; target {target.name!r}: {task}{left_out}"


def _versions() -> dict[str, str]:
    found = {name: next(iter(metadata.distributions(name=name)), None) for name in _PACKAGES}
    return {name: package.version for name, package in found.items() if package}
