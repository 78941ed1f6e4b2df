"""The settings of a run, and the thresholds that no setting changes."""
