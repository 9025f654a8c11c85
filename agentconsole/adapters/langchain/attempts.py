"""One run of a guarded tool, watched for what LangChain would hide or repeat."""

from typing import Any

from langchain.agents.middleware import ToolCallRequest
from langchain_core.callbacks import BaseCallbackHandler, CallbackManager
from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool, ToolException
from langgraph.errors import GraphBubbleUp, ParentCommand
from langgraph.types import Interrupt

from agentconsole.adapters.approver import ToolMayHaveRun
from agentconsole.adapters.langchain.arguments import has_pydantic_v1_schema, pinned_schema
from agentconsole.client import once
from agentconsole.client.arguments import CallArguments
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.sdk.errors import ToolError

_MCP_PACKAGES = ("langchain.mcp", "langchain_mcp_adapters")
_PUT_IT_LAST = "Put ConsoleMiddleware last in middleware=."


class Attempt(BaseCallbackHandler):
    """As a callback, it sees a tool's exception even where a handler turns it into a message."""

    run_inline = True
    raise_error = True

    def __init__(self, tool: BaseTool, arguments: CallArguments[Any], args: JsonObject) -> None:
        self._tool = tool
        self._args = args
        self._names = {*args, *arguments.schema.get("properties", ())}
        self._values = arguments.approved(args)
        self._has_started = False
        self._error: BaseException | None = None

    def applied(self, request: ToolCallRequest) -> ToolCallRequest:
        tool = self._tool
        changes = {
            "callbacks": CallbackManager.configure(tool.callbacks, [self]).handlers,
            "args_schema": pinned_schema(tool, self._values),
            # The arguments are valid, so a `ValidationError` comes from the tool's own work.
            "handle_validation_error": has_pydantic_v1_schema(tool)
            and tool.handle_validation_error,
        }
        call = request.tool_call.copy()
        call["args"] = dict(self._args)
        return request.override(tool=tool.model_copy(update=changes), tool_call=call)

    def on_tool_start(self, *parts: Any, inputs: JsonObject | None = None, **details: Any) -> None:
        if self._has_started:
            raise self._error or ToolMayHaveRun(f"A middleware ran it again. {_PUT_IT_LAST}")
        if any(self._args.get(k, ...) != v for k, v in (inputs or {}).items() if k in self._names):
            self._error = ToolError(f"Not run: a middleware changed the arguments. {_PUT_IT_LAST}")
            raise self._error
        self._has_started = True

    def on_tool_error(self, error: BaseException, **details: Any) -> None:
        self._error = error

    def checked(self, result: Any, *, trusts_errors: bool) -> Any:
        """Raise `ToolError` if nothing happened, and another exception if something may have."""
        if self._error and not isinstance(self._error, ToolError | ToolException):
            raise self._error
        if not isinstance(result, ToolMessage) or result.status != "error":
            return result
        may_have_run = _is_from_mcp(self._tool) and self._has_started and not trusts_errors
        raise (ToolMayHaveRun if may_have_run else ToolError)(str(result.text))


def unwound(error: BaseException) -> Any:
    """What to report when LangGraph leaves a tool by an exception of its own."""
    match error:
        case ParentCommand():
            return "It passed control to the parent graph."
        case GraphBubbleUp():
            return once.PAUSED
    return None


def request_id(interrupt: Interrupt) -> str | None:
    return interrupt.value.get("console_request") if isinstance(interrupt.value, dict) else None


def _is_from_mcp(tool: BaseTool) -> bool:
    """Those packages turn a server's crash, and even a timeout, into a `ToolException`."""
    module = getattr(getattr(tool, "coroutine", None), "__module__", None) or ""
    return module.startswith(_MCP_PACKAGES)
