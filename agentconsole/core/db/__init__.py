"""Database access from an event loop, and the PostgreSQL backend."""
