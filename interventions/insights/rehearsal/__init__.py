"""Trying a decision out in a sandbox."""
