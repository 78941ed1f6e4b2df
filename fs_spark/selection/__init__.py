"""From statistics and samples to a verdict on each feature. Nothing here imports Spark."""
