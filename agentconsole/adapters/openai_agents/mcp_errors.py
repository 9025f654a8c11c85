"""Makes an MCP server's error an exception. The SDK would hand it to the model as a result."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from agents.mcp import MCPServer, MCPToolCustomDataContext
from mcp import types

from agentconsole.adapters.approver import ToolCallApprover, ToolMayHaveRun
from agentconsole.adapters.openai_agents.guards import awaited
from agentconsole.sdk.errors import ToolError

_errors: ContextVar[list[str] | None] = ContextVar("agentconsole_mcp_errors", default=None)


@dataclass(frozen=True)
class _Extractor:
    """A server's `custom_data_extractor` is the one hook that sees a result's `isError`."""

    own: Any

    async def __call__(self, result: MCPToolCustomDataContext) -> Any:
        if result.is_error and (errors := _errors.get()) is not None:
            output: Any = result.tool_output
            parts = output if isinstance(output, list) else [output]
            errors.append("\n".join(each.get("text", "") for each in parts))
        return await awaited(self.own(result)) if self.own else None


def watch(approver: ToolCallApprover, server: MCPServer) -> None:
    own = getattr(server, "custom_data_extractor", None)
    if not isinstance(own, _Extractor):
        server.custom_data_extractor = _Extractor(own)
    if getattr(server, "max_retry_attempts", 0):
        why = "has max_retry_attempts, so the SDK may run an approved write twice."
        approver.warn_unguarded(server.name, why)


@contextmanager
def raising(approver: ToolCallApprover, server: MCPServer | None) -> Iterator[None]:
    """Raise an MCP server's error as an exception.

    Servers report a crash halfway through a write just as they report a refusal.
    """
    errors: list[str] = []
    token = _errors.set(errors if server else None)
    try:
        yield
    except Exception as error:  # the SDK takes mcp 1 and 2, which name this error differently
        code = getattr(getattr(error, "error", None), "code", None)
        is_refusal = code in (types.INVALID_PARAMS, types.METHOD_NOT_FOUND)
        if server and is_refusal and approver.trusts_errors:
            raise ToolError(str(error)) from None
        raise
    finally:
        _errors.reset(token)
    if errors:
        raise (ToolError if approver.trusts_errors else ToolMayHaveRun)(errors[0])
