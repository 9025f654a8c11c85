"""Prepares, starts and answers the tools and workflows that a run executes."""
