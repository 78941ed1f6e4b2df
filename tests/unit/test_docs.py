"""The reference pages say what the code says."""

import re

from fs_spark.config.loading import config_model, documented_keys
from fs_spark.outputs.schemas import SCHEMAS
from tests.conftest import ROOT


def test_every_key_is_documented():
    rows = dict(re.findall(r"^\| `([\w.]+)` \|(.*)$", (ROOT / "docs" / "config.md").read_text(), re.MULTILINE))
    keys = {key: field for key, field in documented_keys(config_model()) if not key.startswith("csv.")}
    assert rows.keys() == keys.keys()
    for key, field in keys.items():
        if isinstance(field.default, int | float | str):
            assert rows[key].split("|")[0].strip() == str(field.default).lower(), key


def test_every_column_is_documented():
    sections = dict(
        re.findall(
            r"^## `(\w+)`\n(.*?)(?=^## |\Z)", (ROOT / "docs" / "tables.md").read_text(), re.MULTILINE | re.DOTALL
        )
    )
    for name, schema in SCHEMAS.items():
        documented = re.findall(r"^\| `(\w+)` \| `(.*?)` \| (.*) \|$", sections[name], re.MULTILINE)
        assert documented == [(column, *rest) for column, rest in schema.own_columns.items()]


def test_every_link_leads_to_a_file():
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / link).exists(), f"{page.name}: {link}"
