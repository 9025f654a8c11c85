"""OpenAI's chat completions, and the many servers that speak a dialect of them."""
