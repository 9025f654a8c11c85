"""A session's log as people read it: a stretch of events, folded into items."""
