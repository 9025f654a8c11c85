"""The list of sessions, and the live page of one."""
