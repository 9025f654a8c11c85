"""Keeps open pages current. Each process reads the queue once for all its browsers."""
