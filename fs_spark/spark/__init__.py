"""Everything that talks to Spark, through the DataFrame API alone so that Spark Connect can run it."""
