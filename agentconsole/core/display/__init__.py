"""Turns values, times and text from outside into safe HTML."""
