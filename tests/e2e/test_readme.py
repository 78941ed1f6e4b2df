"""The README's commands and its Python run as they are written."""

import re
import shlex
import subprocess

from fs_spark import demo
from fs_spark.cli import main
from tests.conftest import ROOT

README = (ROOT / "README.md").read_text()


def test_the_commands_and_the_python_run(tiny_tables, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    loans = demo.portfolio(2000)
    loans.to_parquet("loans.parquet")
    commands = re.findall(r"^fs-spark (.*)$", "".join(re.findall(r"```sh\n(.*?)```", README, re.DOTALL)), re.MULTILINE)
    assert len(commands) >= 3
    for command in commands:
        main(shlex.split(command, comments=True))
        assert "utilisation" in capsys.readouterr().out

    [code] = re.findall(r"```python\n(.*?)```", README, re.DOTALL)
    names = {"loans": loans}
    exec(code, names)
    assert "utilisation" in names["result"].selected


def test_the_make_targets_exist():
    for target in re.findall(r"^make (\w+)", README, re.MULTILINE):
        assert "/bin/" in subprocess.check_output(["make", "--dry-run", target], cwd=ROOT, text=True)
