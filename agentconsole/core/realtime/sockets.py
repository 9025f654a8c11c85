"""The base of every websocket: who is let in, how many, and how it ends."""

import asyncio
import logging
from collections import Counter
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl

from channels.generic.websocket import AsyncWebsocketConsumer
from django.conf import settings
from django.urls import path

from agentconsole.core.db.database import query
from agentconsole.core.http import refusals
from agentconsole.core.problems import NotFound, TooMany

logger = logging.getLogger(__name__)

_open: Counter[str] = Counter()


class LiveSocket(AsyncWebsocketConsumer):
    """A websocket that streams frames. A subclass implements `admit` and `stream`.

    A `Problem` from `admit` refuses the handshake. One from `stream` closes the socket with
    4000 plus its status.
    """

    channel_layer_alias = "none"  # `subscribe` shares one channel, and works without Redis

    _serving: asyncio.Task[None] | None = None

    @classmethod
    def at(cls, route: str) -> Any:
        """Return an entry for `websocket_urlpatterns`."""
        application: Any = cls.as_asgi()
        return path(route, application)

    def admit(self) -> str:
        """Name the socket's owner, as in `person.7`, or raise. It may use the ORM."""
        raise NotImplementedError

    async def stream(self) -> None:
        """Send frames until cancelled."""
        raise NotImplementedError

    def parameter(self, name: str) -> str:
        return dict(parse_qsl(self.scope["query_string"].decode("latin-1"))).get(name, "")

    async def __call__(self, *args: Any, **kwargs: Any) -> None:
        try:
            await super().__call__(*args, **kwargs)
        finally:
            if self._serving:
                self._serving.cancel()

    async def connect(self) -> None:
        self._serving = asyncio.create_task(self._serve())

    async def _serve(self) -> None:
        try:
            await self._serve_owner(await query(self.admit))
            code = 1000
        except Exception as error:
            problem = refusals.as_problem(error)
            if problem is None:
                logger.exception("A websocket failed.")
            code = 4000 + (problem.status if problem else 500)
        with suppress(Exception):  # the peer may have gone already
            await self.close(code)

    async def _serve_owner(self, owner: str) -> None:
        if _open[owner] >= (most := settings.CONFIG.limits.websockets):
            raise TooMany(f"One user may hold {most} websockets.")
        _open[owner] += 1
        try:
            await self.accept()
            await self.stream()
        finally:
            _open[owner] -= 1
            if not _open[owner]:
                del _open[owner]


class NoSuchSocket(LiveSocket):
    def admit(self) -> str:
        raise NotFound("There is no websocket at this address.")
