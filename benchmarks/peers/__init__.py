"""The same work in the libraries that users would otherwise build on, at their best."""
