"""Paths, catalog names and formats, and what a value, a level and a target are."""
