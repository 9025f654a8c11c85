"""Requests from agents that run elsewhere."""
