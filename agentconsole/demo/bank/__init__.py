"""A risk check stops an investment report from being sent."""
