"""Adds to Daphne a limit on a body's size, a limit on a slow reader's backlog, and a clean stop.

Daphne has no setting or hook for these, and ASGI middleware cannot supply them: Daphne stores a
whole body before it calls the application, and its `send` never waits for the reader. So this file
overrides undocumented methods, and pyproject.toml caps Daphne's version. Raise the cap only when
tests/processes passes with the new one.
"""

import asyncio
import socket
from collections.abc import Callable
from typing import Any

from daphne.server import Server, reactor  # first: it installs Twisted's asyncio reactor

# isort: split
from daphne.http_protocol import HTTPFactory, WebRequest
from django.conf import settings

from agentconsole.core.http import refusals
from agentconsole.core.problems import TooLarge


class BoundedServer(Server):  # type: ignore[misc]
    """Serves a socket that is already listening."""

    def __init__(self, application: Any, listener: socket.socket, ready: Callable[[], None]):
        super().__init__(
            application,
            endpoints=["adopted below"],
            signal_handlers=False,
            request_buffer_size=1 << 20,
            websocket_handshake_timeout=20,
            websocket_max_message_size=1 << 18,
            websocket_max_frame_size=1 << 18,
            server_name="agentconsole",
            ready_callable=self._adopt,
        )
        self.endpoints: list[str] = []
        self._listener, self._ready = listener, ready

    async def handle_reply(self, protocol: Any, message: dict[str, Any]) -> None:
        details = self.connections.get(protocol, {})
        if message["type"] == "websocket.send" and details and "disconnected" not in details:
            if "valve" not in details:
                details["valve"] = _Valve(protocol.transport)
            await details["valve"].is_open.wait()
        if message["type"] != "websocket.send" or protocol.state == protocol.STATE_OPEN:
            await super().handle_reply(protocol, message)

    async def wind_down(self, seconds: float) -> None:
        """Take no new connection, and let the requests under way finish."""
        self._port.stopListening()
        deadline = asyncio.get_running_loop().time() + seconds
        while self._has_requests() and asyncio.get_running_loop().time() < deadline:  # noqa: ASYNC110
            await asyncio.sleep(0.05)

    def kill_all_applications(self) -> None:
        """Cancel the running applications. Daphne's own method raises if one has already ended."""
        for details in self.connections.values():
            if application := details.get("application_instance"):
                application.cancel()

    def _has_requests(self) -> bool:
        return any(
            isinstance(protocol, WebRequest) and "disconnected" not in details
            for protocol, details in self.connections.items()
        )

    def _adopt(self) -> None:
        with self._listener as listener:  # Twisted takes a copy
            listener.setblocking(False)
            self._port = reactor.adoptStreamPort(listener.fileno(), listener.family, _Http(self))
        asyncio.get_event_loop().call_soon(self._ready)


class _Valve:
    """Makes a websocket's sender wait while Twisted's buffer for it is full."""

    def __init__(self, transport: Any) -> None:
        self.is_open = asyncio.Event()
        self.is_open.set()
        transport.unregisterProducer()  # the HTTP channel, which the upgrade left behind
        transport.registerProducer(self, True)
        transport.resumeProducing()

    def pauseProducing(self) -> None:
        self.is_open.clear()

    def resumeProducing(self) -> None:
        self.is_open.set()

    stopProducing = resumeProducing


class _BoundedRequest(WebRequest):  # type: ignore[misc]
    """Refuses a body that is too large, as it arrives.

    Daphne would take in a whole body, of any size, before the application sees its headers.
    """

    _size = 0
    _is_refused = False

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs, parsePOSTFormSubmission=False)

    def gotLength(self, length: int | None) -> None:
        super().gotLength(length)
        self._check(length or 0)

    def handleContentChunk(self, data: bytes) -> None:
        self._size += len(data)
        self._check(self._size)
        if not self._is_refused:
            super().handleContentChunk(data)

    def process(self) -> Any:
        if self._is_refused:  # close only now, or the client might never read the answer
            return self.channel.loseConnection()
        self.requestHeaders.removeHeader(b"daphne-root-path")  # it would prefix our links
        return super().process()

    def _check(self, size: int) -> None:
        if size > (most := settings.CONFIG.limits.body_bytes) and not self._is_refused:
            self._is_refused = True
            answer = refusals.details(TooLarge(f"A request's body may have {most:,} bytes."))
            answer["Connection"], answer["Content-Length"] = "close", len(answer.content)
            self.channel.write(b"HTTP/1.1 413 Content Too Large\r\n" + answer.serialize())


class _Http(HTTPFactory):  # type: ignore[misc]
    def buildProtocol(self, address: Any) -> Any:
        protocol = super().buildProtocol(address)
        protocol.requestFactory = _BoundedRequest
        return protocol
