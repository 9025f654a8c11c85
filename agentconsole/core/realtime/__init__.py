"""Carries live updates from the process that made a change to the websockets that show it."""
