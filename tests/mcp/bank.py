"""A low-level MCP server of the official SDK in this process, whose answers a test chooses."""

import threading

import pytest
import uvicorn
from mcp import MCPError, types
from mcp.server import Server
from starlette.responses import Response

from tests.harness.programs import free_port, wait_until


class Bank:
    def __init__(self):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}/mcp"
        server = Server("bank", on_list_tools=self.list_tools, on_call_tool=self.call_tool)
        self._app = server.streamable_http_app()
        self.reset()

    def reset(self):
        self.names, self.ledger, self.status = ["pay"], [], None
        self.schema, self.received = {"type": "object"}, []
        self.answer = lambda: types.CallToolResult(content=[])

    def fails_with(self, failure):
        """Each call fails after it has had its effect."""

        def answer():
            if failure == "protocol error":
                raise MCPError(types.INVALID_PARAMS, "The receipt is invalid")
            content = [types.TextContent(text="The receipt is invalid")]
            return types.CallToolResult(content=content, is_error=True)

        self.answer = answer

    async def list_tools(self, context, params):
        tools = [types.Tool(name=each, input_schema=self.schema) for each in self.names]
        return types.ListToolsResult(tools=tools)

    async def call_tool(self, context, params):
        self.ledger.append(params.name)
        self.received.append(params.arguments)
        return self.answer()

    async def __call__(self, scope, receive, send):
        is_refused = self.status and scope["type"] == "http"
        await (Response(status_code=self.status) if is_refused else self._app)(scope, receive, send)


@pytest.fixture(scope="session")
def running_bank():
    bank = Bank()
    server = uvicorn.Server(uvicorn.Config(bank, port=bank.port, log_config=None, ws="none"))
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    wait_until(lambda: server.started)
    yield bank
    server.should_exit = True
    thread.join()


@pytest.fixture
def bank(running_bank):
    running_bank.reset()
    return running_bank
