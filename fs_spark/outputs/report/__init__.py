"""Result tables in, one self-contained HTML page out."""

GENERATOR = '<meta name="generator" content="fs-spark">'  # by which a file is known to be a report of ours
