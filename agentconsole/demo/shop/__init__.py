"""A shop's support agent, which reads and changes a small store of orders."""
