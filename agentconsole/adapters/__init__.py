"""Puts the console in front of other frameworks' tools. Each module needs its own extra."""
