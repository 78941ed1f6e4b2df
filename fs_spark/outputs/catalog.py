"""The schema and the views of an output in a catalog. Only a view's owner may change it, so a run seldom does."""

import re
from collections.abc import Sequence

from pyspark.sql import SparkSession

from fs_spark.errors import OutputError
from fs_spark.outputs.schemas import OWNER_MARK, SCHEMAS
from fs_spark.outputs.views import VIEWS, view_queries
from fs_spark.spark import sql

_NOT_THE_OWNER = re.compile("PERMISSION_DENIED|INSUFFICIENT_PERMISSIONS|UNAUTHORIZED_ACCESS|AccessControlException")
# Every format's views have these, and a catalog need not keep a view's comments.
_IN_EVERY_VIEW = {"run_id", "input", "target"}
_IN_OWN_VIEW = {
    **{f"latest_{name}": {"finished_at", *list(schema.columns)[:5]} for name, schema in SCHEMAS.items()},
    "vote_matrix": {"feature", "selected", "rank", "boruta_shap"},
    "feature_history": {"feature", "selected", "rank", "relevant", "reason"},
}


def create_schema(spark: SparkSession, schema: Sequence[str], output: str) -> None:
    if not spark.catalog.databaseExists(name := sql.qualified(schema)):
        if schema[0].lower() not in {each.name.lower() for each in spark.catalog.listCatalogs()}:
            raise OutputError(f"output: there is no catalog {schema[0]!r}; for a folder, write ./{output}")
        spark.sql(f"CREATE SCHEMA IF NOT EXISTS {name}")


def find_views(spark: SparkSession, schema: Sequence[str], output: str) -> dict[str, set[str]]:
    """Return the columns of each view that is there, and refuse someone else's of that name."""
    found = {}
    for view in VIEWS:
        if spark.catalog.tableExists(name := sql.qualified([*schema, view])):
            comments = {field.name: field.metadata.get("comment") for field in spark.table(name).schema}
            if comments.get("run_id") != OWNER_MARK and not comments.keys() >= _IN_EVERY_VIEW | _IN_OWN_VIEW[view]:
                raise OutputError(
                    f"{output} already holds a {view!r} that fs-spark did not write; choose another output"
                )
            found[view] = set(comments)
    return found


def update_views(spark: SparkSession, schema: Sequence[str], found: dict[str, set[str]]) -> list[str]:
    """Create those that are missing, and alter those that lack columns. Return the ones that only an owner could."""
    outdated = []
    for view, query in view_queries(lambda table: sql.qualified([*schema, table])).items():
        name = sql.qualified([*schema, view])
        if view not in found:
            spark.sql(f"CREATE VIEW IF NOT EXISTS {name} AS {query}")
        elif not found[view] >= set(spark.sql(query).columns):
            try:
                spark.sql(f"ALTER VIEW {name} AS {query}")  # replacing it would drop its grants
            except sql.SPARK_ERRORS as error:
                if not _NOT_THE_OWNER.search(str(error)):
                    raise
                outdated.append(view)
    return outdated
