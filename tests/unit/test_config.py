import json
import subprocess
import sys
from contextlib import nullcontext

import pytest

from fs_spark.config.loading import load_config, parse_setting
from fs_spark.errors import ConfigError, InputError
from fs_spark.inputs.target import Size, infer_target
from fs_spark.redaction import redact, redact_condition
from tests.conftest import ROOT


def configured(*assignments, file=None):
    return load_config({"target": "y", **dict(map(parse_setting, assignments))}, file)


def sized(counts):
    return {value: Size(rows, rows) for value, rows in counts.items()}


def test_options_beat_the_file_and_the_file_beats_defaults(tmp_path):
    (tmp_path / "c.yml").write_text("target: other\niv: {bins: 5, threshold: 0.3}\n")
    config = configured("iv.bins=20", file=tmp_path / "c.yml")
    assert (config.target, config.iv.bins, config.iv.threshold, config.iv.monotonic) == ("y", 20, 0.3, False)


def test_names_and_labels_stay_as_they_are_spelled():
    config = configured("exclude=[no, 010, 2024-01-31]", "positive_label=Yes", "special_values.emp.var.rate=[-9, 999]")
    assert (config.exclude, config.positive_label) == (("no", "010", "2024-01-31"), "Yes")
    assert config.scanning.codes_of("emp.var.rate") == (-9, 999)


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("iv.bin=3", "iv.bin: unknown key; did you mean 'iv.bins'?"),
        ("replicates=3", "replicates: unknown key; did you mean 'sampling.replicates'?"),
        ("hold_out=0", "hold_out: unknown key; did you mean 'holdout'?"),
        ("iv.bins=1", "iv.bins: must be greater than or equal to 2, got '1'"),
        ("methods=[iv, borta]", "methods: no method 'borta'; did you mean 'boruta'?"),
        ("vote.weights={laso: 2}", "vote.weights: no method 'laso'; did you mean 'lasso'?"),
        ("lasso.penalty=high", "lasso.penalty: must be 'auto' or 'cv', got 'high'"),
        ("weight=y", "weight: 'y' is the target"),
        ("holdout_from=2024-01", "holdout_from: needs `time`, the column of dates or periods"),
        ("split=y", "split: 'y' is the target"),
        ("iv", "--set takes KEY=VALUE, such as iv.bins=20"),
    ],
)
def test_a_fault_names_its_key_and_its_fix(assignment, message):
    with pytest.raises(ConfigError) as refusal:
        configured(assignment)
    assert str(refusal.value) == message


def test_faults_come_together():
    with pytest.raises(ConfigError, match=r"2 problems:\n  holdout: .*\n  seed: "):
        configured("seed=-1", "holdout=2")


@pytest.mark.parametrize("file", sorted((ROOT / "conf").glob("*.yml")), ids=lambda file: file.name)
def test_the_example_files_load_and_so_do_their_stored_settings(file):
    config = configured(file=file)
    assert load_config(config.public()).public() == config.public()


def test_secrets_are_neither_stored_nor_echoed():
    config = configured(
        "spark.hadoop.fs.s3a.secret.key=hunter2", "input=/data/token=hunter2/x.csv", "spark.master=local"
    )
    assert config.spark["spark.hadoop.fs.s3a.secret.key"] == "hunter2"
    assert "hunter2" not in json.dumps(config.public())
    assert config.public()["spark"]["spark.master"] == "local"
    for url in ("s3a://key:hun/ter2@bucket/x", "https://host/x.csv?sv=1&sig=hunter2"):
        assert "ter2" not in redact(f"cannot read {url}")
        with pytest.raises(ConfigError, match="no password or query string") as refusal:
            configured(f"input={url}")
        assert "ter2" not in str(refusal.value)
    assert configured("input=abfss://container@account/x").input == "abfss://container@account/x"


@pytest.mark.parametrize(
    ("condition", "shown"),
    [
        ("api_token == 'X1'", "api_token == '***'"),
        (
            "`API token` NOT IN ('X1', \"X2\") and region = 'west'",
            "`API token` NOT IN ('***', '***') and region = 'west'",
        ),
        ("'X1' <=> lower(t.password) OR age > 1000", "'***' <=> lower(t.password) OR age > 1000"),
        ("secret LIKE 'it\\'s and X1%'", "secret LIKE '***'"),
        ("apiKey BETWEEN 123456 AND 123457", "apiKey BETWEEN '***' AND '***'"),
        ("url = 'https://host/x?sig=X1'", "url = 'https://host/x?***'"),
        ("token = 'never closed", "token = '***'"),
        ("has_signature = 0", None),
        ("signature = true AND token_count > 5000 AND signature_type = 'wet' AND secretary = 'one'", None),
    ],
)
def test_a_filter_loses_its_secrets_and_nothing_else(condition, shown):
    assert configured(f"filter={condition}").public()["filter"] == (shown or condition)
    assert redact_condition(shown or condition) == (shown or condition)


@pytest.mark.parametrize("path", ["hdfs://nn:8020/user/risk@corp.example/x", "s3a://bucket/part-?/year=2024"])
def test_a_path_that_only_looks_secret_is_kept(path):
    assert configured(f"input={path}").public()["input"] == path


@pytest.mark.parametrize(
    ("source", "setting", "refused"),
    [
        ("/data/t", "output=/data/t/", True),
        ("/data/t", "output=/data/x/../t/out", True),
        ("/data/t", "output=file:///data/t", True),
        ("/data/t/*", "output=/data/t", True),
        ("/data/t", "report=/data/t/r.html", True),
        ("s3a://b/t", "output=s3a://b/t/out", True),
        ("s3a://b/t", "output=s3a://c/t", False),
        ("/data/t", "output=/data/t2", False),
        ("/data/t", "output=/data/t/_out", False),
        ("/data/t/*.csv", "output=/data/t", False),
        ("/data/t.csv", "output=/data", False),
    ],
)
def test_nothing_is_written_where_the_input_is_read(source, setting, refused):
    with pytest.raises(ConfigError, match="lies within the input") if refused else nullcontext():
        configured(f"input={source}", setting)


def test_weights_hide_no_rare_class():
    balanced, restored = {"a": Size(90, 50), "b": Size(10, 50)}, {"a": Size(50, 5), "b": Size(50, 95)}
    assert [infer_target("y", sizes)[0].event for sizes in (balanced, restored)] == ["b", "a"]


@pytest.mark.parametrize(
    ("counts", "wanted", "task", "event"),
    [
        ({"good": 7, "bad": 3}, None, "binary", "bad"),
        ({"Yes": 7, "No": 3}, "yes", "binary", "Yes"),
        ({"true": 7, "false": 3}, None, "binary", "true"),
        ({-1.0: 3, 1.0: 7}, None, "binary", "1"),
        ({1.0: 7, 2.0: 3}, "2", "binary", "2"),
        ({0.0: 7, 1.0: 3}, False, "binary", "0"),
        ({"No": 7, "Yes": 2, "YES": 1, "NA": 1}, None, "binary", "Yes"),
        ({"Good": 3, "Bad": 7}, None, "binary", "Bad"),
        ({"Yes": 7, "No": 3}, None, "binary", "Yes"),
        ({"Y": 7, "N": 3}, None, "binary", "Y"),
        ({"default": 7, "non-default": 3}, None, "binary", "default"),
        ({"Fraud": 7, "NotFraud": 3}, None, "binary", "Fraud"),
        ({"churned": 7, "did not churn": 3}, None, "binary", "churned"),
        ({"Charged Off": 7, "Fully Paid": 3}, None, "binary", "Charged Off"),
        ({"not paid": 7, "paid": 3}, None, "binary", "not paid"),
        ({"M": 3, "F": 7}, None, "binary", "M"),
        ({"0.0": 3, "1.0": 7}, None, "binary", "1.0"),
        ({1.0: 7, 2.0: 3}, None, "binary", "2"),
        ({1.0: 3, 2.0: 7}, None, "binary", "1"),
        ({"01": 7, "02": 3}, "1", "binary", "01"),
        ({"Cat": 50, "CAT": 50, "Dog": 60, "Fox": 70}, None, "multiclass", "Dog"),
        ({0.0: 900, 1.0: 500, 2.0: 200, 3.0: 50, 4.0: 2}, None, "regression", None),
        ({0.0: 900, 1.0: 500, 2.0: 200, 3.0: 50, 4.0: 2}, "3", "multiclass", "3"),
        ({0.0: 500, 1.0: 100, 2.0: 400, 3.0: 300, 4.0: 2}, None, "multiclass", "1"),
        ({"a": 5, "b": 1, "c": 3}, None, "multiclass", "b"),
        ({0.5: 1, 1.5: 1, 2.5: 1}, None, "regression", None),
    ],
)
def test_the_task_and_the_event_are_inferred(counts, wanted, task, event):
    target, _ = infer_target("y", sized(counts), None, wanted)
    assert (target.task, target.event) == (task, event)


@pytest.mark.parametrize(
    ("counts", "task", "message"),
    [
        ({}, None, "no rows"),
        ({1.0: 5}, None, "only one value"),
        ({"a": 1, "b": 1, "c": 1}, "binary", "needs two values"),
        ({"a": 1, "b": 1}, "regression", "holds text"),
        (dict.fromkeys(map(str, range(101)), 1), None, "limit of 100 classes"),
    ],
)
def test_a_target_that_cannot_be_predicted_is_refused(counts, task, message):
    with pytest.raises(InputError, match=message):
        infer_target("y", sized(counts), task, None)


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ("--help", 0, "explain"),
        ("run --inptu x", 2, "did you mean '--input'?"),
        ("run --input x.csv --target y --output o --set iv.bin=2", 2, "did you mean 'iv.bins'?"),
        ("run --input loan.csv --target y --output o", 2, "no file at loan.csv; did you mean 'loans.csv'?"),
        ("run --input loans.csv --target y", 2, "give --output"),
        ("run --input loans.csv --target y --output o --set spark.driver.memory=4GiB", 2, "such as 4g; got '4GiB'"),
        ("run --input . --target y --output .", 2, "lies within the input"),
        ("sql --output o SELECT", 2, "no finished run"),
        ("run --input loans.csv --target y --output o", 2, "Java was not found; install Java"),
    ],
)
def test_help_and_refusals_need_no_java_and_write_nothing(tmp_path, monkeypatch, arguments, code, message):
    (tmp_path / "loans.csv").touch()
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    command = [sys.executable, "-m", "fs_spark", *arguments.split()]
    finished = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert finished.returncode == code
    assert message in finished.stdout + finished.stderr
    assert len(finished.stderr.splitlines()) <= 2
    assert [entry.name for entry in tmp_path.iterdir()] == ["loans.csv"]
