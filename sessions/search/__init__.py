"""Finds sessions by what was said and done in them. See docs/explanation/search.md."""
