"""Makes sure that a customer who is talking to a person is not forgotten."""
