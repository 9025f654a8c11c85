"""MCP servers as an agent's tools."""

from agentconsole.sdk.errors import SetupError

try:
    from agentconsole.mcp.toolset import McpTools
except ModuleNotFoundError as error:
    raise SetupError(
        f"MCP tools need the package {error.name}. Install agentconsole with its mcp extra."
    ) from error

__all__ = ["McpTools"]
