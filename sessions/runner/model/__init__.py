"""Asks the model, streams its reply, and compacts a long history."""
