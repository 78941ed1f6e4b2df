"""What text means: a CSV file's layout, and the type of each column of text in any format."""
