"""A shop's chat page: the customer's side of the demo."""
