"""Threads, event loops, JSON, masking and JSON Schema. Nothing here knows of agents or Django."""
