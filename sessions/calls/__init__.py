"""The life of a call, whoever runs it: its start, its result, and an unknown or late outcome."""
