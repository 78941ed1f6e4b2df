# The two filters alone: no model is fitted, so the time is that of reading the table.
methods: [correlation, iv]
holdout: 0
vote:
  rule: majority
