"""Statistics on NumPy arrays. Nothing here imports Spark."""
