"""Quality and speed, each measured beside the alternatives in one run. See docs/benchmarks.md."""
