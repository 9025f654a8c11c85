"""The panel that shows one request, and the forms that decide it."""
