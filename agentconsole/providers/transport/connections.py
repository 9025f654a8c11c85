"""Kept-alive connections for hundreds of streams at once.

httpx walks its whole pool at every request, in time quadratic in its connections. So each stream
borrows a client of its own, and finding a free connection is a `pop`.
"""

import asyncio
import functools
import ssl
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import httpx

_MAX_IDLE = 128
_LIMITS = httpx.Limits(keepalive_expiry=15)


class _Idle(threading.local):
    loop: asyncio.AbstractEventLoop | None = None
    clients: list[httpx.AsyncClient]

    def of_running_loop(self) -> list[httpx.AsyncClient]:
        """Return the idle clients of the running loop.

        A connection belongs to the loop that made it, and a forked child has a new loop.
        """
        if (loop := asyncio.get_running_loop()) is not self.loop:
            self.loop, self.clients = loop, []
        return self.clients


_idle = _Idle()


@asynccontextmanager
async def borrowed_client() -> AsyncIterator[httpx.AsyncClient]:
    idle = _idle.of_running_loop()
    client = idle.pop() if idle else httpx.AsyncClient(verify=_trust(), limits=_LIMITS)
    try:
        yield client
    except BaseException:
        await client.aclose()
        raise
    idle.append(client)
    if len(idle) > _MAX_IDLE:
        await idle.pop(0).aclose()


@functools.cache
def _trust() -> ssl.SSLContext:
    """Return one shared TLS context, since loading certificates takes tens of milliseconds."""
    return httpx.create_ssl_context()
