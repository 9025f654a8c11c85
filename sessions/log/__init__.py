"""A session's log: its events, how they are appended and read, and who is told of them."""
