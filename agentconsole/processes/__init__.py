"""The two long-running processes, `serve` and `worker`, and what they check first."""
