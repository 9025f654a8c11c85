"""One module for each group of targets. Its `measure` yields the rows of the table."""
