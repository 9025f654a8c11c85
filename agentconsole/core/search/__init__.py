"""The full-text index that sessions, requests and the audit log share.

See docs/explanation/search.md.
"""
