"""Pauses, breakers, limits and grants, which stop or allow calls alongside the policy."""
