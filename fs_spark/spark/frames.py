"""Add columns and drop rows in ways that stay quick however many columns there are."""

from __future__ import annotations

from pyspark.sql import DataFrame


def with_columns(frame: DataFrame, *kept: str, **columns: str) -> DataFrame:
    """Add columns that are worked out once.

    Spark would otherwise copy a hash of thousands of columns into each place that uses it. It copies nothing out of
    an expression that mentions the partition.
    """
    return frame.selectExpr(
        *kept, *(f"IF(spark_partition_id() < 0, NULL, {value}) AS {name}" for name, value in columns.items())
    )


def unfused(value: str) -> str:
    """Keep the step that works out a value from being fused with its neighbours, which a lambda does.

    Spark fuses steps of up to 100 columns into one method. From about 50 it is too long for the JVM to compile.
    """
    return f"IF(exists(array(0), x -> x > 0), NULL, {value})"


def rows_where(frame: DataFrame, condition: str) -> DataFrame:
    """Filter without a filter, for which Spark derives constraints in time that grows steeply with the columns."""
    return frame.selectExpr("*", f"explode(IF({condition}, array(0), array())) AS passed").drop("passed")
