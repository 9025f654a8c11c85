"""What the providers share: addresses, connections, event streams, failures and retries."""
