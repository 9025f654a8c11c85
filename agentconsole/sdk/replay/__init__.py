"""Pauses user code, and replays it from the top with its stored results."""
