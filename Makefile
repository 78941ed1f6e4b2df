PYTHON ?= python3
BIN := .venv/bin
# The slow files come first by their names, so that neither process is left with one at the end.
BY_FILE := --numprocesses 2 --dist loadfile --no-loadscope-reorder

.PHONY: demo test test-fast lint test-spark-3.5 test-platforms

demo: .venv/local
	$(BIN)/fs-spark demo

test: .venv/dev
	$(BIN)/python -m tests.warm_up
	$(BIN)/python -m pytest $(BY_FILE)

# Needs no JVM.
test-fast: .venv/dev
	$(BIN)/python -m pytest --numprocesses 2 tests/unit

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The unit tests and one whole job, on the libraries of Databricks Runtime 15.4.
test-spark-3.5: .venv-spark-3.5/dev
	.venv-spark-3.5/bin/python -m pytest $(BY_FILE) tests/spark/test_whole_job.py tests/unit

# HDFS, S3, a metastore, MLflow, Spark 4.0 and Databricks' clients. It installs them into .platforms, and starts them.
test-platforms: .venv/dev
	$(BIN)/python -m pytest tests/platforms

.venv/local: setup.py
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[local]"
	touch $@

.venv/dev: .venv/local
	$(BIN)/python -m pip install --quiet --editable ".[local,dev]"
	touch $@

.venv-spark-3.5/pinned: tests/databricks-15.4.txt
	$(PYTHON) -m venv .venv-spark-3.5
	.venv-spark-3.5/bin/python -m pip install --quiet --requirement $<
	touch $@

.venv-spark-3.5/dev: setup.py .venv-spark-3.5/pinned
	.venv-spark-3.5/bin/python -m pip install --quiet --requirement tests/databricks-15.4.txt --editable ".[xgboost]"
	touch $@
