"""The spark-submit entry point. It takes the options of `fs-spark run`."""

import sys

from fs_spark.cli import main

if __name__ == "__main__":
    main(["run", *sys.argv[1:]])
