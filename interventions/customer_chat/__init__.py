"""What a customer's browser may see of one session, and say in it."""
