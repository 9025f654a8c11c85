"""What the authors of agents import. Nothing here knows of Django."""
