"""Asks a second model whether a call is right. See docs/guides/second-opinion.md."""
