"""Finds out whether calls were right, after they ran."""
