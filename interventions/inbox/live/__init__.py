"""Keeps open pages current: each process reads once for all its browsers."""
