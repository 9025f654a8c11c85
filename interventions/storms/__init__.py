"""Bursts of similar requests, and deciding them together."""
