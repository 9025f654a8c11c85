"""Expiry and erasure of customers' data."""
