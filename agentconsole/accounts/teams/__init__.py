"""Teams, which divide the agents and their work among the staff."""
