"""What moves rows. Spark is used through the DataFrame API alone, so that Spark Connect can run it."""
