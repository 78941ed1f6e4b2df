"""Start Spark once before the tests: a missing Java gets one line, and parallel workers find Delta's jars fetched."""

import sys
import tempfile
from pathlib import Path

from fs_spark.errors import SetupError
from fs_spark.spark.session import get_session

try:
    get_session(log=Path(tempfile.mkdtemp(), "spark.log"), brief=True)
except SetupError as error:
    sys.exit(f"fs-spark: {error}")
