"""One module for each group of measures. Its `measure` yields the tables."""
