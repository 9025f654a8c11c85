"""The event log, the runner of turns, and the pages that show a session."""
