"""What leaves a run: its tables, their store and views, the report, and encoded data."""
