"""Tells people about requests that need them, in the console and by email."""
