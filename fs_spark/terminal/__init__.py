"""What the command shows: progress while it works, and the result when it is done."""
