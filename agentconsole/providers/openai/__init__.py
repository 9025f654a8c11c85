"""OpenAI's two APIs, at OpenAI and at the servers that imitate it."""
