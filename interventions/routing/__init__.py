"""Who a request is with."""
