"""With this folder on its path, a process leaves even a test's table to the executors to split, draw and tally."""

from fs_spark.config import thresholds

thresholds.SMALL_TABLE_ROWS = 0
