"""Speaks MCP for one HTTP request, with the official SDK.

No state outlives the request, so any web process can take the next one.
"""

import asyncio
import logging
from collections.abc import Mapping
from importlib.metadata import version
from itertools import count
from typing import Any

from django.conf import settings
from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from agentconsole.core.db.database import OUTAGES, query
from agentconsole.core.display.spelling import nearest
from agentconsole.core.http.api.bodies import parse_exactly
from agentconsole.core.problems import Problem
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.sdk.context import Context
from agentconsole.sdk.errors import SetupError
from agentconsole.sdk.tools import AnyTool
from interventions.gateway import answers, holding, submitting
from interventions.gateway.callers import Caller
from interventions.gateway.models import GatewayCall
from interventions.gateway.submitting import SentCall
from sessions.runner.database import in_thread

logger = logging.getLogger(__name__)

_VERSION = version("agentconsole")
_OUTAGE = (
    "The console's database is not answering, so this call may or may not have been taken. Send "
    "the same call again in a moment. That will not run it twice."
)

Request = ServerRequestContext[Any]


class Exchange:
    """An ASGI application for one request, whose caller has been checked."""

    def __init__(self, caller: Caller) -> None:
        self._caller, self._gateway = caller, caller.gateway
        self._context = Context(session_id="", customer=caller.customer)

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        instructions = self._gateway.instructions
        server = Server(
            self._gateway.name,
            version=_VERSION,
            description=self._gateway.description or None,
            instructions=instructions or None if isinstance(instructions, str) else None,
            get_tool_input_schema=lambda name: None,  # no argument is read from a header
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
        )
        manager = StreamableHTTPSessionManager(
            server, stateless=True, max_request_body_size=settings.CONFIG.limits.body_bytes
        )
        async with manager.run():
            await manager.handle_request(scope, receive, send)

    async def _list_tools(
        self, request: Request, params: types.PaginatedRequestParams | None
    ) -> types.ListToolsResult:
        try:
            tools = await self._tools()
        except SetupError as error:
            raise MCPError(types.INTERNAL_ERROR, str(error)) from None
        return types.ListToolsResult(tools=list(map(_described, tools.values())))

    async def _call_tool(
        self, request: Request, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        steps = count(1)

        async def report(message: str) -> None:
            await request.session.report_progress(next(steps), message=message)

        try:
            call = await self._submit(await self._read_call(request, params.name))
            result = await holding.hold(self._caller, call, report)
        except Problem as refusal:
            result = answers.error(refusal.detail)
        except OUTAGES:
            result = answers.error(_OUTAGE)
        return types.CallToolResult.model_validate(result)

    async def _read_call(self, request: Request, name: str) -> SentCall:
        """Read the arguments from the body, since the SDK's own copy has rounded its decimals."""
        assert request.request is not None
        params: JsonObject = parse_exactly(await request.request.body())["params"]
        key = (params.get("_meta") or {}).get("agentconsole/idempotency_key")
        return SentCall(self._caller, name, params.get("arguments") or {}, key)

    async def _submit(self, sent: SentCall) -> GatewayCall:
        try:
            tool = await self._find(sent.tool)
        except (LookupError, SetupError) as missing:
            # The tool may have been here when this call was first sent.
            if earlier := await query(submitting.join_without_tool, sent):
                return earlier
            raise Problem(f"Not run. {missing}") from None
        return await query(submitting.submit, sent, tool)

    async def _find(self, name: str) -> AnyTool:
        tools: Mapping[str, AnyTool] = self._gateway.fixed_tools
        if name not in tools and name not in (tools := await self._tools()):
            hint = nearest(name, tools, "tools")
            raise LookupError(f"There is no tool named {name[:100]!r}. {hint}")
        return tools[name]

    async def _tools(self) -> Mapping[str, AnyTool]:
        try:
            return await asyncio.wrap_future(
                in_thread(lambda: self._gateway.current_tools(self._context))
            )
        except SetupError as error:
            logger.warning("The gateway %s cannot list its tools: %s", self._gateway.name, error)
            raise
        except Exception as error:  # a toolset is user code, and its message may hold anything
            logger.exception("The gateway %s cannot list its tools.", self._gateway.name)
            raise SetupError(f"Listing the tools raised {type(error).__name__}.") from None


def _described(tool: AnyTool) -> types.Tool:
    """Describe a tool, with no output schema: a person may give its result, in plain words."""
    return types.Tool(
        name=tool.name,
        description=tool.description,
        input_schema={"type": "object"} | tool.arguments.schema,
        annotations=types.ToolAnnotations(
            read_only_hint=tool.effect == "read", idempotent_hint=tool.effect != "write"
        ),
    )
