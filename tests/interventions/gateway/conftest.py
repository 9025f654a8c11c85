import asyncio
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from agentconsole import Gateway
from agentconsole.accounts.tokens import create_token
from agentconsole.routing import application


class Served:
    """A gateway in the test's process, and the official client to call it with."""

    def __init__(self, console, tools, **options):
        self.gateway = console.add(Gateway(name="billing", tools=tools, **options))
        self.token = create_token(console.person("service"))

    def http(self, **headers):
        return httpx2.AsyncClient(
            transport=httpx2.ASGITransport(application),
            base_url="http://localhost/mcp/",
            headers={"Authorization": f"Bearer {self.token}"} | headers,
        )

    @asynccontextmanager
    async def client(self, mode="auto", **headers):
        async with self.http(**headers) as http:
            transport = streamable_http_client("http://localhost/mcp/billing", http_client=http)
            async with Client(transport, mode=mode) as client:
                yield client

    def call(self, tool, args=None, *, headers=(), mode="auto", **options):
        async def send():
            async with self.client(mode, **dict(headers)) as client:
                return await client.call_tool(tool, args, **options)

        return asyncio.run(send())

    def post(self, body, name="billing", **headers):
        async def send():
            json = {
                "Accept": "application/json, text/event-stream",
                "Content-Type": "application/json",
            }
            async with self.http(**json | headers) as http:
                return await http.post(name, content=body)

        return asyncio.run(send())


@pytest.fixture
def serve(console):
    return lambda *tools, **options: Served(console, tools, **{"hold_seconds": 0} | options)
