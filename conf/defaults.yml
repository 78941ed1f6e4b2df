# Every setting has a default, so this file may stay as it is. The Databricks job reads it unless told another.
# docs/config.md lists every key.
seed: 0
