"""Prepares, starts and serves the tools and workflows that a run executes."""
