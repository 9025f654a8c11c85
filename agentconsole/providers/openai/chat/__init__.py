"""Chat Completions, and the many servers that speak a dialect of it."""
