"""How fast are single methods, and the command from a cold start? Every ratio is of two times from this one run.

python -m benchmarks.speed --data FOLDER
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import psutil
from threadpoolctl import threadpool_limits

from benchmarks import rivals, tables
from benchmarks.environments import python_for, run_peer
from benchmarks.sessions import timed
from fs_spark.methods import METHODS
from fs_spark.stats.sample import Coding, Sample

SCAN_STAGES, MODEL_STAGES = ("count", "sample", "scan", "check"), ("fit", "order", "validate")


def one_fit(method, frame, **settings):
    """Run a method as one of its Spark tasks would, on one thread; binning the values is part of the time."""
    features = frame.drop(columns="y")
    codes = (features.rank(method="min", pct=True) * 253 + 1).to_numpy().astype(np.uint8)
    codings = (Coding(256, np.r_[np.nan, np.arange(255.0)]),) * features.shape[1]
    target, rows = rivals.as_numbers(frame).y.to_numpy(float), len(frame)
    units, ids = np.arange(rows, dtype=np.uint64), tuple(range(features.shape[1]))
    times, parts, places = np.zeros(rows), np.zeros(rows), np.arange(rows)
    sample = Sample(codes, codings, target, 2, np.ones(rows), units, ids, len(ids), times, parts, places)
    selection = METHODS[method].select(sample, METHODS[method].params(**settings), seed=0, threads=1)
    return set(features.columns[selection.picked])


def boruta(options):
    frame = tables.PUBLIC["madelon"].load(options.data)[:2_000]
    with threadpool_limits(1):
        runs = {
            "fs-spark": timed(lambda: one_fit("boruta", frame)),
            "BorutaPy": timed(lambda: rivals.fit_borutapy(frame)),
        }
    for name, (seconds, picked) in runs.items():
        found = len(set(picked) & tables.MADELON_RELEVANT)
        print(f"Boruta: {name} {seconds:.1f} s, {found} of 20, {len(picked) - found} false")
    print(f"Boruta: {runs['BorutaPy'][0] / runs['fs-spark'][0]:.1f}x", flush=True)


@cache
def recipe_seconds(folder):
    taiwan = tables.PUBLIC["taiwan"]
    python_for("borutashap")
    return run_peer("borutashap", "recipe.py", folder / taiwan.file, taiwan.target)


def boruta_shap(options):
    frame = tables.PUBLIC["taiwan"].load(options.data)
    with threadpool_limits(1):
        seconds, picked = timed(lambda: one_fit("boruta_shap", frame, trials=10))
    theirs = recipe_seconds(options.data)["boruta_shap"]
    print(
        f"Boruta-SHAP: {seconds:.1f} s, {len(picked)} confirmed; BorutaShap {theirs:.0f} s; {theirs / seconds:.0f}x",
        flush=True,
    )


@dataclass(frozen=True)
class Command:
    seconds: float
    stages: dict
    selected: set
    fit_seconds: np.ndarray  # of each task
    peaks: dict  # megabytes, by kind of process

    @property
    def scans(self):
        return sum(self.stages[stage] for stage in SCAN_STAGES)

    @property
    def models(self):
        return sum(self.stages[stage] for stage in MODEL_STAGES)


def run_command(source, target, *more):
    """Run the real command, in a process of its own."""
    from deltalake import DeltaTable

    with tempfile.TemporaryDirectory() as output, tempfile.TemporaryFile("w+") as log:
        options = ["--input", source, "--target", target, "--output", output, *more]
        start, peaks = time.perf_counter(), {"driver": 0, "worker": 0}
        process = psutil.Popen([sys.executable, "-m", "fs_spark", "run", *options], stdout=log, stderr=log)
        while process.poll() is None:
            for kind, megabytes in peak_memory(process):
                peaks[kind] = max(peaks[kind], megabytes)
            time.sleep(0.25)
        seconds = time.perf_counter() - start
        if process.returncode:
            log.seek(0)
            raise RuntimeError(log.read())
        stored = (DeltaTable(f"{output}/{name}").to_pyarrow_dataset() for name in ("runs", "selection", "fits"))
        runs, selection, fits = (table.to_table().to_pandas() for table in stored)
    selected = set(selection.feature[selection.selected])
    return Command(seconds, json.loads(runs.stage_times[0]), selected, fits.seconds.dropna().to_numpy(), peaks)


def peak_memory(driver):
    """Yield the kernel's high-water mark of each Python process, which no spike between two looks can escape."""
    for process in (driver, *driver.children(recursive=True)):
        try:
            is_worker, status = "pyspark.daemon" in process.cmdline(), Path(f"/proc/{process.pid}/status").read_text()
        except (psutil.NoSuchProcess, FileNotFoundError, ProcessLookupError):
            continue  # it has ended
        if (is_worker or process is driver) and (peak := re.search(r"VmHWM:\s*(\d+)", status)):
            yield "worker" if is_worker else "driver", int(peak[1]) // 1024


def whole(options):
    taiwan = tables.PUBLIC["taiwan"]
    ours, theirs = (
        run_command(options.data / taiwan.file, taiwan.target, "--exclude", "ID"),
        recipe_seconds(options.data),
    )
    print(f"Whole command: {ours.seconds:.0f} s {ours.stages}")
    print(f"Recipe: {sum(theirs.values()):.0f} s { ({name: round(value, 1) for name, value in theirs.items()}) }")
    print(f"Whole command: {sum(theirs.values()) / ours.seconds:.1f}x", flush=True)


def reading(options):
    """`sql` reads the same folder through Spark. Each time is a median of three, since one side is so short."""
    taiwan = tables.PUBLIC["taiwan"]
    with tempfile.TemporaryDirectory() as output:

        def python(*words):
            subprocess.run([sys.executable, *words, "--output", output], capture_output=True, check=True)

        def seconds(*words):
            return np.median([timed(lambda: python(*words))[0] for _ in range(3)])

        command = "-m", "fs_spark"
        python(*command, "run", "--input", options.data / taiwan.file, "--target", taiwan.target, "--run-id=a")
        through_spark = seconds(*command, "sql", "SELECT reason FROM latest_selection WHERE feature = 'AGE'")
        readers = {
            "explain": (*command, "explain", "AGE"),
            "compare": (*command, "compare", "a", "a"),
            "export": (*command, "export", "--format=xlsx"),
            "report": (*command, "report"),
            "load": ("-c", "import sys, fs_spark; fs_spark.load(sys.argv[-1])"),
        }
        for name, words in readers.items():
            ours = seconds(*words)
            print(f"{name}: {ours:.1f} s; sql {through_spark:.0f} s, {through_spark / ours:.1f}x", flush=True)


def run_generated(rows, columns):
    folder, drivers = tables.big_parquet(rows, columns)
    run = run_command(folder, "y")
    print(
        f"{rows:,} x {columns:,}: {run.seconds:.0f} s (scans {run.scans:.0f}, models {run.models:.0f}); "
        f"{len(run.selected & drivers)} of 10 drivers, {len(run.selected - drivers)} false; peak MB {run.peaks}; "
        f"fit tasks {run.fit_seconds.sum():.0f} s, the slowest {run.fit_seconds.max():.1f} s; {run.stages}",
        flush=True,
    )
    return run


def grow(*shapes):
    small, large = (run_generated(*shape) for shape in shapes)
    memory = large.peaks["driver"] / small.peaks["driver"]
    print(
        f"Ten times the table: {large.seconds / small.seconds:.1f}x the time, scans {large.scans / small.scans:.1f}x, "
        f"models {large.models / small.models:.2f}x, driver memory {memory:.2f}x",
        flush=True,
    )


PARTS = {
    "boruta": boruta,
    "whole": whole,
    "boruta_shap": boruta_shap,
    "reading": reading,
    "rows": lambda _: grow((1_000_000, 100), (10_000_000, 100)),
    "columns": lambda _: grow((50_000, 500), (50_000, 5_000)),
    "widest": lambda _: run_generated(50_000, 10_000),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public tables")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    arguments = parser.parse_args()
    tables.WORK.mkdir(exist_ok=True)
    for part in arguments.only:
        PARTS[part](arguments)
