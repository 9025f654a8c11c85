"""The SQLite backend that `settings` names."""
