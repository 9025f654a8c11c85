"""A workflow scores credit applications, and pauses on the doubtful ones."""
