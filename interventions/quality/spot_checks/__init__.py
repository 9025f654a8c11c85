"""Draws writes at random, takes flags and verdicts, and demotes rules that err too often."""
