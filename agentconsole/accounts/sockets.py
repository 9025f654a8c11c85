"""Finds out who opens a websocket, and closes it once they have lost their access."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from importlib import import_module
from typing import Any

from django.conf import settings
from django.contrib import auth
from django.http import HttpRequest
from django.http.cookie import parse_cookie

from agentconsole.accounts.credentials import GROUP, Credential, holders
from agentconsole.accounts.logins import signed_in
from agentconsole.accounts.models import Person
from agentconsole.accounts.tokens import find_token
from agentconsole.core.db.database import OUTAGES, query
from agentconsole.core.realtime import subscribe

logger = logging.getLogger(__name__)

SIGNED_OUT = 4401
RECONNECT = 4012  # Daphne sends none of the standard codes but 1000
ROUND_SECONDS = 5.0

Message = Mapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]


def person_of(scope: Mapping[str, Any]) -> Person | None:
    """Return the person that `Guard` recognised.

    A consumer must refuse None, and check the permission that it needs.
    """
    return scope.get("person")


class Guard:
    """ASGI middleware that authenticates websockets, and closes those that lose their access.

    One task watches all of its sockets, with a fixed number of queries.
    """

    def __init__(self, inner: Callable[..., Awaitable[None]]) -> None:
        self.inner = inner
        self._sockets: set[_Socket] = set()
        self._watcher: asyncio.Task[None] | None = None

    async def __call__(self, scope: Mapping[str, Any], receive: Receive, send: Send) -> None:
        try:
            credential = await query(_credential_of, scope)
        except OUTAGES:
            credential = None
        if credential is None:
            return await self.inner({**scope, "person": None}, receive, send)
        socket = _Socket(credential, receive, send)
        self._sockets.add(socket)
        if self._watcher is None or self._watcher.done():
            self._watcher = asyncio.create_task(self._watch())
        try:
            await self.inner({**scope, "person": credential.person}, socket.receive, socket.send)
        finally:
            self._sockets.discard(socket)
            if not self._sockets and self._watcher:
                self._watcher.cancel()
                self._watcher = None
        return None

    async def _watch(self) -> None:
        """Check the open sockets every `ROUND_SECONDS`, and at once when a change is pushed."""
        with subscribe.listen(GROUP) as changes:
            while True:
                await changes.take(ROUND_SECONDS)
                try:
                    await self._close_withdrawn()
                except Exception as error:
                    logger.warning("Open websockets could not be checked: %r", error)

    async def _close_withdrawn(self) -> None:
        sockets = list(self._sockets)
        codes = await query(_close_codes, [each.credential for each in sockets])
        for socket in sockets:
            if code := codes.get(socket.credential):
                await socket.close(code)


class _Socket:
    """Wraps a socket so that, once it is closed, only the disconnect message gets through."""

    def __init__(self, credential: Credential, receive: Receive, send: Send) -> None:
        self.credential = credential
        self._receive, self._send = receive, send
        self._closed = False

    async def receive(self) -> Message:
        while True:
            message = await self._receive()
            if not self._closed or message["type"] == "websocket.disconnect":
                return message

    async def send(self, message: Message) -> None:
        if not self._closed:
            self._closed = message["type"] == "websocket.close"
            await self._send(message)

    async def close(self, code: int) -> None:
        await self.send({"type": "websocket.close", "code": code})


def _close_codes(credentials: list[Credential]) -> dict[Credential, int]:
    """Find the credentials that have ended, or whose person may now do or see something else."""
    people, codes = holders(credentials), {}
    for each in credentials:
        if (person := people.get(each)) is None:
            codes[each] = SIGNED_OUT
        elif (person.role, person.visibility) != (each.person.role, each.visibility):
            codes[each] = RECONNECT
    return codes


def _credential_of(scope: Mapping[str, Any]) -> Credential | None:
    headers = {name.decode(): value.decode("latin-1") for name, value in scope["headers"]}
    if "authorization" in headers:
        scheme, _, secret = headers["authorization"].partition(" ")
        token = find_token(secret) if scheme.lower() == "bearer" else None
        if token is None:
            return None
        return Credential(token.person, token.person.visibility, token_id=token.pk)
    key = parse_cookie(headers.get("cookie", "")).get(settings.SESSION_COOKIE_NAME)
    if not key or not _is_our_origin(headers.get("origin", ""), headers.get("host", "")):
        return None
    request = HttpRequest()
    request.session = import_module(settings.SESSION_ENGINE).SessionStore(key)
    request.user = auth.get_user(request)
    if (person := signed_in(request)) is None:
        return None
    return Credential(person, person.visibility, login_key=request.session.session_key)


def _is_our_origin(origin: str, host: str) -> bool:
    """Return True if the origin is ours, including the port.

    A browser sends our cookie with a socket that any site opens.
    """
    scheme = "https" if settings.SESSION_COOKIE_SECURE else "http"
    return origin.lower() in (f"{scheme}://{host.lower()}", *settings.CSRF_TRUSTED_ORIGINS)
