"""How often people are asked, and why."""
