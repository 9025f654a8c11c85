"""The typed form that a JSON Schema describes. The browser handles only text."""
