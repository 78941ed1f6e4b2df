"""Hand a pandas DataFrame to Spark."""

import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

from fs_spark.inputs.pandas_columns import as_arrow
from fs_spark.spark.arrow import to_spark


def from_pandas(spark: SparkSession, frame: pd.DataFrame) -> DataFrame:
    columns = [as_arrow(frame.iloc[:, position]) for position in range(frame.shape[1])]
    table = pa.Table.from_arrays(columns, [f"c{position}" for position in range(len(columns))])
    schema = from_arrow_schema(table.schema, prefer_timestamp_ntz=True)
    return to_spark(spark, table, schema).toDF(*map(str, frame.columns))
