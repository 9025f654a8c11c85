"""`/ws/console`: the one socket of a signed-in page.

The page sends `{"watch": {"queue": QUERY, "request": ID}}` to say what it shows, and
`{"read": N}` to say how many frames it has taken in. Each frame holds the parts that changed.
"""

import asyncio
from contextlib import suppress
from dataclasses import replace
from typing import Any
from uuid import UUID

from django.core.exceptions import SuspiciousOperation
from django.http import QueryDict
from django.urls import path
from pydantic import BaseModel, Field, ValidationError

from agentconsole.accounts.access import require
from agentconsole.accounts.roles import Permission
from agentconsole.accounts.sockets import person_of
from agentconsole.core.db.database import OUTAGES, query
from agentconsole.core.problems import Problem, Unauthenticated
from agentconsole.core.realtime.sockets import LiveSocket
from interventions.inbox.filters import read_filters, read_limit
from interventions.inbox.live.hub import Hub, watching
from interventions.inbox.live.listings import View
from interventions.inbox.live.queue_snapshot import Subscription
from interventions.routing import presence

_RENEW_VIEWING = 20.0


class _Watch(BaseModel):
    queue: str | None = Field(None, max_length=8000)
    request: UUID | None = None


class _PageMessage(BaseModel):
    watch: _Watch | None = None
    read: int = 0


class ConsoleSocket(LiveSocket):
    _hub: Hub | None = None

    def admit(self) -> str:
        person = person_of(self.scope)
        if person is None:
            raise Unauthenticated("Sign in first.")
        require(person, Permission.READ)
        self._person = person
        return f"person.{person.id}"

    async def stream(self) -> None:
        self._moved = asyncio.Event()
        with watching(Subscription(self._person)) as (self._hub, self._watcher):
            viewing = asyncio.create_task(self._report_viewing())
            try:
                while True:
                    await self._watcher.woken.wait()
                    self._watcher.woken.clear()
                    if frame := self._watcher.frame():
                        await self.send(frame)
            finally:
                viewing.cancel()

    async def receive(self, text_data: str | None = None, *_: Any, **__: Any) -> None:
        with suppress(ValidationError, SuspiciousOperation):
            message = _PageMessage.model_validate_json(text_data or "")
            if self._hub is None:
                return
            self._watcher.acknowledge(message.read)
            if message.watch:
                view = self._view(message.watch.queue)
                subscription = replace(
                    self._watcher.subscription, view=view, request=message.watch.request
                )
                self._watcher.subscription = subscription
                self._moved.set()
                self._hub.look_now()

    def _view(self, search: str | None) -> View | None:
        if search is None:
            return None
        asked = QueryDict(search.removeprefix("?"))
        filters = read_filters(asked)
        return View(
            filters, read_limit(asked), self._person.name if filters.tab == "mine" else None
        )

    async def _report_viewing(self) -> None:
        viewed = None
        try:
            while True:
                self._moved.clear()
                left, viewed = viewed, self._watcher.subscription.request
                if left or viewed:
                    await query(self._view_instead, left, viewed)
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._moved.wait(), _RENEW_VIEWING)
        finally:
            if viewed:
                await query(self._view_instead, viewed, None)

    def _view_instead(self, left: UUID | None, viewed: UUID | None) -> None:
        with suppress(Problem, *OUTAGES):
            if left and left != viewed:
                presence.stop_viewing(left, by=self._person)
            if viewed:
                presence.view(viewed, by=self._person)


websocket_urlpatterns = [path("ws/console", ConsoleSocket.as_asgi())]  # type: ignore[arg-type]
