"""One lasting connection to an MCP server, made again when it has died."""

import asyncio
import sys
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Any

import httpx2
from mcp import Client, MCPError, StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import Tool as ListedTool

Transport = AbstractAsyncContextManager[Any]

_MAX_PAGES = 100
_ACCESS_ERRORS = {
    401: "HTTP 401 Unauthorized: check the token in headers=",
    403: "HTTP 403 Forbidden: the token in headers= does not allow this",
}


class Unreachable(Exception):
    """No tool was called."""


def over_stdio(parameters: StdioServerParameters) -> Transport:
    # The real stream: a worker or a test runner may have put an object without a descriptor there.
    return stdio_client(parameters, errlog=sys.__stderr__ or sys.stderr)


class OverHttp:
    """Opens transports, and notes a refusal of access, which the SDK reports with no status."""

    def __init__(self, url: str, headers: Mapping[str, str]) -> None:
        self._url = url
        self._headers = headers
        self.access_error: str | None = None  # of the latest request

    @asynccontextmanager
    async def __call__(self) -> AsyncIterator[Any]:
        # No read timeout: each tool has its own. One failed call must not cut off its siblings.
        http = httpx2.AsyncClient(
            headers=self._headers,
            timeout=httpx2.Timeout(30, read=None),
            event_hooks={"response": [self._note_status]},
        )
        transport = streamable_http_client(
            self._url, http_client=http, keep_open_on_network_error=True
        )
        async with http, transport as streams:
            yield streams

    async def _note_status(self, response: httpx2.Response) -> None:
        if response.request.method == "POST":
            self.access_error = _ACCESS_ERRORS.get(response.status_code)


class _Link:
    """The SDK's client must be entered and left by one task, so it lives in a task of its own."""

    def __init__(self, transport: Transport) -> None:
        self.client: asyncio.Future[Client] = asyncio.get_running_loop().create_future()
        self.keeper = asyncio.create_task(self._keep(transport))

    async def _keep(self, transport: Transport) -> None:
        try:
            async with Client(transport, cache=None, validate_tool_results=False) as client:
                self.client.set_result(client)
                await asyncio.Event().wait()
        except Exception as error:  # later than the handshake, each caller hears of it by itself
            if not self.client.done():
                self.client.set_exception(error)


class Connection:
    def __init__(self, transport: Callable[[], Transport], timeout: float) -> None:
        self._transport = transport
        self._timeout = timeout
        self._link: _Link | None = None

    async def survey(self) -> tuple[Client, list[ListedTool]]:
        """Return a client that has just answered, and its list of tools. Raises `Unreachable`."""
        while True:
            known = self._live_link()
            link = self._link = known or _Link(self._transport())
            try:
                async with asyncio.timeout(self._timeout):
                    client = await asyncio.shield(link.client)
                    return client, await _list(client)
            except TimeoutError:
                # Once it has connected it may be busy with a write, and must not be ended for that.
                if not link.client.done():
                    self._drop(link)
                raise Unreachable(f"no answer within {self._timeout:g} seconds") from None
            except Exception as error:
                # A server that answers with an error is alive, and may be running other calls.
                is_alive = type(error) is MCPError and link.client.exception() is None
                if not is_alive:
                    self._drop(link)
                if is_alive or not known:
                    raise Unreachable(self.cause_of(error)) from None

    def cause_of(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, httpx2.HTTPStatusError):  # its text has the URL, which may hold a key
            return f"HTTP {error.response.status_code}"
        cause = str(error) or type(error).__name__
        if type(error) is MCPError and isinstance(self._transport, OverHttp):
            return self._transport.access_error or cause
        return cause

    async def close(self) -> None:
        if link := self._live_link():
            self._drop(link)
            await asyncio.wait([link.keeper])

    def _drop(self, link: _Link) -> None:
        if self._link is link:
            self._link = None
            link.keeper.cancel()

    def _live_link(self) -> _Link | None:
        """Return the link if it is still usable. One made before a fork is on the parent's loop."""
        link = self._link
        if link and link.keeper.get_loop() is asyncio.get_running_loop() and not link.keeper.done():
            return link
        return None


async def _list(client: Client) -> list[ListedTool]:
    tools: list[ListedTool] = []
    cursor = None
    for _ in range(_MAX_PAGES):
        page = await client.list_tools(cursor=cursor)
        tools += page.tools
        if not (cursor := page.next_cursor):
            break
    return tools
