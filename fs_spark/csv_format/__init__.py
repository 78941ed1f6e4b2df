"""What a CSV file means: its layout, and the type of each column. Nothing here imports Spark."""
