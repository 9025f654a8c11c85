"""`/ws/customer`: the conversation, live. A browser passes its token as a second subprotocol."""

import json
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.urls import path

from agentconsole.core import clock
from agentconsole.core.db.database import query
from agentconsole.core.http.api.bodies import render_json
from agentconsole.core.problems import Forbidden, Invalid, Problem, Unauthenticated
from agentconsole.core.realtime import subscribe
from agentconsole.core.realtime.sockets import LiveSocket
from interventions.customer_chat import conversation, tokens
from interventions.customer_chat.conversation import Standing, Stretch
from sessions.log import frames

PROTOCOL = "agentconsole.customer"

# A sub-agent's request is pushed only to its own session, so a busy one is looked at more often.
_BUSY_SECONDS, _QUIET_SECONDS = 2, 15
_ENDS_AN_ATTEMPT = ("agent.replied", "model.failed", "turn.finished")
_CHANGES_NOTHING = ("call.", "context.", "messages.", "model.")


class CustomerSocket(LiveSocket):
    _holder: tokens.CustomerToken
    _delayed = False
    _token: str
    _standing: Standing | None = None
    _attempt_ended = 0
    _drafting = False

    def admit(self) -> str:
        self._require_allowed_origin()
        match self.scope.get("subprotocols"):
            case [str(protocol), str(token)] if protocol == PROTOCOL:
                self._holder, self._token = tokens.admit(token), token
            case _:
                raise Unauthenticated(f'Offer the subprotocols "{PROTOCOL}" and the token.')
        after = self.parameter("after") or "0"
        if not (after.isascii() and after.isdecimal() and len(after) < 10):
            raise Invalid.field("after", "must be the seq of a message")
        self._after = int(after)
        return f"customer.{self._holder.session.id}"

    async def accept(self, subprotocol: str | None = None, headers: Any = None) -> None:
        await super().accept(PROTOCOL, headers)

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        """Renew the token. `{"token": ...}` is the only frame that a browser sends."""
        try:
            token = json.loads(text_data or "")["token"]
            holder = await query(tokens.admit, token)
        except (ValueError, TypeError, LookupError, RecursionError, Problem):
            holder = None
        if holder is None or holder.session.id != self._holder.session.id:
            return await self.close(4401)
        self._holder, self._token = holder, token
        await self._send("token.renewed", expires_at=holder.expires_at)
        return None

    async def stream(self) -> None:
        with subscribe.listen(frames.group(self._holder.session.id)) as pushes:
            await self._catch_up(repeat=True)
            while True:
                pause = (
                    _BUSY_SECONDS
                    if self._standing == "working" and not self._delayed
                    else _QUIET_SECONDS
                )
                left = (self._holder.expires_at - clock.now()).total_seconds()
                pushed = await pushes.take(max(min(pause, left), 0))
                if not pushed or self._holder.expires_at <= clock.now():
                    await self._catch_up(repeat=True)
                for _, text in (each for message in pushed for each in message["frames"]):
                    await self._handle_push(json.loads(text))

    async def _handle_push(self, frame: dict[str, Any]) -> None:
        """Handle a pushed frame.

        Text deltas are relayed. An event is never passed on, and only prompts a read of the log.
        """
        data = frame["data"]
        if frame["type"] == "text.delta" and data["after"] >= self._attempt_ended:
            self._drafting = True
            await self._send("text.delta", text=data["text"], offset=data["offset"])
        if "seq" in frame and not frame["type"].startswith(_CHANGES_NOTHING):
            await self._catch_up()
        if frame["type"] in _ENDS_AN_ATTEMPT:
            await self._end_attempt(frame["seq"])

    async def _end_attempt(self, seq: int) -> None:
        self._attempt_ended = max(self._attempt_ended, seq)
        if self._drafting:
            self._drafting = False
            await self._send("text.ended")

    async def _catch_up(self, *, repeat: bool = False) -> None:
        """Send the new messages and any change of status.

        With `repeat`, send the status anyway, as a heartbeat.
        """
        more = True
        while more:
            stretch, standing, delayed = await query(self._read)
            self._after, more = stretch.through, stretch.more
            for message in stretch.messages:
                if message.author != "customer":
                    await self._end_attempt(message.seq)
                await self._send("message", **message.model_dump())
        if repeat or (standing, delayed) != (self._standing, self._delayed):
            self._standing, self._delayed = standing, delayed
            await self._send("status", status=standing, delayed=delayed)

    def _read(self) -> tuple[Stretch, Standing, bool]:
        session = tokens.admit(self._token).session
        stretch = conversation.read(session, self._after)
        return stretch, conversation.standing(session), conversation.is_delayed(session)

    async def _send(self, kind: str, **members: Any) -> None:
        await self.send(render_json({"type": kind, **members}))

    def _require_allowed_origin(self) -> None:
        """Refuse a page from an origin that is not allowed. Only browsers send `Origin`."""
        headers = {name: value.decode("latin-1") for name, value in self.scope["headers"]}
        origin = headers.get(b"origin")
        allowed = (*settings.CORS_ALLOWED_ORIGINS, *settings.CSRF_TRUSTED_ORIGINS)
        if origin not in (None, *allowed) and urlsplit(origin).netloc != headers.get(b"host"):
            raise Forbidden("Add this page's origin to AGENTCONSOLE_CUSTOMER_ORIGINS.")


websocket_urlpatterns = [path("ws/customer", CustomerSocket.as_asgi())]  # type: ignore[arg-type]
