"""Models that an agent can use."""
