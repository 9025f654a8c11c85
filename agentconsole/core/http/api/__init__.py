"""What every API route shares: exact JSON, problem details, cursors and idempotency."""
