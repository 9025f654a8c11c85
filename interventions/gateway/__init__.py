"""Serves a `Gateway`'s tools over MCP. The runner runs its calls, as it does any agent's."""
