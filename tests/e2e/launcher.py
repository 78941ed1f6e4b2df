"""Call a wheel's entry point as a Databricks wheel task does, in a session that was there first.

Arguments: the package, the entry point, and the named parameters as JSON.
"""

import json
import sys
from importlib import metadata

from fs_spark import FsSparkError
from fs_spark.spark.session import get_session

package, name, parameters = sys.argv[1], sys.argv[2], json.loads(sys.argv[3])
spark = get_session({"spark.sql.shuffle.partitions": "3"}, brief=True)
settings = set(spark.sql("SET").collect())
type(spark.conf).set = type(spark.conf).unset = type(spark).stop = None  # calling one now fails the task
[entry_point] = [each for each in metadata.distribution(package).entry_points if each.name == name]


def call(**changes):
    sys.argv = [package, *(f"--{key}={value}" for key, value in (parameters | changes).items())]
    return entry_point.load()()


try:
    call(target="no such column")
except FsSparkError as error:
    print("raised:", error)
print("returned:", call())
print("retried:", call())
print("settings changed:", settings - set(spark.sql("SET").collect()))
print("settings that Delta added:", set(spark.sql("SET").collect()) - settings)
print("runs:", [row.run_id for row in spark.table(f"{parameters['output']}.latest_runs").collect()])
