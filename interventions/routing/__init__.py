"""Assigns requests to people."""
